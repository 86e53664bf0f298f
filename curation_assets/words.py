"""Words and runs of words as 64-bit hashes, in NumPy. The hashes are stored, so they are our own:
those of Polars and DuckDB change between releases.

A word is a stretch of letters, marks and digits, after NFKC and case folding. In a script without
spaces, each character is a word.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Ints = NDArray[np.int64]

BLOCK = 1 << 16  # Characters at a time, so that the arrays stay in a core's cache.
MOST_TEXTS = 256
BASE = 0x9E3779B97F4A7C15
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f"  # Thai…
    "\u3005-\u312f\u3400-\u9fff\ua000-\ua4cf\ua980-\ua9df\uf900-\ufaff\U00020000-\U0003ffff]"
)
UNSEEN = np.iinfo(np.int32).max


class Words(NamedTuple):
    """The words of some texts in a row, and for each word the number of its text among them.

    The hash of a word of one letter is its code point.
    """

    hashes: Hashes
    owners: Ints
    texts: int

    def runs(self, length: int) -> tuple[Hashes, Ints]:
        """Each run of so many words within one text, and its owner."""
        count = max(0, len(self.hashes) - length + 1)
        words, runs = mix(self.hashes), np.zeros(count, np.uint64)
        for offset in range(length):
            runs *= np.uint64(BASE)
            runs += words[offset : offset + count]
        is_whole = self.owners[:count] == self.owners[length - 1 :]
        return mix(runs[is_whole]), self.owners[:count][is_whole]


def mix(values: Hashes) -> Hashes:
    """Each bit of the result depends on all bits of the value (SplitMix64's last step)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def split(texts: Iterable[str]) -> Iterator[Words]:
    """The texts' words, in order, a few texts at a time."""
    batch: list[str] = []
    size = 0
    for text in texts:
        folded = _normalized(text).casefold()
        if batch and (size + len(folded) >= BLOCK or len(batch) == MOST_TEXTS):
            yield _words(batch)
            batch, size = [], 0
        batch.append(folded)
        size += len(folded) + 1
    if batch:
        yield _words(batch)


def _normalized(text: str) -> str:
    """Line by line, since one odd character puts all of a string on Python's slow path."""
    if unicodedata.is_normalized("NFKC", text):
        return text
    return "\n".join(unicodedata.normalize("NFKC", line) for line in text.split("\n"))


def _words(texts: list[str]) -> Words:
    if len(texts) == 1:
        hashes = np.concatenate([_hash(part)[0] for part in _parts(texts[0])])
        return Words(hashes, np.zeros(len(hashes), np.int64), 1)
    hashes, starts = _hash(" ".join(texts))
    ends = np.searchsorted(starts, np.cumsum([len(text) + 1 for text in texts]))
    return Words(hashes, np.repeat(np.arange(len(texts)), np.diff(ends, prepend=0)), len(texts))


def _parts(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > BLOCK:
        gap = max(text.rfind(space, start + 1, start + BLOCK) for space in " \n")
        yield text[start : (start := gap if gap > 0 else start + BLOCK)]
    yield text[start:]


def _hash(text: str) -> tuple[Hashes, Ints]:
    """A word's hash is the polynomial of its characters. Also gives where each word starts."""
    values = _values(np.frombuffer(text.encode("utf-32-le"), np.uint32))
    is_letter, is_start = values > 0, values != 0
    is_start[1:] &= ~(is_letter[1:] & is_letter[:-1])
    starts = np.flatnonzero(is_start)
    terms = values.view(np.uint32) * _powers(1)[: len(values)]
    return np.add.reduceat(terms, starts) * _powers(-1)[starts], starts


def _values(points: NDArray[np.uint32]) -> NDArray[np.int32]:
    """A letter's code point, its negative if it is a word by itself, and 0 between words."""
    table = _table()
    if (values := table.take(points)).max(initial=0) < UNSEEN:
        return values
    for point in np.unique(points[values == UNSEEN]).tolist():
        in_word = unicodedata.category(chr(point))[0] in "LMN"
        table[point] = in_word * (-point if UNSPACED.match(chr(point)) else point)
    return table.take(points)


@cache
def _table() -> NDArray[np.int32]:
    """It is filled as characters turn up: all of Unicode would take each worker half a second."""
    return np.full(0x110000, UNSEEN, np.int32)


@cache
def _powers(sign: int) -> Hashes:
    factors = np.full(BLOCK, pow(BASE, sign, 1 << 64), np.uint64)
    factors[0] = 1
    return np.cumprod(factors)
