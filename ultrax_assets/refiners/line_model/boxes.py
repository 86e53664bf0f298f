"""The markup of a batch of pages, as boxes: the stretches of lines that its elements enclose.

Elements that enclose the same lines are one box, with the words of all their names. So the many
wrappers of a modern page cost little, and it looks like an older page of the same shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from resources.drops.pages.layout import Layout
from ultrax_assets.refiners.line_model.lines import (
    WORD_BUCKETS,
    Ints,
    Lines,
    Mask,
    hash_words,
    joined_lines,
    split_lines,
)

MAX_DEPTH = 40  # Bounds the work for each line. Unclosed tags can nest boxes by the thousand.


@dataclass(frozen=True)
class Boxes:
    """A box follows those inside it. `start` and `end` are indices of `Lines`."""

    start: Ints
    end: Ints  # After its last line.
    word_count: Ints
    words: Ints  # One entry for each word of the boxes' names: its hash bucket.
    linked: Ints  # One entry a line: its characters in links and buttons.
    is_set: Mask  # One entry a line: whether it is code, a row of data or a definition.
    is_heading: Mask  # One entry a line.
    marks: tuple[Ints, Ints]  # One entry a line: the images, and the fields, in it or above it.
    echoes: tuple[Ints, Ints]  # One entry a line: its words that the title, the description, has.

    @cached_property
    def groups(self) -> Ints:
        """The boxes of several lines, but for those that begin deeper than `MAX_DEPTH`."""
        return np.flatnonzero((self.end - self.start > 1) & (self.depth[self.start] <= MAX_DEPTH))

    @cached_property
    def depth(self) -> Ints:
        """For each line, the number of boxes that it is in."""
        return _covering(self.start, self.end, len(self.linked))

    @cached_property
    def memberships(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The lines of each group and their numbers, then the groups of each line and theirs."""
        start, sizes = self.start[self.groups], (self.end - self.start)[self.groups]
        members = np.arange(sizes.sum()) + np.repeat(start - np.cumsum(sizes) + sizes, sizes)
        groups = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(members, kind="stable")]
        return members, sizes, groups, np.bincount(members, minlength=len(self.linked))

    @cached_property
    def own(self) -> Ints:
        """For each line, 1 + the index of the box that holds just that line, or 0."""
        own = np.zeros(len(self.linked), np.int64)
        single = np.flatnonzero(self.end - self.start == 1)
        np.maximum.at(own, self.start[single], single + 1)
        return own


def find_boxes(lines: Lines, layouts: Sequence[Layout]) -> Boxes:
    def joined(field: str) -> Ints:
        return np.fromiter(chain.from_iterable(getattr(own, field) for own in layouts), np.int64)

    sizes = np.array([len(layout.linked) for layout in layouts], np.int64)
    offsets = np.cumsum(sizes) - sizes
    places = offsets[lines.document] + lines.number - 1

    def found(field: str) -> Ints:
        """The index of the first line that is not blank, from each of the field's on."""
        offset = np.repeat(offsets, [len(getattr(layout, field)) for layout in layouts])
        return np.searchsorted(places, joined(field) + offset)

    def marks(field: str) -> Ints:
        page = np.repeat(np.arange(len(layouts)), [len(getattr(own, field)) for own in layouts])
        inside = np.append(lines.document, -1)[line := found(field)] == page
        return np.bincount(line[inside], minlength=len(lines))

    start, end = found("starts"), found("ends")
    names = pl.Series(list(chain.from_iterable(own.names for own in layouts)), dtype=pl.String)

    filled = np.flatnonzero(start < end)
    start, end, names = start[filled], end[filled], names.gather(filled)
    is_row = names.str.contains(r"^tr\b").to_numpy() & (end - start == 1)
    is_set = is_row | names.str.contains(r"^(pre|dl)( |$)").to_numpy()
    firsts = np.flatnonzero((np.diff(start, prepend=-1) != 0) | (np.diff(end, prepend=-1) != 0))
    text, name_starts = joined_lines(names)
    word_starts, _, words = hash_words(text)
    word_count = np.diff(np.searchsorted(word_starts, name_starts[firsts]), append=len(words))
    linked = np.minimum(joined("linked")[places], lines.chars)
    is_heading = names.str.contains(r"^h[1-6]( |$)").to_numpy() & (end - start == 1)
    in_set, in_heading = (
        _covering(start[own], end[own], len(lines)) > 0 for own in (is_set, is_heading)
    )
    echoes = (
        _echoes(lines, [layout.title for layout in layouts]),
        _echoes(lines, [layout.description for layout in layouts]),
    )
    return Boxes(
        start[firsts],
        end[firsts],
        word_count,
        words,
        linked,
        in_set,
        in_heading,
        (marks("images"), marks("fields")),
        echoes,
    )


def _echoes(lines: Lines, phrases: Sequence[str]) -> Ints:
    """For each line, how many of its words follow the same word in its page's phrase."""
    said = split_lines(phrases)
    is_said = np.zeros(WORD_BUCKETS, np.bool_)
    is_said[said.words] = True
    places = np.flatnonzero(
        is_said[lines.words] & is_said[lines.words_before] | (lines.words_before == 0)
    )
    own, wanted = _word_pairs(lines)[places], np.append(np.sort(_word_pairs(said)), -1)
    return lines.words_per_line(places[wanted[np.searchsorted(wanted[:-1], own)] == own])


def _word_pairs(lines: Lines) -> Ints:
    """For each word, a number for its document, itself and the word before it on its line."""
    document = np.repeat(lines.document, lines.word_count)
    return (document * WORD_BUCKETS + lines.words_before) * WORD_BUCKETS + lines.words


def _covering(start: Ints, end: Ints, lines: int) -> Ints:
    """For each line, the number of stretches that it is in."""
    opened, closed = (np.bincount(edge, minlength=lines + 1) for edge in (start, end))
    return np.cumsum(opened - closed)[:-1]
