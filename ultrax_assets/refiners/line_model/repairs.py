"""Repair noise inside a line of prose: mojibake, leftover entities and tags, and "Read more".

A document that shows markup or mojibake on purpose in one place keeps it everywhere.
"""

import re
from collections.abc import Iterator

import numpy as np

from ultrax_assets.programs.calls import ReplaceStr
from ultrax_assets.programs.derivation.replacements import replacements
from ultrax_assets.refiners.line_model.leftovers import MARKUP, without_leftovers
from ultrax_assets.refiners.line_model.lines import MARGIN, Lines, Mask
from ultrax_assets.refiners.line_model.mojibake import EVIDENCE, is_shown_on_purpose, unscrambled

MAX_LINE_CHARS = 20_000
MIN_TEASER_CHARS = 40

_ABOUT_MARKUP = (
    r"(?i)(^|[^./\w])(x?html5?|xml|markup|markdown|jsx|unicode|ampersands?"
    r"|(character|named) (entit|referenc|encod)\w+|escap(e|ed|ing) (it|them|characters?))\b"
    r"|[>;] (tag|element|entit)|(tags?|elements?|entity):? [<&]"
)
_ABOUT_ENCODINGS = r"(?i)\b(unicode|utf-?8|mojibake|latin-?1|iso-8859|(cp|windows-)1252|encoding)\b"
_MORE = (
    r"[\[(]?(?:[Rr]ead [Mm]ore|READ MORE|Continue [Rr]eading|[Ww]eiterlesen|Lire la suite|Leer más)"
    r"[ .…»›→>]{0,5}[\])]?\s*$"  # noqa: RUF001
)
_TRAILING_MORE = re.compile(rf"(?:(?<=[.!?…\]\"”]) ?| (?=[\[(])){_MORE}")


def repairs(lines: Lines, allowed: Mask, with_markup: bool) -> Iterator[tuple[int, ReplaceStr]]:
    """The calls that repair the allowed lines, each with the index of its document.

    Entities and tags are repaired only `with_markup`.
    """
    short = lines.chars <= MAX_LINE_CHARS
    allowed = allowed & short
    cleaned = _cleaned(lines, lines.matching(MARKUP, short & with_markup))
    scrambled = _scrambled(lines, short)
    teaser = lines.matching(_MORE, allowed & (lines.chars >= MIN_TEASER_CHARS))
    suspect = scrambled | teaser
    suspect[list(cleaned)] = True
    for index in np.flatnonzero(suspect & allowed).tolist():
        old = lines.text[index]
        margin, body, end = _parts(old)
        new = cleaned.get(index, body)
        if scrambled[index] or (new != body and re.search(EVIDENCE, new) and "&#" in body):
            new = unscrambled(new)
        if len(body) >= MIN_TEASER_CHARS:
            new = _TRAILING_MORE.sub("", new)
        if new != body and new.strip():
            number = int(lines.number[index])
            for call in replacements([old], [margin + new + end], number, at_end=True):
                yield int(lines.document[index]), call


def _parts(line: str) -> tuple[str, str, str]:
    """Its indentation and bullet, its words, and the spaces after them."""
    rest = re.sub(MARGIN, "", line)
    body = rest.rstrip(" \t")
    return line[: len(line) - len(rest)], body, rest[len(body) :]


def _cleaned(lines: Lines, marked: Mask) -> dict[int, str]:
    """The new words of the marked lines, in the documents where all markup is left over."""
    meant = lines.matching(_ABOUT_MARKUP, lines.document_sum(marked) > 0)
    spared = set(lines.document[meant].tolist())
    cleaned = {}
    for index in np.flatnonzero(marked).tolist():
        if (document := lines.document[index]) not in spared:
            if (new := without_leftovers(_parts(lines.text[index])[1])) is None:
                spared.add(document)
            else:
                cleaned[index] = new
    return {index: new for index, new in cleaned.items() if lines.document[index] not in spared}


def _scrambled(lines: Lines, among: Mask) -> Mask:
    """The lines that may hold mojibake, in the documents that have some by accident."""
    evidence = lines.matching(EVIDENCE, among & (lines.counts["continuation"] > 0), as_written=True)
    affected = lines.document_sum(evidence) > 0
    meant = lines.matching(_ABOUT_ENCODINGS, affected).copy()
    for index in np.flatnonzero(evidence).tolist():
        meant[index] |= is_shown_on_purpose(lines.text[index])
    return lines.matching("[Â-ð]", affected & (lines.document_sum(meant) == 0))
