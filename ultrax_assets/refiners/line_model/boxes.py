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
    text, name_starts = joined_lines(names)
    word_starts, _, words = hash_words(text)
    first_word = np.searchsorted(word_starts, name_starts)
    own_count, filled = np.diff(first_word, append=len(words)), start < end
    tags, words = words[first_word[filled]], words[np.repeat(filled, own_count)]
    start, end = start[filled], end[filled]
    firsts = np.flatnonzero((np.diff(start, prepend=-1) != 0) | (np.diff(end, prepend=-1) != 0))

    def within(chosen: Mask) -> Mask:
        return _covering(start[chosen], end[chosen], len(lines)) > 0

    row, heading, code, definitions = hash_words(b"tr h1 pre dl\n")[2]  # All digits are alike.
    return Boxes(
        start=start[firsts],
        end=end[firsts],
        word_count=np.add.reduceat(own_count[filled], firsts),
        words=words,
        linked=np.minimum(joined("linked")[places], lines.chars),
        is_set=within((tags == row) & (end - start == 1) | (tags == code) | (tags == definitions)),
        is_heading=within((tags == heading) & (end - start == 1)),
        marks=(marks("images"), marks("fields")),
        echoes=_echoes(lines, layouts),
    )


def _echoes(lines: Lines, layouts: Sequence[Layout]) -> tuple[Ints, Ints]:
    """For each line, how many of its words follow the same word in the title, the description."""
    said = split_lines([phrase for own in layouts for phrase in (own.title, own.description)])
    said_in = np.repeat(said.document, said.word_count)
    is_said = np.zeros(WORD_BUCKETS, np.bool_)
    is_said[said.word_pairs % WORD_BUCKETS] = True
    places = np.flatnonzero(is_said[lines.word_pairs % WORD_BUCKETS])
    page = lines.document[np.searchsorted(lines.word_starts, places, "right") - 1]
    wanted = said_in + 2 * len(layouts) * said.word_pairs
    own = 2 * page + 2 * len(layouts) * lines.word_pairs[places]
    title, description = (lines.words_per_line(places[np.isin(own + n, wanted)]) for n in (0, 1))
    return title, description


def _covering(start: Ints, end: Ints, lines: int) -> Ints:
    """For each line, the number of stretches that it is in."""
    opened, closed = (np.bincount(edge, minlength=lines + 1) for edge in (start, end))
    return np.cumsum(opened - closed)[:-1]
