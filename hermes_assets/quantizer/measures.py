"""How well a codebook serves vectors that it was not trained on.

Buckets are judged in the embeddings' own space, where the transform cannot flatter them.
"""

import numpy as np
from numpy.typing import NDArray

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.vectors import Floats
from io_managers.records import Notes
from io_managers.tables import LEVELS

NEIGHBOURS = 10
MOST_QUERIES = 1000


class FitNotes(Notes):
    """`drops` are the keys of the versions of raw_documents that the sample came from."""

    drops: list[str] = []
    l1_documents: list[int]
    levels: list[dict[str, str | float | None]] = []
    held_out_error: float | None = None


def measure_fit(book: Codebook, vectors: Floats, held_out: NDArray[np.int64]) -> FitNotes:
    """`vectors` are of unit length. A tiny sample has no rows to hold out, and gives no levels."""
    codes = book.encode(vectors)
    sizes = np.bincount(codes[:, 0], minlength=book.centroids.shape[1])
    if len(held_out) < 2:
        return FitNotes(l1_documents=sizes.tolist())
    queries = held_out[:MOST_QUERIES]
    h = book.transform(vectors[queries])
    trained = np.ones(len(vectors), bool)
    trained[held_out] = False
    nearest = np.concatenate([_nearest(vectors, part) for part in np.array_split(queries, 16)])
    levels: list[dict[str, str | float | None]] = []
    for depth, level in enumerate(LEVELS[: codes.shape[1]], start=1):
        bucket = np.unique(codes[:, :depth], axis=0, return_inverse=True)[1]
        error = book.errors(vectors[queries], codes[queries, :depth]).mean()
        levels.append(
            {
                "level": level,
                "cosine": cosine_to_centroid(vectors, bucket, trained, queries),
                "residual": float(error / max(h.var(0).sum(), 1e-12)),
                "neighbours": float((bucket[nearest] == bucket[queries, None]).sum(1).mean()),
            }
        )
    return FitNotes(l1_documents=sizes.tolist(), levels=levels, held_out_error=float(error))


def cosine_to_centroid(
    vectors: Floats,
    bucket: NDArray[np.int64],
    trained: NDArray[np.bool_],
    queries: NDArray[np.int64],
) -> float | None:
    """Over the queries whose bucket holds a training vector."""
    cosines: list[float] = []
    for one in np.unique(bucket[queries]):
        if length := np.linalg.norm(total := vectors[trained & (bucket == one)].sum(0)):
            cosines += list(vectors[queries[bucket[queries] == one]] @ total / length)
    return float(np.mean(cosines)) if cosines else None


def _nearest(vectors: Floats, queries: NDArray[np.int64]) -> NDArray[np.int64]:
    similarity = vectors[queries] @ vectors.T
    similarity[np.arange(len(queries)), queries] = -np.inf
    return np.argpartition(similarity, -NEIGHBOURS)[:, -NEIGHBOURS:].copy()
