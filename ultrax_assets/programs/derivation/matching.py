"""Matches two sequences, of lines or of words, without crossings and in near-linear time.

A matcher looks at one box and returns matches inside it, in order. Matchers are applied one after
another, each to the gaps that the earlier ones left. Those that cost the area of their box only
ever see a bounded block of it.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import isqrt
from typing import NamedTuple

from rapidfuzz.distance import Indel

EXACT_BLOCK = 2000**2


class Box(NamedTuple):
    """A half-open range of raw items, beside one of clean items."""

    raw_start: int
    raw_end: int
    clean_start: int
    clean_end: int

    @staticmethod
    def around(raw: list[str], clean: list[str]) -> "Box":
        return Box(0, len(raw), 0, len(clean))

    @property
    def raw_size(self) -> int:
        return self.raw_end - self.raw_start

    @property
    def clean_size(self) -> int:
        return self.clean_end - self.clean_start

    @property
    def area(self) -> int:
        return self.raw_size * self.clean_size

    def cut(self, raw: list[str], clean: list[str]) -> tuple[list[str], list[str]]:
        return raw[self.raw_start : self.raw_end], clean[self.clean_start : self.clean_end]

    def part(self, raw: int, clean: int, raw_size: int = 1, clean_size: int = 1) -> "Box":
        """The box that starts `raw` and `clean` items into this one."""
        raw, clean = self.raw_start + raw, self.clean_start + clean
        return Box(raw, raw + raw_size, clean, clean + clean_size)


Matcher = Callable[[list[str], list[str], Box], list[Box]]


def gaps(box: Box, matches: Iterable[Box]) -> Iterator[Box]:
    """What lies before each match and after the last, even where that is nothing."""
    raw, clean = box.raw_start, box.clean_start
    for match in matches:
        yield Box(raw, match.raw_start, clean, match.clean_start)
        raw, clean = match.raw_end, match.clean_end
    yield Box(raw, box.raw_end, clean, box.clean_end)


def in_turn(matchers: Iterable[Matcher], raw: list[str], clean: list[str], box: Box) -> list[Box]:
    matches: list[Box] = []
    open_gaps = [box] if box.area else []
    for matcher in matchers:
        found = [(gap, matcher(raw, clean, gap)) for gap in open_gaps]
        matches += [match for _, inside in found for match in inside]
        open_gaps = [rest for gap, inside in found for rest in gaps(gap, inside) if rest.area]
    return sorted(matches)


def identical_runs(raw: list[str], clean: list[str], box: Box, anchor: int = 0) -> list[Box]:
    """Runs of equal items. Unique items of `anchor` characters or more are matched first."""
    unique, rest = partial(unique_items, anchor), partial(in_blocks, _subsequence, EXACT_BLOCK)
    return in_turn((same_ends, unique, same_ends, rest), raw, clean, box)


def same_ends(raw: list[str], clean: list[str], box: Box) -> list[Box]:
    """The common start and the common end."""
    raw_start, raw_end, clean_start, clean_end = box
    most = min(box.raw_size, box.clean_size)
    head = tail = 0
    while head < most and raw[raw_start + head] == clean[clean_start + head]:
        head += 1
    while head + tail < most and raw[raw_end - tail - 1] == clean[clean_end - tail - 1]:
        tail += 1
    ends = box.part(0, 0, head, head), Box(raw_end - tail, raw_end, clean_end - tail, clean_end)
    return [end for end in ends if end.area]


def unique_items(shortest: int, raw: list[str], clean: list[str], box: Box) -> list[Box]:
    """Items of at least `shortest` characters that each side holds exactly once."""
    old, new = box.cut(raw, clean)
    in_old, in_new = Counter(old), Counter(new)
    place = {item: index for index, item in enumerate(new)}
    return heaviest_chain(
        (box.part(index, place[item]), len(item) + 1)
        for index, item in enumerate(old)
        if len(item) >= shortest and in_new.get(item) == 1 == in_old[item]
    )


def heaviest_chain(candidates: Iterable[tuple[Box, float]]) -> list[Box]:
    """The boxes of greatest total weight that neither overlap nor cross."""
    boxes = sorted(candidates)
    by_end = sorted(range(len(boxes)), key=lambda index: -boxes[index][0].raw_end)
    before: list[int] = []
    totals: list[float] = []
    # The best chains so far, by their last box. One that ends later in `clean` is heavier.
    ends, weights, lasts = [0], [0.0], [-1]

    def admit(raw_position: float) -> None:
        while by_end and boxes[by_end[-1]][0].raw_end <= raw_position:
            index = by_end.pop()
            end, total = boxes[index][0].clean_end, totals[index]
            if total > weights[bisect_right(ends, end) - 1]:
                beaten = slice(bisect_left(ends, end), bisect_right(weights, total))
                ends[beaten], weights[beaten], lasts[beaten] = [end], [total], [index]

    for box, weight in boxes:
        admit(box.raw_start)
        best = bisect_right(ends, box.clean_start) - 1
        before.append(lasts[best])
        totals.append(weights[best] + weight)
    admit(float("inf"))
    chain, index = [], lasts[-1]
    while index >= 0:
        chain.append(boxes[index][0])
        index = before[index]
    return chain[::-1]


def in_blocks(matcher: Matcher, area: int, raw: list[str], clean: list[str], box: Box) -> list[Box]:
    """Slides a block of at most `area` along the box, and trusts the first half of each result."""
    matches: list[Box] = []
    while box.area > area:
        width = min(box.clean_size, max(isqrt(area), area // box.raw_size))
        height = min(box.raw_size, area // width)
        found = matcher(raw, clean, box.part(0, 0, height, width))
        if found:
            matches += found[: (len(found) + 1) // 2]
            passed = matches[-1]
        elif box.raw_size * width > box.clean_size * height:  # Skip on the side with more left.
            passed = box.part(0, 0, height, 0)
        else:
            passed = box.part(0, 0, 0, width)
        box = Box(passed.raw_end, box.raw_end, passed.clean_end, box.clean_end)
    return matches + (matcher(raw, clean, box) if box.area else [])


def _subsequence(raw: list[str], clean: list[str], box: Box) -> list[Box]:
    """A longest common subsequence. Items are numbered, as rapidfuzz would compare hashes."""
    numbers: dict[str, int] = {}
    old, new = (
        [numbers.setdefault(item, len(numbers)) for item in side] for side in box.cut(raw, clean)
    )
    runs = Indel.editops(old, new).as_matching_blocks()
    return [box.part(run.a, run.b, run.size, run.size) for run in runs if run.size]
