"""Cut a batch of documents into lines and words, as NumPy arrays over their UTF-8 bytes.

What is measured of a line is its plain form, without indentation, list marks or runs of white
space, so that none of these can change a decision. No Python code runs per line or per word.
Words are hashed here, by integer arithmetic, because the shipped vocabulary must mean the same
under every version of every library.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ultrax_assets.programs.calls import normalize_line_ends

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_BUCKET_BITS = 20
WORD_BUCKETS = 1 << _BUCKET_BITS
PROSE_CHARS = 100
KEYWORD_BYTES = 5  # Length tells topical words from function words in most languages.

# The kinds of byte that are counted on each line. Beyond ASCII, a character's first byte is enough
# to tell Latin letters from symbols and from other scripts.
KINDS = {
    "upper": ascii_uppercase.encode(),
    "digit": digits.encode(),
    "stop": b".!?",
    "comma": b",",
    "colon": b":",
    "quote": b"'\"",
    "bracket": b"()[]",
    "dash": b"-",
    "bar": b"|/",
    "code": b"{};=_<>\\*#`",
    "symbol": bytes([0xC2, 0xE2, *range(0xF0, 0xF5)]),
    "other_script": bytes([*range(0xCD, 0xE2), *range(0xE3, 0xF0)]),
    "continuation": bytes(range(0x80, 0xC0)),
}
_KIND_OF_BYTE = bytes(
    next((kind for kind, members in enumerate(KINDS.values(), 1) if byte in members), 0)
    for byte in range(256)
)
# Lower-cases letters, turns every digit into "0" and every byte between words into NUL.
_FOLD = bytes(
    ord(char.lower()) if char in ascii_lowercase + ascii_uppercase
    else ord("0") if char in digits
    else 0 if char.isascii()
    else ord(char)
    for char in map(chr, range(256))
)  # fmt: skip
_SPACE = r"[\s\x00-\x1f\u200b\ufeff]"
MARGIN = rf"^(?:{_SPACE}|[•◦▪‣⁃●○■]|(?:[-*+–·]|[0-9]{{1,3}}[.)])(?:{_SPACE}|$))+"  # noqa: RUF001
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Keywords(NamedTuple):
    """The longer words of a batch. Two share a slot if they are one word in one document."""

    line: Ints
    slot: Ints
    per_line: Ints

    def mean(self, values: Floats | Mask) -> NDArray[np.float64]:
        """For each line, the mean of `values` over its keywords, drawn towards 0 if few."""
        return np.bincount(self.line, values, len(self.per_line)) / (self.per_line + 0.5)


@dataclass(frozen=True, eq=False)
class Lines:
    """The lines of a batch that are not blank, in order. Arrays have one entry a line."""

    document: Ints  # Index in the batch.
    number: Ints  # Line number in the document, from 1, as the executor counts.
    first: Ints  # Index of the document's first line here.
    last: Ints  # Index of the document's last line here.
    text: pl.Series  # As it is written.
    plain: pl.Series
    chars: Ints
    counts: dict[str, Ints]  # By kind of byte.
    first_byte: Ints
    last_byte: Ints
    word_count: Ints
    words: Ints  # One entry a word: its hash bucket, below WORD_BUCKETS.
    word_bytes: Ints  # One entry a word.

    def __len__(self) -> int:
        return len(self.document)

    @property
    def prose(self) -> Ints:
        """The characters of each line that is long enough to be prose, and 0 for the others."""
        return np.where(self.chars >= PROSE_CHARS, self.chars, 0)

    def sum_over(self, values: Ints | Mask, start: Ints, end: Ints) -> Ints:
        """For each line, the sum of `values` over the lines `start` to `end` inclusive."""
        totals = np.concatenate([[0], np.cumsum(values)])
        sums: Ints = totals[end + 1] - totals[start]
        return sums

    def document_sum(self, values: Ints | Mask) -> Ints:
        """For each line, the sum of `values` over its document."""
        return self.sum_over(values, self.first, self.last)

    def document_share(self, chosen: Mask) -> NDArray[np.float64]:
        """For each line, the share of its document's characters that is on the chosen lines."""
        return self.document_sum(self.chars * chosen) / self.document_sum(self.chars)

    def neighbour(self, offset: int) -> Ints:
        """The index of the line `offset` lines away, stopping at the document's edge."""
        there = np.arange(offset, len(self) + offset)
        return np.maximum(there, self.first) if offset < 0 else np.minimum(there, self.last)

    def matching(self, pattern: str, among: Mask | None = None, as_written: bool = False) -> Mask:
        """The lines in which a regular expression, in Polars' dialect, finds a match."""
        text = self.text if as_written else self.plain
        if among is None:
            return text.str.contains(pattern).to_numpy()
        found = np.zeros(len(self), np.bool_)
        if among.any():
            found[among] = text.filter(among).str.contains(pattern).to_numpy()
        return found

    def runs(self, chosen: Mask) -> Ints:
        """For each line, a number that it shares only with the rest of its run of chosen lines."""
        goes_on = chosen & chosen[self.neighbour(-1)] & (self.first < np.arange(len(self)))
        return np.cumsum(~goes_on)

    @cached_property
    def word_starts(self) -> Ints:
        """The index in `words` of each line's first word."""
        return np.cumsum(self.word_count) - self.word_count

    @cached_property
    def word_pairs(self) -> Ints:
        """One entry a word: a hash, below 2^36, of it and of the word before it on its line."""
        before = np.roll(self.words, 1)
        before[self.word_starts[self.word_count > 0]] = 0
        return before * 40_503 + self.words * 7

    def words_per_line(self, places: Ints) -> Ints:
        """How many of the words with these sorted indices each line has."""
        return np.diff(np.searchsorted(places, self.word_starts), append=len(places))

    def word_at(self, values: Ints, place: int) -> Ints:
        """Each line's entry of per-word `values` at `place` (-1: the last); 0 if it has none."""
        index = self.word_starts + (place if place >= 0 else self.word_count + place)
        exists = self.word_count > max(place, 0)
        return np.where(exists, np.append(values, 0).take(index, mode="clip"), 0)

    @cached_property
    def keywords(self) -> Keywords:
        places = np.flatnonzero(self.word_bytes >= KEYWORD_BYTES)
        counts = self.words_per_line(places)
        line = np.repeat(np.arange(len(self)), counts)
        return Keywords(line, self.slots(self.words[places], counts), counts)

    def slots(self, hashes: Ints, per_line: Ints) -> Ints:
        """Slots in a hash table with a region for each document, so that none affects another.

        A line owns `per_line` consecutive entries of `hashes`.
        """
        room = per_line * 8 + 8
        start = np.repeat((np.cumsum(room) - room)[self.first], per_line)
        size = np.repeat(self.document_sum(room), per_line)
        slots: Ints = start + ((hashes & WORD_BUCKETS - 1) * size >> _BUCKET_BITS)
        return slots


