"""A document before and after refinement, line by line, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from ultrax_assets.programs.calls import normalize_line_ends

WORDS = re.compile(r"\w+|\W")
SPACED = re.compile(r"\s*+(?:[\u0e00-\u0eff\u3000-\u9fff]|[^\s\u0e00-\u0eff\u3000-\u9fff]+)")
AROUND = 4
SIMILAR = 60
MOST_PAIRS = 2500
LONGEST_PAIRED = 20_000


class Part(NamedTuple):
    text: str
    marked: bool = False


class Line(NamedTuple):
    """`number` is the raw line's, as programs count. Sign "…" stands for lines not shown."""

    sign: Literal[" ", "-", "+", "…"]
    number: int | None
    parts: Sequence[Part]


class Difference(NamedTuple):
    """Each text's own words, between a few of the first one's."""

    before: str
    first: str
    second: str
    after: str


def edits(raw: str, refined: str, width: int | None, run: int | None) -> Iterator[Line]:
    """Cuts each part to about `width` characters, and each change to about `run` lines."""
    before = normalize_line_ends(raw).split("\n")
    after = refined.split("\n") if refined else []
    for same, old, new in _stretches(before, after):
        if same:
            lines = _fold(
                [Line(" ", n + 1, [Part(before[n])]) for n in old], run and 2, "unchanged"
            )
        else:
            lines = _change({n: before[n] for n in old}, [after[n] for n in new], run)
        for line in lines:
            yield line._replace(parts=[_shorten(part, width) for part in line.parts])


def differing_words(first: str, second: str) -> list[Difference]:
    """Where two texts differ in more than white space."""
    a, b = SPACED.findall(first.strip()), SPACED.findall(second.strip())
    stretches = _stretches(*([word.strip() for word in words] for words in (a, b)))
    return [
        Difference(
            "".join(a[max(0, i.start - AROUND) : i.start]),
            "".join(a[i.start : i.stop]).strip(),
            "".join(b[j.start : j.stop]).strip(),
            "".join(a[i.stop : i.stop + AROUND]),
        )
        for same, i, j in stretches
        if not same
    ]


def _stretches(before: Sequence[str], after: Sequence[str]) -> list[tuple[bool, range, range]]:
    """Equal and changed stretches in turn, as places on each side."""
    found, i, j = [], 0, 0
    for block in Indel.opcodes(before, after).as_matching_blocks():
        found.append((False, range(i, block.a), range(j, block.b)))
        i, j = block.a + block.size, block.b + block.size
        found.append((True, range(block.a, i), range(block.b, j)))
    return [(same, old, new) for same, old, new in found if old or new]


def _change(old: dict[int, str], new: Sequence[str], run: int | None) -> list[Line]:
    """An added line that resembles a removed one is an edit of it."""
    removed = {n: Line("-", n + 1, [Part(text)]) for n, text in old.items()}
    unpaired = {n: text for n, text in old.items() if len(text) <= LONGEST_PAIRED}
    added = []
    for text in new:
        parts = [Part(text)]
        can_pair = len(old) * len(new) <= MOST_PAIRS and len(text) <= LONGEST_PAIRED
        if can_pair and (
            match := process.extractOne(text, unpaired, scorer=fuzz.ratio, score_cutoff=SIMILAR)
        ):
            old_parts, parts = _marked(unpaired.pop(match[2]), text)
            removed[match[2]] = removed[match[2]]._replace(parts=old_parts)
        added.append(Line("+", None, parts))
    return [*_fold(list(removed.values()), run, "removed"), *_fold(added, run, "added")]


def _marked(old: str, new: str) -> tuple[list[Part], list[Part]]:
    a, b = WORDS.findall(old), WORDS.findall(new)
    stretches = _stretches(a, b)
    return (
        [Part("".join(a[i.start : i.stop]), not same) for same, i, _ in stretches if i],
        [Part("".join(b[j.start : j.stop]), not same) for same, _, j in stretches if j],
    )


def _fold(lines: list[Line], most: int | None, what: str) -> list[Line]:
    if most is None or len(lines) <= most + 1:
        return lines
    gap = Line("…", None, [Part(f"{len(lines) - most:,} more {what} lines")])
    return [*lines[: most // 2], gap, *lines[most // 2 - most :]]


def _shorten(part: Part, width: int | None) -> Part:
    if width is None or len(part.text) <= width + 3:
        return part
    return part._replace(text=f"{part.text[: width // 2]} … {part.text[-width // 2 :]}")
