"""Checks on the vectors that users hand in."""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from io_managers.errors import MillError

Floats = NDArray[np.float32]


class BadVector(MillError):
    def __init__(self, row: int) -> None:
        super().__init__(f"Vector {row} holds NaN or infinity, or has zero length.")
        self.row = row


def as_vectors(vectors: ArrayLike, width: int | None = None) -> Floats:
    array = np.ascontiguousarray(vectors, dtype=np.float32)
    if array.ndim != 2 or array.shape[1] != (width or array.shape[1]):
        raise MillError(f"Vectors must have the shape (n, {width or 'd'}), not {array.shape}.")
    return array


def squared_lengths(vectors: Floats, first_row: int = 0) -> Floats:
    """Raises BadVector for the first vector that no codeword can be nearest to."""
    squares: Floats = np.einsum("nd,nd->n", vectors, vectors)
    if len(bad := np.flatnonzero(~np.isfinite(squares) | (squares == 0))):
        raise BadVector(first_row + int(bad[0]))
    return squares


def to_matrix(embeddings: pl.DataFrame, width: int | None = None) -> Floats:
    """The `vector` column of a frame that has rows, as (n, d)."""
    vectors = embeddings["vector"]
    width = width or len(vectors[0])
    for doc_id, vector in embeddings.filter(vectors.list.len() != width)["doc_id", "vector"].rows():
        raise MillError(f"The vector of {doc_id} has {len(vector)} numbers, and others {width}.")
    return vectors.list.to_array(width).to_numpy()
