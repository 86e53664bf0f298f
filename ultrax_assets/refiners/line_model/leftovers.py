"""Take HTML entities and tags out of a line, if all of them are leftovers.

A leftover does its job in a sentence: it spells a character of a word, joins two names, or wraps
some words. Markup that is itself a sentence's subject or object, or stands in data, is meant.
"""

import html
import re
from html.entities import html5

_ENTITY = r"&(?:amp;){0,5}(#[0-9]{2,6}|#[xX][0-9a-fA-F]{2,5}|[A-Za-z][A-Za-z0-9]{1,7});"
_TAG_NAMES = "a|b|i|u|p|em|strong|span|font|div"
_TAG = rf"</[a-zA-Z][a-zA-Z0-9]*>|<(?:{_TAG_NAMES}|br) ?/?>|<[a-z]+ [a-z-]+=|--> [0-9]"
MARKUP = f"{_ENTITY}|{_TAG}"  # Read by Polars too.

_PAIR = re.compile(rf"<({_TAG_NAMES})(?: [^<>]{{1,300}})?>([^<>]{{1,2000}})</\1>")
_EDGE_TAGS = re.compile(rf"^<p>(?=\w)|(?<=[.!?])(?:</(?:{_TAG_NAMES})>|<br ?/?>){{1,4}}$")
_BREAK = re.compile(r"(?<=[\w.,!?:])(?:<br ?/?>){1,4} ?(?=\w)|(?<=[.!?]) (?:<br ?/?> ?){1,4}(?=\w)")

# These two read a line in which each entity and tag is one NUL.
_DATA = re.compile(
    r"[`{}\\|\t=]|\w\(['\"\0]|['\")];|[^\s\d][,;][^\s\"'”\0].*[,;]\S|\d[,;][^\W\d]|[/?]\S{0,200}\0\w"
    r"|^[a-z_][\w.\[\]-]*(: | ['\"])|^['\"][^'\"]*['\"](:|,?$)"
)
_SHORT_QUOTE = re.compile(r"(?<!\w)[\"'“«](?:[^\s\"'“”«»]{1,99} ?){1,4}+(?<![,.!?])[\"'”»](?!\w)")
# After these words comes a thing that is being named, and before these too.
_NAMES_NEXT = re.compile(
    r"(?i)\b(writ(e|es|ing|ten)|wrote|typ(e|es|ed|ing)|us(e|es|ed|ing)|tr(y|ied)|put|add|insert"
    r"|enter|paste|like|as|into|between|example|e\.g\.|string|code|schreibe?n?|écri\w+|escrib\w+"
    r"|utilise[rz]?|usa|verwende\w*):? $"
)
_NAMES_LAST = re.compile(r"(?i) (instead|stands|means|makes|gives|produces|for the|to get|statt)\b")
_FUNCTION_WORD = re.compile(
    r"the|an?|every|each|any|and|or|both|but|because|that|if|when|with|to|of|for|in|by|from|is|are"
    r"|was|not|und|oder|mit|für|durch|et|ou|par|pour|avec|y|o|por|para|con"
)
_PLACEHOLDER = re.compile(r"(?i)\W*((some|your|my) )?(text|word|foo|bar|test|and|x|…)?( here)?\W*")
# A line that tells how text looks or is changed shows its markup as evidence.
_REPORT = re.compile(
    r"(?i)\b(bold\w*|italic\w*|underlin\w+|fett|kursiv|gras|negrita|apostrophes?|instead of"
    r"|render\w*|display(s|ed)|prints|outputs?|returns|shows? up|appears? as|becomes|literal\w*"
    r"|replac(e|es|ing)|convert\w*|pars(e[drs]?|ing))\b"
)


class _Meant(Exception):
    """Some of the line's markup is not a leftover."""


def without_leftovers(line: str) -> str | None:
    """None if the markup is meant. The line has no indentation or bullet."""
    bare = re.sub(_ENTITY, lambda e: "\0" if _character(e) else "?", line)
    bare = re.sub("</?[a-zA-Z][^<>]{0,300}>", "\0", bare)
    if "\0" not in bare:
        return None if "-->" in line else line  # Subtitles, or only something like "R&D;".
    if _DATA.search(bare) or _REPORT.search(bare) or "<" in bare or " & " in bare:
        return None
    if any("\0" in quote for quote in _SHORT_QUOTE.findall(bare)):
        return None
    if re.search(_TAG, line) and len(bare.split()) < 3:
        return None
    try:
        for _ in range(3):  # Tags nest.
            line = _PAIR.sub(_inside, line)
        line = _BREAK.sub(" ", _EDGE_TAGS.sub("", line))
        return None if re.search(_TAG, line) else re.sub(_ENTITY, _spelled, line)
    except _Meant:
        return None


def _around(markup: re.Match[str]) -> tuple[str, str]:
    line, (start, end) = markup.string, markup.span()
    return line[max(start - 30, 0) : start], line[end : end + 30]


def _inside(pair: re.Match[str]) -> str:
    before, after = _around(pair)
    if _NAMES_NEXT.search(before) or _NAMES_LAST.match(after) or _PLACEHOLDER.fullmatch(pair[2]):
        raise _Meant
    return pair[2] + " " * (pair[1] in ("p", "div") and bool(after[:1].strip()))


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html5.get(f"{name};", "")


def _spelled(entity: re.Match[str]) -> str:
    character = _character(entity).replace("\xa0", " ")
    if not character:
        return entity[0]
    before, after = _around(entity)
    if not character.strip("\ufffd") or not character.isprintable():
        raise _Meant
    if character in "<>":
        is_leftover = bool(re.match(r" ?\.?\d", after))
    elif re.search(r"[\w;]$|\w[.,!?]$", before) or re.match(r"[\w&]", after):
        is_leftover = True  # It is part of a word.
    else:
        is_leftover = _joins_words(character, before, after)
    if not is_leftover:
        raise _Meant
    return character


def _joins_words(character: str, before: str, after: str) -> bool:
    """As "&" and dashes do. A name for the character would stand beside a word such as "with"."""
    if character == "©":
        return bool(re.match(r" \d{4}", after))
    left, right = before.split()[-1:], after.split()[:1]
    if not (left and right) or _NAMES_NEXT.search(before) or _NAMES_LAST.match(after):
        return False
    if character == "&":
        return not any(map(_FUNCTION_WORD.fullmatch, left + right))
    return character in "\u2013—…·•»×" and not _FUNCTION_WORD.fullmatch(left[0])  # noqa: RUF001
