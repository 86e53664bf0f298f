"""What a table is, and the columns that tables of several packages share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl


class Column(NamedTuple):
    name: str
    dtype: Any
    description: str


class Table:
    """A table that `is_open` has further columns, which users name. Its shards may differ."""

    def __init__(self, name: str, *columns: Column, is_open: bool = False) -> None:
        self.name, self.columns, self.is_open = name, columns, is_open
        self.schema = pl.Schema({column.name: column.dtype for column in columns})

    def frame(self, rows: pl.DataFrame | Sequence[Any] = ()) -> pl.DataFrame:
        """The rows in this table's form. A row is a tuple in its order, or a dictionary."""
        if not isinstance(rows, pl.DataFrame):
            return pl.DataFrame(rows, self.schema, orient="row")
        return (rows if self.is_open else rows.select(self.schema.names())).cast(self.schema)


DOC_ID = Column("doc_id", pl.String, "The document's stable id")
DROP_NAME = Column("drop_name", pl.String, "The drop that it came in")
SOURCE_ID = Column("source_id", pl.String, "The id that it came with, as text")
TEXT = Column("text", pl.String, "Its text")
TEXT_HASH = Column("text_hash", pl.Binary, "Hash of the refined text; duplicates share it")
TOKENS = Column(
    "tokens", pl.Int64, "Tokens of refined text, with those that begin and end a document"
)
DOCUMENTS = Column("documents", pl.Int64, "Distinct documents in it")
QUALITY = Column("quality", pl.Float64, "Its quality score; higher is better")
LEVEL = Column("level", pl.String, "L1, L12 or L123")
C1 = Column("c1", pl.Int32, "Codeword of the first, coarsest stage")
C2 = Column("c2", pl.Int32, "Codeword of the second stage")
C3 = Column("c3", pl.Int32, "Codeword of the third stage")

CODE = (C1.name, C2.name, C3.name)
LEVELS = ("L1", "L12", "L123")

MODEL_FILE = Table(
    "model_file",
    Column("file", pl.String, "The model's safetensors file"),
    Column("checksum", pl.String, "The model's id: 128 bits of that file's SHA-256"),
)
"""What stands for the rows of a frozen model."""
