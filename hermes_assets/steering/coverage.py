"""Orders the closest documents so that each adds wording of the examples that those before lack.

Closeness alone would take the same page in many versions. Here a word, or a pair of words, is worth
as much as the examples use it, and less with each time that it has been taken.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hermes_assets.quality import words
from hermes_assets.quantizer.vectors import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CHARACTERS = 20_000
BITS, BATCH = 22, 64
UNSEEN = 0.02  # The uses that a word is taken to have before its first.
CLOSENESS = 0.2  # One standard deviation of it counts as 22% more wording a token.
FEW_WORDS = 10_000  # In fewer, the wording is mostly chance, and closeness counts for more.
OVERHEAD = 30  # Tokens added to each document's, or scraps would come first.
GROWTH = 8  # A round takes an eighth as many as have been taken.


def in_varied_order(
    examples: Sequence[str], texts: Sequence[str], tokens: NDArray[np.int64], closeness: Floats
) -> NDArray[np.int64]:
    """The places of the texts, best first."""
    worth = _counts(examples).sqrt().sum(0)
    wanted = np.flatnonzero(worth)
    counts, worth = _counts(texts)[:, wanted], worth[wanted].astype(np.float32)
    trust = CLOSENESS * np.sqrt(1 + FEW_WORDS / (1 + worth.sum() / 2))
    bonus = trust * closeness / (closeness.std() or 1) - np.log(tokens + OVERHEAD)
    taken = np.full(len(wanted), UNSEEN, np.float32)
    left, order = np.arange(len(texts)), np.zeros(0, np.int64)
    while len(left):
        gains = counts[left]
        gains.data = np.log1p(gains.data / taken[gains.indices])
        ranking = left[np.argsort(-np.log(gains @ worth + 1e-9) - bonus[left], kind="stable")]
        picks, left = np.split(ranking, [max(1, len(order) // GROWTH)])
        taken += counts[picks].sum(0)
        order = np.append(order, picks)
    return order


def _counts(texts: Sequence[str]) -> "csr_array":
    """A row for each text: how often it has each word and each pair of words, by their hashes."""
    from scipy.sparse import csr_array, vstack

    def of(batch: Sequence[str]) -> "csr_array":
        found = words.split([text[:CHARACTERS] for text in batch])
        pairs = found.hash[:-1] * np.uint64(31) + found.hash[1:]
        within = found.text[:-1] == found.text[1:]
        columns = np.append(found.hash, pairs[within]) >> np.uint64(64 - BITS)
        rows = np.append(found.text, found.text[1:][within])
        places = rows.astype(np.int32), columns.astype(np.int32)
        return csr_array((np.ones(len(rows), np.float32), places), (len(batch), 1 << BITS))

    return vstack([of(texts[start : start + BATCH]) for start in range(0, len(texts), BATCH)])
