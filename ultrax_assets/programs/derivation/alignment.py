"""Pairs raw lines with clean lines: identical lines first, then similar ones in the gaps.

A pair is a run of identical lines, one line and its edited form, several lines and the line that
they were joined into, or one line and the lines that it was split into.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from ultrax_assets.programs.derivation.matching import (
    Box,
    heaviest_chain,
    identical_runs,
    in_blocks,
    in_turn,
    same_ends,
    unique_items,
)

ANCHOR_CHARACTERS = 24  # A shorter line may be a menu entry that repeats a heading.
BLOCK = 160**2
COMPARED_CHARACTERS = 1000
CANDIDATES = 4
LEAST_SIMILARITY = 0.4
LEAST_JOIN_SIMILARITY = 0.8
MOST_JOINED = 100
CONTENT, CONTEXT, POSITION = 0.6, 0.2, 0.2
CONTEXT_LINES = 3


def align_lines(raw: list[str], clean: list[str]) -> list[Box]:
    matchers = (
        same_ends,
        partial(unique_items, ANCHOR_CHARACTERS),
        same_ends,
        _unedited_lines,
        partial(in_blocks, _similar_lines, BLOCK),
    )
    return in_turn(matchers, raw, clean, Box.around(raw, clean))


def _unedited_lines(raw: list[str], clean: list[str], box: Box) -> list[Box]:
    """Identical lines, if they explain the clean side: all of it, or most of a large box.

    Among edited lines, a match of blank or short lines could keep the real pairs apart.
    """

    def characters(part: Box) -> int:
        return sum(map(len, clean[part.clean_start : part.clean_end])) + part.clean_size

    runs = identical_runs(raw, clean, box)
    share = sum(map(characters, runs)) / characters(box)
    return runs if share >= (0.75 if box.area > BLOCK else 1) else []


def _similar_lines(raw: list[str], clean: list[str], box: Box) -> list[Box]:
    if box.area == 1:
        return [box]
    old, new = box.cut(raw, clean)
    heads = ([line[:COMPARED_CHARACTERS] for line in side] for side in (old, new))
    content = cdist(*heads, scorer=Indel.normalized_similarity, score_cutoff=LEAST_SIMILARITY)
    setting = _setting(content)
    best = np.argsort(-(CONTENT * content + setting) * (content > 0), axis=0, kind="stable")
    similarities = {
        (i, j, 1, 1): float(content[i, j])
        for row in best[:CANDIDATES].tolist()
        for j, i in enumerate(row)
        if content[i, j]
    }
    similarities |= {(i, j, size, 1): alike for i, size, j, alike in _joins(old, new)}
    similarities |= {(i, j, 1, size): alike for j, size, i, alike in _joins(new, old)}

    def weight(i: int, j: int, clean_size: int, alike: float) -> float:
        """The pair's score, times about the characters that the program need not spell out."""
        characters = sum(map(len, new[j : j + clean_size])) + clean_size
        return (CONTENT * alike + float(setting[i, j])) * characters * alike**2

    return heaviest_chain(
        (box.part(i, j, raw_size, clean_size), weight(i, j, clean_size, alike))
        for (i, j, raw_size, clean_size), alike in similarities.items()
    )


def _setting(content: NDArray[np.float32]) -> NDArray[np.float64]:
    """(raw, clean) scores for how alike the neighbours and the relative positions are."""
    height, width = content.shape
    context = np.zeros((height, width))
    for step in range(1, CONTEXT_LINES + 1):
        context[step:, step:] += content[:-step, :-step]
        context[:-step, :-step] += content[step:, step:]
    distance = np.abs(np.arange(height)[:, None] / height - np.arange(width) / width)
    context *= CONTEXT / (2 * CONTEXT_LINES)
    context += POSITION * (1 - distance)
    return context


def _joins(parts: list[str], wholes: list[str]) -> Iterator[tuple[int, int, int, float]]:
    """Runs of parts that read like one whole: their start and size, the whole, the similarity."""
    offsets = [0, *accumulate(len(part) + 1 for part in parts)]
    openers: dict[str, list[int]] = {}
    for start, part in enumerate(parts[:-1]):
        openers.setdefault(part.lstrip()[:1], []).append(start)
    for index, whole in enumerate(wholes):
        for start in openers.get(whole.lstrip()[:1], ()) if whole.strip() else ():
            part = parts[start]
            near_enough = len(part) + len(parts[start + 1]) // 2 >= len(whole)  # Without the next.
            if near_enough or not _similarity(part, whole[: len(part)]):
                continue
            furthest = min(len(parts), start + MOST_JOINED)
            end = bisect_left(offsets, offsets[start] + len(whole), hi=furthest)
            for stop in range(max(end - 1, start + 2), end + 1):
                joined = " ".join(parts[start:stop])
                if alike := parts[stop - 1].strip() and _similarity(joined, whole):
                    yield start, stop - start, index, alike


def _similarity(a: str, b: str) -> float:
    """0 unless the texts are alike enough for a join."""
    lengths = 2 * min(len(a), len(b)) / (len(a) + len(b))
    heads = a[:COMPARED_CHARACTERS], b[:COMPARED_CHARACTERS]
    alike = min(lengths, Indel.normalized_similarity(*heads))
    return alike if alike >= LEAST_JOIN_SIMILARITY else 0
