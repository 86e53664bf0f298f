"""Dynamic context replacement: the `replace_str` calls that turn some lines into others.

Each changed word is widened with context until it is unique in its line. Ranges that come close
are merged, so no two calls share a character, and none can conflict.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from ultrax_assets.programs.calls import ReplaceStr
from ultrax_assets.programs.derivation.matching import Box, gaps, identical_runs
from ultrax_assets.programs.executor import Span, splice

NEAR = 10  # Characters between two edits; about there, one call is as long as two.
MOST_CALLS = 64  # For one line. Each call searches its line, so this keeps the cost linear.
ANCHOR_CHARACTERS = 8
LONGEST_WORD = 30

_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\uabff]"  # Scripts that use no spaces go by character.
_TOKEN = re.compile(rf"{_LETTER}{{1,{LONGEST_WORD}}}|.", re.DOTALL)
_LETTERS = re.compile(f"{_LETTER}*")


def replacements(old: list[str], new: list[str], number: int, at_end: bool) -> list[ReplaceStr]:
    """`number` is that of the first old line. `at_end` says that the last one has no newline."""
    lines = [line + "\n" for line in old]
    if at_end:
        lines[-1] = old[-1]
    starts = [0, *accumulate(map(len, lines[:-1]))]
    spans: dict[int, list[Span]] = {}
    for start, end, text in _changes("\n".join(old), "\n".join(new)):
        first = bisect_right(starts, start) - 1
        for index in range(first, max(first + 1, bisect_right(starts, end - 1))):
            offset = starts[index]
            span = Span(max(start - offset, 0), min(end - offset, len(lines[index])), text)
            spans.setdefault(index, []).append(span)
            text = ""
    return [
        ReplaceStr(number + index, *strings)
        for index, changes in spans.items()
        for strings in _line_replacements(lines[index], changes)
    ]


def _changes(old: str, new: str) -> Iterator[Span]:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    offsets = [0, *accumulate(map(len, before))]
    whole = Box.around(before, after)
    for gap in gaps(whole, identical_runs(before, after, whole, ANCHOR_CHARACTERS)):
        if gap.raw_size or gap.clean_size:
            text = "".join(after[gap.clean_start : gap.clean_end])
            yield Span(offsets[gap.raw_start], offsets[gap.raw_end], text)


def _line_replacements(line: str, changes: list[Span]) -> Iterator[tuple[str, str]]:
    ranges = [(start, end) for start, end, _ in changes]
    distances = sorted(start - end for (_, end), (start, _) in pairwise(ranges))
    near = max(NEAR, distances[-MOST_CALLS] if len(distances) >= MOST_CALLS else 0)
    unique = [_unique_range(line, start, end) for start, end in _merged(ranges, near)]
    for start, end in _merged(unique, NEAR):
        inside = [
            Span(change.start - start, change.end - start, change.text)
            for change in changes
            if start <= change.start <= end
        ]
        old = line[start:end]
        if (new := splice(old, inside)) != old:
            yield old, new


def _merged(ranges: list[tuple[int, int]], near: int) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and start - merged[-1][1] <= near:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


def _unique_range(line: str, start: int, end: int) -> tuple[int, int]:
    """Grows the range by whole words, to the left and right in turn, in steps that double."""
    body = len(line.removesuffix("\n") or line)  # Only a blank line needs its newline as context.
    step, leftward = 1, True
    while line.find(old := line[start:end]) != start or line.find(old, start + 1) >= 0:
        if leftward:
            start = max(start - step, 0)
            start -= _word_length(line[max(start - LONGEST_WORD, 0) : start][::-1])
        else:
            end = max(end, min(end + step, body))
            end += _word_length(line[end : end + LONGEST_WORD])
            step *= 2
        leftward = not leftward
    return start, end


def _word_length(text: str) -> int:
    return len(_LETTERS.findall(text)[0])
