"""Repair noise inside a line of prose: mojibake, HTML entities, stray tags and "Read more".

A document that writes about markup or encodings may show these on purpose, and is left as it is.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

import numpy as np
from ftfy import fix_encoding

from ultrax_assets.programs.calls import ReplaceStr
from ultrax_assets.programs.derivation.replacements import replacements
from ultrax_assets.refiners.line_model.lines import Lines, Mask

MAX_LINE_CHARS = 20_000

# These patterns are read both by Polars, to find the few lines worth a look, and by `re`.
_MOJIBAKE = "[ÂÃÄÅÐÑ][\x80-\xbfŒœŠšŸŽžƒˆ˜–-›€™]|â[€\x80-\x9f„]|ðŸ|ï»¿"  # noqa: RUF001
_ENTITY = r"&(?:amp;)*(#[0-9]{2,6}|#[xX][0-9a-fA-F]{2,5}|[A-Za-z][A-Za-z0-9]{1,7});"
_TAG_NAMES = "a|b|i|u|p|em|strong|span|font|div"
_MORE = (
    r"[\[(]?(?:[Rr]ead [Mm]ore|READ MORE|Continue [Rr]eading|[Ww]eiterlesen|Lire la suite|Leer más)"
    r"[ .…»›→>]{0,5}[\])]?$"  # noqa: RUF001
)
_SUSPECT = f"{_MOJIBAKE}|{_ENTITY}|</(?:{_TAG_NAMES})>|<br ?/?>|<p>"
_ON_PURPOSE = (
    r"(?i)(^|[^./\w])(x?html5?|xml|markup|markdown|jsx|unicode|utf-?8|mojibake|ampersands?"
    r"|(character|named) (entit|referenc|encod)\w+|escap(e|ed|ing) (it|them|characters?))\b"
    r"|[>;] (tag|element|entit)|(tags?|elements?|entity):? [<&]"
)

_PAIRED_TAGS = re.compile(rf"<({_TAG_NAMES})(?: [^<>]{{1,300}})?>([^<>]{{1,2000}})</\1>")
_EDGE_TAGS = re.compile(rf"^<p>(?=\w)|(?<=[.!?])(?:</(?:{_TAG_NAMES})>|<br ?/?>){{1,4}}$")
_BREAK = re.compile(r"(?<=[\w.,!?:])(?:<br ?/?>){1,4} ?(?=\w)|(?<=[.!?]) (?:<br ?/?> ?){1,4}(?=\w)")
_CAPITALS_END = re.compile("(?<=[A-Z])[ÃÄÅ][”»…™®]")  # Real words, such as “IRMÃ”.
_TRAILING_MORE = re.compile(rf"(?:(?<=[.!?…\]\"”]) ?| (?=[\[(])){_MORE}")


def repairs(lines: Lines, allowed: Mask) -> Iterator[tuple[int, ReplaceStr]]:
    """The calls that repair the allowed lines, each with the index of its document."""
    allowed = allowed & (lines.chars <= MAX_LINE_CHARS)
    suspect = lines.matching(_SUSPECT, allowed)
    on_purpose = lines.matching(_ON_PURPOSE, lines.document_sum(suspect) > 0)
    suspect &= lines.document_sum(on_purpose) == 0
    teaser = lines.matching(_MORE, allowed & (lines.chars >= 40))
    for index in np.flatnonzero(suspect | teaser).tolist():
        old = lines.text[index]
        new = _TRAILING_MORE.sub("", _decoded(old) if suspect[index] else old)
        if new != old and new.strip():
            for call in replacements([old], [new], int(lines.number[index]), at_end=True):
                yield int(lines.document[index]), call


def _decoded(line: str) -> str:
    if re.search(r"[`{}]|\);|\w = |[\"'][<&]\S*[>;][\"']", line):  # Code, or a quoted example.
        return line
    for _ in range(3):  # Tags nest.
        line = _PAIRED_TAGS.sub(_inside, line)
    line = _BREAK.sub(" ", _EDGE_TAGS.sub("", line))
    line = re.sub(_ENTITY, _character, line)
    line = re.sub("â€(?= |$)", "â€\x9d", line)  # A closing quote's last byte is often lost.
    return fix_encoding(line) if re.search(_MOJIBAKE, _CAPITALS_END.sub("", line)) else line


def _inside(tags: re.Match[str]) -> str:
    runs_on = tags[1] in ("p", "div") and tags.string[tags.end() : tags.end() + 1].strip()
    return tags[2] + (" " if runs_on else "")


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    character = html.unescape(f"&{name};") if name[0] == "#" else html5.get(f"{name};", "")
    character = character.replace("\xa0", " ")
    return character if character.strip("\ufffd") and character.isprintable() else entity[0]
