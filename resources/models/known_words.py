"""Remembers the token ids of words, so that a tokenizer sees each distinct word once."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Encode = Callable[[Sequence[str]], pa.LargeListArray]
"""Gives the ids of each text."""

MOST_WORDS = 1_000_000  # Remembered between calls. The half that came first is the commoner.
LONGEST_WORD = 30  # Longer ones seldom come back.


class KnownWords:
    def __init__(self, encode: Encode) -> None:
        self.encode = encode
        # Words, and the ids of each. pa.array would import pandas.
        self.known = pa.nulls(0, pa.large_string()), pa.nulls(0, pa.large_list(pa.uint32()))

    def ids(self, words: pa.Array) -> pa.LargeListArray:
        encoded = words.dictionary_encode()
        return self._of_distinct(encoded.dictionary).take(encoded.indices)

    def _of_distinct(self, words: pa.Array) -> pa.LargeListArray:
        known, ids = (
            own if len(own) <= MOST_WORDS else own[: MOST_WORDS // 2] for own in self.known
        )
        places = pc.index_in(words, known)
        new = words.filter(places.is_null())
        new_ids, sizes = self.encode(new.to_pylist()), pc.binary_length(new).to_numpy()
        kept = as_arrow(np.flatnonzero(sizes <= LONGEST_WORD))
        self.known = (
            pa.concat_arrays([known, new.take(kept)]),
            pa.concat_arrays([ids, new_ids.take(kept)]),
        )
        is_new = places.is_null().to_numpy(zero_copy_only=False)
        found = ids.take(places.drop_null())
        rows = np.where(is_new, len(found) + np.cumsum(is_new), np.cumsum(~is_new)) - 1
        return pa.concat_arrays([found, new_ids]).take(as_arrow(rows))


def as_arrow(numbers: NDArray[np.integer]) -> pa.Array:
    return pl.Series(numbers).to_arrow()
