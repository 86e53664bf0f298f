"""Keeps the memory that texts take in bounds, however long each is."""

import math
from collections.abc import Iterable, Iterator

import polars as pl


def stretches(sizes: Iterable[int], most: int, most_items: float = math.inf) -> Iterator[slice]:
    """Cuts a sequence so that the sizes in a stretch sum to at most `most`, unless it has one."""
    start = end = total = 0
    for size in sizes:
        if end > start and (total + size > most or end - start >= most_items):
            yield slice(start, end)
            start, total = end, 0
        end, total = end + 1, total + size
    if end > start:
        yield slice(start, end)


def copied(texts: pl.Series) -> pl.Series:
    """Rows or starts that Polars cuts from a column keep all of it in memory. A copy does not."""
    return pl.Series(texts.to_arrow()).alias(texts.name)