def split_lines(texts: Sequence[str]) -> Lines:
    encoded = [normalize_line_ends(text).encode(errors="replace") for text in texts]
    by_document = pl.Series(encoded, dtype=pl.Binary).cast(pl.String).str.split("\n")
    line_totals = by_document.list.len().to_numpy().astype(np.int64)
    text = by_document.explode()
    plain = text.str.replace(MARGIN, "").str.replace(f"{_SPACE}+$", "")
    plain = plain.str.replace_all(f"{_SPACE}{{2,}}|[{_SPACE}&&[^ ]]", " ")
    sizes = plain.str.len_bytes().to_numpy().astype(np.int64)
    filled = np.flatnonzero(sizes)
    document = np.repeat(np.arange(len(texts)), line_totals)[filled]
    plain, sizes = plain.gather(filled), sizes[filled]

    joined, starts = joined_lines(plain)
    data = np.frombuffer(joined, np.uint8)
    counts = _count_kinds(joined, starts)
    word_starts, word_bytes, words = hash_words(joined)
    return Lines(
        document=document,
        number=filled - (np.cumsum(line_totals) - line_totals)[document] + 1,
        first=np.searchsorted(document, document, side="left"),
        last=np.searchsorted(document, document, side="right") - 1,
        text=text.gather(filled),
        plain=plain,
        chars=sizes - counts["continuation"],
        counts=counts,
        first_byte=data[starts].astype(np.int64),
        last_byte=data[starts + sizes - 1].astype(np.int64),
        word_count=np.diff(np.searchsorted(word_starts, starts), append=len(words)),
        words=words,
        word_bytes=word_bytes,
    )


def joined_lines(lines: pl.Series) -> tuple[bytes, Ints]:
    """The lines as bytes, each with a line end, and the offset of each."""
    sizes = lines.str.len_bytes().to_numpy().astype(np.int64) + 1
    return lines.str.join("\n").cast(pl.Binary)[0] + b"\n", np.cumsum(sizes) - sizes


def _runs(mask: Mask) -> tuple[Ints, Ints]:
    """Where each run of True starts and ends. The mask ends with False."""
    edges = np.flatnonzero(np.diff(mask, prepend=False))
    return edges[::2].copy(), edges[1::2].copy()


def _count_kinds(joined: bytes, line_starts: Ints) -> dict[str, Ints]:
    kinds = np.frombuffer(joined.translate(_KIND_OF_BYTE), np.uint8)
    places = np.flatnonzero(kinds != 0)
    per_line = np.diff(np.searchsorted(places, line_starts), append=len(places))
    line = np.repeat(np.arange(len(line_starts)), per_line)
    cells = (kinds[places].astype(np.int64) - 1) * len(line_starts) + line
    table = np.bincount(cells, minlength=len(KINDS) * len(line_starts))
    return dict(zip(KINDS, table.reshape(len(KINDS), len(line_starts)), strict=True))


def hash_words(joined: bytes) -> tuple[Ints, Ints, Ints]:
    """Each word's offset, its length, and a multiplicative hash of its first eight bytes."""
    folded = joined.translate(_FOLD) + bytes(8)
    starts, ends = _runs(np.frombuffer(folded, np.uint8) != 0)
    eight_bytes_at = np.ndarray(len(joined), "<u8", folded, strides=1)
    keys = eight_bytes_at[starts] & _FIRST_BYTES[np.minimum(ends - starts, 8)]
    keys *= _GOLDEN_RATIO
    keys ^= keys >> np.uint64(32)
    keys *= _GOLDEN_RATIO
    return starts, ends - starts, (keys >> np.uint64(32)).astype(np.int64) & (WORD_BUCKETS - 1)
