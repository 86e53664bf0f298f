"""For encoder.kind = "column": vectors that came with the documents."""

import msgspec
import numpy as np
import polars as pl

from hermes_assets.quantizer.vectors import Floats
from io_managers.errors import MillError
from resources.drops.metadata import field_of
from resources.steps.shards import Counts

READS = {
    "documents": ["source_file", "source_row", "metadata"],
    "refined": ["doc_id", "text_hash", "outcome"],
}


def read_vectors(
    column: str, documents: pl.DataFrame, refined: pl.DataFrame
) -> tuple[pl.DataFrame, Counts]:
    left = refined.hstack(documents).filter(pl.col("outcome") != "removed")
    vectors = []
    for doc_id, file, row, metadata in left["doc_id", *READS["documents"]].iter_rows():
        try:
            vectors.append(_unit_vector(field_of(metadata, column)))
        except ValueError as error:
            raise MillError(f"{file}, row {row} (document {doc_id}): {column} {error}") from error
    return left.with_columns(vector=pl.Series(vectors, dtype=pl.List(pl.Float32))), {}


def _unit_vector(value: object) -> Floats:
    """A CSV file's lists come as text, and the readers turn NaN and infinity into null."""
    if value is None:
        raise ValueError("is missing. Check encoder.column.")
    try:
        parsed = msgspec.json.decode(value) if isinstance(value, str) else value
        vector = np.array(msgspec.convert(parsed, list[float]))
    except msgspec.DecodeError as error:
        raise ValueError("is not a list of finite numbers.") from error
    if not 0 < (length := np.linalg.norm(vector)) < np.inf:
        raise ValueError("has zero or infinite length.")
    return np.asarray(vector / length, np.float32)
