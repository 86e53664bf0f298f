"""A text's signature: band keys that find its candidates, and a sketch that checks them.

Each 5-gram is hashed once, and falls into one of 512 bins, which keeps its smallest (Li, Owen and
Zhang's one-permutation hashing). So the cost does not grow with the number of bins.

The sketch has 4 bits for each bin: 0 if it is empty, and otherwise 1 to 15 by its smallest hash.
It gives the Jaccard similarity with a standard error of at most 0.023, and less for short texts.
"""

import numpy as np
from numpy.typing import NDArray

from curation_assets.words import BASE, Hashes, Words, mix

Sketches = NDArray[np.uint8]

SHINGLE = 5
BIN_BITS = 9
BINS = 1 << BIN_BITS
SKETCH_BYTES = BINS // 2
BANDS, MOST_ROWS = 16, 8
EMPTY = np.iinfo(np.uint64).max


def rows_for(threshold: float) -> int:
    """The longest bands that make candidates of nine tenths of the pairs at the threshold."""
    return max(r for r in range(1, MOST_ROWS + 1) if (1 - threshold**r) ** BANDS <= 0.1)


def sign(words: Words, rows: int) -> tuple[NDArray[np.bool_], Sketches, Hashes]:
    """Which texts have a word, and of those the (n, SKETCH_BYTES) sketches and (n, BANDS) keys."""
    counts = np.bincount(words.owners, minlength=words.texts)
    shingles, owners = _padded(words, counts).runs(SHINGLE)
    bins = np.full(words.texts * BINS, EMPTY, np.uint64)
    np.minimum.at(bins, owners * BINS + (shingles >> np.uint64(64 - BIN_BITS)).view(int), shingles)
    smallest = bins.reshape(-1, BINS)[counts > 0]
    nibbles = (smallest.astype(np.uint16) % 15 + 1).astype(np.uint8) * (smallest != EMPTY)
    sketches = nibbles[:, :SKETCH_BYTES] << 4 | nibbles[:, SKETCH_BYTES:]
    return counts > 0, sketches, _band_keys(smallest, rows)


def _padded(words: Words, counts: NDArray[np.int64]) -> Words:
    """A text of under five words becomes one shingle."""
    short = np.repeat(np.arange(words.texts), (SHINGLE - counts).clip(0) * (counts > 0))
    if not len(short):
        return words
    ends = np.cumsum(counts)[short]
    return Words(
        np.insert(words.hashes, ends, 0), np.insert(words.owners, ends, short), len(counts)
    )


def _band_keys(smallest: Hashes, rows: int) -> Hashes:
    """Bins are joined to 128. An empty one takes the first full one in a fixed order of its own."""
    size = BANDS * MOST_ROWS
    own = smallest.reshape(-1, BINS // size, size).min(axis=1).ravel()
    filled, empty = own.copy(), np.flatnonzero(own == EMPTY)
    step = 0
    while len(empty):
        step += 1
        jump = 37 * step * (step + 1) // 2  # These visit every place of a power of two.
        filled[empty] = found = own[empty & -size | (empty + jump) & (size - 1)]
        empty = empty[found == EMPTY]
    keys = np.arange(BANDS, dtype=np.uint64)[None]
    for row in filled.reshape(-1, MOST_ROWS, BANDS).swapaxes(0, 1)[:rows]:
        keys = keys * np.uint64(BASE) + row
    return mix(keys)


def similarity(first: Sketches, second: Sketches) -> NDArray[np.float64]:
    """The Jaccard similarity of each pair of rows."""
    a, b = (np.hstack([sketches >> 4, sketches & 15]) for sketches in (first, second))
    either, both, same = (
        np.bitwise_count(np.packbits(bins, axis=1).view(np.uint64)).sum(axis=1, dtype=np.int64)
        for bins in (a | b, np.minimum(a, b), (a == b) & (a > 0))
    )
    by_chance = (both - same) / 14  # Other hashes have the same 4 bits once in 15 times.
    estimate: NDArray[np.float64] = (same - by_chance) / either
    return estimate
