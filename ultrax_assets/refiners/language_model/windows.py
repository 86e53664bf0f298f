"""Cuts a document into the overlapping runs of numbered lines that a model is shown."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from ultrax_assets.programs.calls import normalize_line_ends

OVERLAP = 0.2

Measure = Callable[[list[str]], list[int]]


class Window(NamedTuple):
    """Shows lines `first` to `last` as `text`. Those before `first_own` are an earlier window's."""

    text: str
    first: int
    first_own: int
    last: int


def utf8_bytes(lines: list[str]) -> list[int]:
    return [len(line.encode()) for line in lines]


def split_windows(text: str, size: int, measure: Measure = utf8_bytes) -> list[Window]:
    """Windows of at most `size` by `measure`, with tags counted, and one more for each line end.

    A line longer than that is in no window, and neither is a blank document.
    """
    if not text.strip():
        return []
    lines = normalize_line_ends(text).split("\n")
    tagged = [f"<lid:{number}>{line}" for number, line in enumerate(lines, 1)]
    offsets = [0, *accumulate(length + 1 for length in measure(tagged))]
    windows = []
    start = own = 0
    while own < len(lines):
        # The overlap gives way to a long line, and is gone if the line does not fit at all.
        start = bisect_left(offsets, offsets[own + 1] - size, start, own + 1)
        if start > own:
            own = start
            continue
        end = bisect_right(offsets, offsets[start] + size) - 1
        windows.append(Window("\n".join(tagged[start:end]), start + 1, own + 1, end))
        overlap = OVERLAP * (offsets[end] - offsets[start])
        start, own = bisect_left(offsets, offsets[end] - overlap), end
    return windows
