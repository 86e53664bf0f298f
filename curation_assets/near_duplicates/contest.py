"""Decides which suspects are kept. Taken from the best score down, one falls if it is like one that
was kept. Likeness to one that has fallen does not count, so no chain forms.

A suspect meets only the first and the latest kept document of each of its buckets. So a million
copies cost a million comparisons, and not their square.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from curation_assets.near_duplicates.minhash import SKETCH_BYTES, Sketches, similarity
from curation_assets.words import Ints

PARTS = 16

Fallen = tuple[Ints, Ints, NDArray[np.float64]]
"""Slots, those of their twins, and the similarities."""


@dataclass(frozen=True)
class Contest:
    """A suspect goes by its slot in the file `sketches`. Slot 0 is nobody's."""

    sketches: int
    kept: NDArray[np.uint32]  # (buckets, 2): the first and the latest
    least: float

    def enter(self, slots: Ints, buckets: Ints) -> Iterator[Fallen]:
        """Takes the next suspects in their order, with an entry for each of their buckets.

        Those that share no bucket with a better one among them are decided together.
        """
        if len((fallen := self._meet(slots, buckets))[0]):
            yield fallen
            stands = ~np.isin(slots, fallen[0])
            slots, buckets = slots[stands], buckets[stands]
        followers = np.delete(slots, np.unique(buckets, return_index=True)[1])
        waits = np.isin(slots, followers)
        free, own = slots[~waits], buckets[~waits]
        first = self.kept[own, 0]
        self.kept[own] = np.column_stack([np.where(first, first, free), free])

        slots, buckets = slots[waits], buckets[waits]
        starts = np.flatnonzero(np.diff(slots, prepend=0))
        for start, end in pairwise([*starts[:: len(starts) // PARTS + 1], len(slots)]):
            yield from self.enter(slots[start:end], buckets[start:end])

    def _meet(self, slots: Ints, buckets: Ints) -> Fallen:
        """Those that are like a kept document, each with the one that it is most like."""
        rivals = self.kept[buckets]
        own, rival = np.divmod(np.unique((slots[:, None] << 32 | rivals)[rivals > 0]), 1 << 32)
        values = similarity(self._read(own), self._read(rival)).round(3)
        order = np.argsort(-values, kind="stable")[: (values >= self.least).sum()]
        best = order[np.unique(own[order], return_index=True)[1]]
        return own[best], rival[best], values[best]

    def _read(self, slots: Ints) -> Sketches:
        """A memory map of all the sketches would count as the process's memory."""
        distinct, back = np.unique(slots, return_inverse=True)
        starts = (distinct * SKETCH_BYTES).tolist()
        data = b"".join([os.pread(self.sketches, SKETCH_BYTES, start) for start in starts])
        return np.frombuffer(data, np.uint8).reshape(-1, SKETCH_BYTES)[back]
