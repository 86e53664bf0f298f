"""Nearness to phrases and examples, from a document's vector or from its code alone.

All is measured in the codebook's space, from the centre of a sample of the corpus. The sum of a
code's codewords is about the mean of the vectors with that code, so it can stand in for a vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.vectors import Floats, to_matrix
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import CODE

SAMPLE_SHARDS, SAMPLE_ROWS = 32, 16_384
MOST_CELLS = 1 << 24
MATCH_SPREADS = 2.5
"""How far above an unrelated document a match lies, in standard deviations."""
CLEAR_MATCH, WIDENING, DOUBT = 1.2, 2.0, 2.0
"""A phrase is widened by the mean of its clear matches, and less so if they are few."""
SHARPNESS = 0.15
"""At 0 only the examples' mean would count, and at infinity only the nearest of them."""

Topics = NDArray[np.int8]


class Space(NamedTuple):
    book: Codebook
    centre: Floats  # (d,)
    sample: Floats  # (n, d), less the centre

    @classmethod
    def of(cls, store: Store, versions: Sequence[Version], book: Codebook) -> Self:
        """Each of some shards gives the same share of its rows."""
        shards = [shard for shard in store.shards(versions, "embeddings") if shard.rows]
        shards = sorted(shards, key=lambda shard: shard.checksum)[:SAMPLE_SHARDS]
        step = -(-sum(shard.rows for shard in shards) // SAMPLE_ROWS)
        rows = (store.read(shard, ["doc_id", "vector"]).gather_every(step) for shard in shards)
        points = np.concatenate([book.transform(to_matrix(some)) for some in rows])
        return cls(book, points.mean(0), points - points.mean(0))

    def points(self, vectors: Floats) -> Floats:
        return self.book.transform(vectors) - self.centre

    def directions(self, vectors: Floats) -> Floats:
        points = self.points(vectors)
        unit: Floats = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-6)
        return unit

    @property
    def stages(self) -> int:
        """Those that a table with a cell for every code has room for."""
        stages, size, _ = self.book.centroids.shape
        return max(n for n in range(1, stages + 1) if size**n <= MOST_CELLS)

    def by_stage(self, directions: Floats) -> list[Floats]:
        """(size, directions) products for each stage. Over a code they sum to its point's."""
        first, *rest = self.book.centroids[: self.stages]
        return [words @ directions.T for words in (first - self.centre, *rest)]

    def codes(self, rows: pl.DataFrame) -> tuple[NDArray[np.int32], ...]:
        return tuple(rows[name].to_numpy() for name in CODE[: self.stages])


@dataclass(frozen=True, eq=False)
class Phrases:
    space: Space
    vectors: Floats

    @cached_property
    def _scale(self) -> tuple[Floats, Floats]:
        """A word is far shorter than a document, so the documents that it finds say more."""
        sample, plain = self.space.sample, self.space.directions(self.vectors)
        directions, offsets = _scaled(sample, plain)
        clarity = (sample @ directions.T - offsets - CLEAR_MATCH).clip(0).T
        means = clarity @ sample / (clarity.sum(1, keepdims=True) + DOUBT)
        return _scaled(sample, plain + WIDENING * means)

    def of_points(self, points: Floats) -> Floats:
        directions, offsets = self._scale
        return points @ directions.T - offsets

    def nearness(self, rows: pl.DataFrame) -> Floats:
        """(n, phrases), by the rows' vectors if they have them, and else by their codes."""
        if "vector" in rows.columns:
            return self.of_points(self.space.points(to_matrix(rows)))
        directions, offsets = self._scale
        stages = zip(self.space.by_stage(directions), self.space.codes(rows), strict=True)
        return sum((products.take(picks, 0) for products, picks in stages), start=-offsets)

    def topics(self, rows: pl.DataFrame) -> Topics:
        """The nearest phrase that each document matches, from 1, or 0."""
        topics, best = np.zeros(len(rows), np.int8), np.ones(len(rows), np.float32)
        for number, nearness in enumerate(self.nearness(rows).T, 1):
            topics[nearness > best] = number
            best = np.maximum(best, nearness)
        return topics


def _scaled(sample: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Directions and offsets that give 0 for a usual document and 1 at the bar of a match.

    The spread is that of the lower half, which the documents on the topic do not widen.
    """
    low, usual = np.quantile(sample @ directions.T, [0.16, 0.5], axis=0)
    unit = (MATCH_SPREADS * (usual - low)).clip(1e-6).astype(np.float32)
    return directions / unit[:, None], (usual / unit).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Examples:
    """Each example spreads the same weight over the corpus, so that none is drowned out."""

    space: Space
    vectors: Floats

    @cached_property
    def _scale(self) -> tuple[Floats, Floats]:
        directions = self.space.directions(self.vectors)
        directions *= SHARPNESS / max(1e-6, (self.space.sample @ directions.T).std())
        return directions, 1 / np.exp(self.space.sample @ directions.T).mean(0)

    @cached_property
    def _by_code(self) -> Floats:
        """A cell for every code. The exponential of a sum over stages is a matrix product."""
        directions, weights = self._scale
        *coarse, last = (np.exp(products) for products in self.space.by_stage(directions))
        if len(coarse) < 2:
            table: Floats = (coarse[0] * weights if coarse else weights) @ last.T
        else:
            table = np.stack([(coarse[1] * row * weights) @ last.T for row in coarse[0]])
        return np.log(table)

    def closeness(self, rows: pl.DataFrame) -> Floats:
        if "vector" not in rows.columns:
            return self._by_code[self.space.codes(rows)]
        directions, weights = self._scale
        found: Floats = np.log(np.exp(self.space.points(to_matrix(rows)) @ directions.T) @ weights)
        return found
