"""Reads files into shards of documents, and gives each document its id."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import polars as pl
from pydantic import Field

from io_managers.digests import digest, key_of
from io_managers.errors import MillError
from io_managers.records import Output, Recipe, Shard
from io_managers.store import Store
from io_managers.tables import DOC_ID, DROP_NAME, SOURCE_ID, TEXT, Column, Table
from resources.drops.listing import SourceFile
from resources.drops.readers import (
    InputSettings,
    PassedOver,
    Reject,
    Row,
    Span,
    is_one_document,
    read_rows,
)
from resources.privacy.masks import EVERY_KIND
from resources.progress import advance

SHARD_CHARACTERS = 16 << 20

SOURCE_FILE = Column("source_file", pl.String, "Its file, relative to the drop")
SOURCE_ROW = Column("source_row", pl.Int64, "Its row in that file, from 1")
ACCEPTED = Table(
    "documents",
    DOC_ID,
    DROP_NAME,
    SOURCE_FILE,
    SOURCE_ROW,
    SOURCE_ID,
    TEXT,
    Column("metadata", pl.String, "All its other fields, as JSON"),
)
LAYOUT = Column("layout", pl.String, "For an HTML page: where each line stood in it, as JSON")
AS_STORED = Table(ACCEPTED.name, *ACCEPTED.columns, LAYOUT)
"""Only the refiner sees `layout`. Shards of reading edition 1 lack it, and may stay for ever."""
REJECTS = Table(
    "rejects",
    DROP_NAME,
    SOURCE_FILE,
    SOURCE_ROW,
    Column("reason", pl.String, "Why it was rejected"),
)
PASSED_OVER = Table(
    "passed_over",
    DROP_NAME,
    SOURCE_FILE,
    SOURCE_ROW,
    Column("reason", pl.String, "Why this record of an archive is no page"),
)
CONTENTS = Table(
    "span_contents",
    SOURCE_ROW,
    Column("span", pl.Int64, "The byte at which its span starts"),
    Column("content", pl.Binary, "The hash of all that its doc_id holds, but the occurrence"),
)


class ReadSettings(InputSettings):
    shard_rows: int = Field(
        4096, ge=1, description="most documents in a shard: the unit of work, memory and resuming"
    )
    limit: int | None = Field(
        None, ge=1, description="read only the first documents of each drop, this many; for trials"
    )

    @property
    def recipe(self) -> Recipe:
        return self.deciding("shard_rows", without=["source_files"])  # The files show its effect.


class Group(NamedTuple):
    """Files that are read in one go, for `most` documents or, if that is None, for all.

    Of one large file, it may be just a `span`.
    """

    files: list[SourceFile]
    most: int | None = None
    span: Span | None = None


class _Shards:
    """Collects the rows of one table, and writes a shard whenever there are enough."""

    def __init__(self, store: Store, table: Table, most_rows: int) -> None:
        self.store, self.table, self.most_rows = store, table, most_rows
        self.rows: list[tuple[object, ...]] = []
        self.characters = 0
        self.written: list[Shard] = []

    def add(self, row: tuple[object, ...], characters: int = 0) -> None:
        self.rows.append(row)
        self.characters += characters
        if len(self.rows) >= self.most_rows or self.characters >= SHARD_CHARACTERS:
            self.flush()

    def flush(self) -> list[Shard]:
        if self.rows:
            self.written.append(self.store.write(self.table, self.rows))
            self.rows, self.characters = [], 0
        return self.written


def read_files(store: Store, settings: ReadSettings, drop: str, group: Group) -> Output:
    documents = _Shards(store, AS_STORED, settings.shard_rows)
    rejects = _Shards(store, REJECTS, 64 * settings.shard_rows)
    passed_over = _Shards(store, PASSED_OVER, 64 * settings.shard_rows)
    contents = _Shards(store, CONTENTS, 64 * settings.shard_rows)
    rows_read = 0
    with closing(sqlite3.connect("")) as seen:  # On disk once it outgrows its cache.
        seen.execute("CREATE TABLE seen (content BLOB PRIMARY KEY, times INT) WITHOUT ROWID")
        for file in group.files:
            origin = bytes.fromhex(key_of(drop, file.name))
            for row in _checked_rows(file, settings, group):
                rows_read += 1
                if isinstance(row, Reject):
                    left_out = passed_over if isinstance(row, PassedOver) else rejects
                    left_out.add((drop, file.name, *row))
                else:
                    size = len(row.text) + len(row.metadata) + len(row.layout or "")
                    content = _content(origin, row)
                    own_id = doc_id(content, _occurrence(content, seen))
                    documents.add((own_id, drop, file.name, *row), size)
                    if group.span:
                        contents.add((row.number, group.span.start, content))
                    if group.most:  # Its bar counts documents, and not bytes.
                        advance(1)
            if not (group.most or group.span):
                advance(file.size)
    written = (documents, rejects, passed_over, *([contents] if group.span else []))
    tables = {shards.table.name: shards.flush() for shards in written}
    return Output(tables=tables, counts={"rows_read": rows_read})


def doc_id(content: bytes, occurrence: int) -> str:
    """Holds the occurrence and not the row number, so that inserting a row moves no other id."""
    return digest(content + occurrence.to_bytes(8)).hex()


def _content(origin: bytes, row: Row) -> bytes:
    return digest(origin + digest((row.source_id or "").encode()) + row.text.encode())


def _occurrence(content: bytes, seen: sqlite3.Connection) -> int:
    count = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
    return int(seen.execute(f"{count} RETURNING times", (content,)).fetchone()[0])


def _checked_rows(file: SourceFile, settings: ReadSettings, group: Group) -> Iterator[Row | Reject]:
    """A file that is left after `most` documents is not judged by its share of rejects."""
    rows, documents, reasons = 0, 0, Counter[str]()
    try:
        for row in read_rows(file.path, settings, group.span):
            rows += 1
            if isinstance(row, Row):
                documents += 1
                row = row._replace(source_id=file.source_id) if file.source_id else row
            elif not isinstance(row, PassedOver):
                reasons[row.reason] += 1
            yield row
            if documents == group.most:
                break
        if not file.is_unchanged():
            raise MillError("it changed while it was being read")
    except MillError as error:  # The fields of a table without a header are its first row.
        raise MillError(f"{file.name}: {EVERY_KIND.text(str(error))}") from None
    except OSError as error:
        raise MillError(f"{file.name}: cannot be read: {error.strerror}") from error
    if 2 * reasons.total() > rows and not (documents == group.most or is_one_document(file.name)):
        raise MillError(
            f"{file.name}: {reasons.total():,} of its {rows:,} rows were rejected, "
            f"most often for this reason: {reasons.most_common(1)[0][0]}"
        )
