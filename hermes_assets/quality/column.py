"""Scores that came with the documents."""

import math

import polars as pl

from resources.drops.metadata import field_of
from resources.steps.shards import Counts


def read_scores(path: str, documents: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    scores = [_number(field_of(metadata, path)) for metadata in documents["metadata"]]
    frame = documents.select("doc_id", quality=pl.Series(scores, dtype=pl.Float64))
    return frame, {"missing": scores.count(None)}


def _number(value: str | float | None) -> float | None:
    """A CSV file's numbers come as text."""
    try:
        return None if value is None or not math.isfinite(number := float(value)) else number
    except (TypeError, ValueError, OverflowError):
        return None
