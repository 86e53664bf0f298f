"""raw_documents: a drop's files as shards of documents, and the ledger of the other rows."""

import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import polars as pl
from pydantic import Field

from io_managers.digests import digest, key_of
from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Output, Recipe, Shard, Version, combine
from io_managers.store import Store
from io_managers.tables import DOC_ID, DROP_NAME, SOURCE_ID, TEXT, Column, Table
from resources.compute.pieces import Compute, Piece
from resources.drops.checksums import checksums, known_checksums
from resources.drops.listing import Drop, SourceFile
from resources.drops.readers import (
    InputSettings,
    PassedOver,
    Reject,
    Row,
    is_one_document,
    read_rows,
)
from resources.privacy.masks import EVERY_KIND
from resources.progress import advance, track
from resources.section import Setting
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows

READING_EDITION = 3
SHARD_CHARACTERS = 16 << 20
TEXT_FILES_A_GROUP = 512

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
FILES = Table(
    "files",
    DROP_NAME,
    SOURCE_FILE,
    Column("bytes", pl.Int64, "The file's size"),
    Column("checksum", pl.String, "128 bits of its SHA-256, or a remote file's tag (etag:…)"),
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


INPUT = Setting("input", ReadSettings())


class Group(NamedTuple):
    """Files that are read in one go, for `most` documents or, if that is None, for all."""

    files: list[SourceFile]
    most: int | None = None


@dataclass(frozen=True)
class Reading:
    settings: ReadSettings
    store: Store
    drop: Drop

    def piece(self, group: Group, content: Mapping[str, str]) -> Piece:
        recipe = (READING_EDITION, self.settings.recipe, self.drop.name)
        files = [(*_names(file), content[file.name]) for file in group.files]
        return Piece(
            key_of("documents", recipe, files, *filter(None, [group.most])),
            sum(file.size for file in group.files),
            partial(_read_files, self.store, self.settings, self.drop.name, group),
        )

    def groups(self, outcome: Callable[[Group], Output | None]) -> list[Group]:
        """Under a limit, each group's outcome decides the next. They end at an unknown one."""
        waiting, left = deque(_together(self.drop.files)), self.settings.limit
        if left is None:
            return list(map(Group, waiting))
        groups = []
        while waiting and left:
            files = waiting.popleft()
            if files[left:]:
                waiting.appendleft(files[left:])
            groups.append(Group(files[:left], left))
            if (output := outcome(groups[-1])) is None:
                break
            left -= output.rows("documents")
        return groups

    def checksums(self, files: Sequence[SourceFile]) -> dict[str, str]:
        with track(f"hashing {self.drop.key}", sum(file.size for file in files), "bytes"):
            return checksums(self.store, self.drop.cache, files)

    def read_here(self, group: Group) -> Output:
        piece = self.piece(group, self.checksums(group.files))
        if (output := self.store.recall(piece.key)) is None:
            self.store.remember(piece.key, output := piece.work())
        return output

    def reach(self) -> tuple[list[Group], dict[str, str]]:
        """The groups to read, and their files' checksums. Only reading tells where a limit ends."""
        limit = self.settings.limit
        with track(f"reading {self.drop.key}", limit, "docs") if limit else nullcontext():
            groups = self.groups(self.read_here)
        return groups, self.checksums(_files(groups))


def _step(context: Context, partition: str) -> Step:
    """A file that is not hashed yet stands in the recipe by its stamp, which makes the step due."""
    settings, store = context[INPUT], context.store
    if (drop := context.drops.get(partition)) is None:
        stored = store.published(Node(ASSET.name, partition))
        return Step(stored.recipe if stored else {}, _source_is_gone)
    reading = Reading(settings, store, drop)
    stamps = {file.name: file.stamp for file in drop.files}
    content = stamps | known_checksums(store, drop.cache, drop.files)
    files = drop.files
    if settings.limit:
        files = _files(
            reading.groups(lambda group: store.recall(reading.piece(group, content).key))
        )
    recipe = {
        EDITION: READING_EDITION,
        "input": settings.recipe,
        "files": key_of({_names(file)[-1]: content[file.name] for file in files}, drop.errors),
    }
    return Step(recipe, partial(_build, reading), {"name": drop.name}, partial(_prepare, reading))


def _prepare(reading: Reading) -> None:
    with suppress(MillError):  # The step reports a bad file.
        reading.reach()


def _source_is_gone(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    raise MillError(
        "Its stored files are lost, and its source is gone. Put the source back, or drop it with "
        f"`corpusmill forget {node.partition}`."
    )


def _build(reading: Reading, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    drop, store = reading.drop, reading.store
    if drop.errors:
        raise MillError(drop.errors[0])
    groups, content = reading.reach()
    pieces = [reading.piece(group, content) for group in groups]
    listing = [(drop.name, file.name, file.size, content[file.name]) for file in _files(groups)]
    files = Output(tables=store.write_all({FILES: listing}))
    return combine([compute.run(str(node), pieces, "bytes"), files])


def _names(file: SourceFile) -> list[str]:
    return [file.name, file.source_id] if file.source_id else [file.name]


def _files(groups: Sequence[Group]) -> list[SourceFile]:
    return [file for group in groups for file in group.files]


def _together(files: Sequence[SourceFile]) -> Iterator[list[SourceFile]]:
    """Text files share a piece. Their names set the boundaries, so a new file changes one piece."""
    group: list[SourceFile] = []
    for file in files:
        if not is_one_document(file.name):
            yield [file]
            continue
        group.append(file)
        if int.from_bytes(digest(file.name.encode())) % TEXT_FILES_A_GROUP == 0:
            yield group
            group = []
    if group:
        yield group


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


def _read_files(store: Store, settings: ReadSettings, drop: str, group: Group) -> Output:
    documents = _Shards(store, AS_STORED, settings.shard_rows)
    rejects = _Shards(store, REJECTS, 64 * settings.shard_rows)
    passed_over = _Shards(store, PASSED_OVER, 64 * settings.shard_rows)
    rows_read = 0
    with closing(sqlite3.connect("")) as seen:  # On disk once it outgrows its cache.
        seen.execute("CREATE TABLE seen (content BLOB PRIMARY KEY, times INT) WITHOUT ROWID")
        for file in group.files:
            origin = bytes.fromhex(key_of(drop, file.name))
            for row in _checked_rows(file, settings, group.most):
                rows_read += 1
                if isinstance(row, Reject):
                    left_out = passed_over if isinstance(row, PassedOver) else rejects
                    left_out.add((drop, file.name, *row))
                else:
                    size = len(row.text) + len(row.metadata) + len(row.layout or "")
                    documents.add((_doc_id(origin, row, seen), drop, file.name, *row), size)
                    if group.most:  # Its bar counts documents, and not bytes.
                        advance(1)
            if not group.most:
                advance(file.size)
    tables = {shards.table.name: shards.flush() for shards in (documents, rejects, passed_over)}
    return Output(tables=tables, counts={"rows_read": rows_read})


def _doc_id(origin: bytes, row: Row, seen: sqlite3.Connection) -> str:
    """Holds the occurrence and not the row number, so that inserting a row moves no other id."""
    content = digest(origin + digest((row.source_id or "").encode()) + row.text.encode())
    count = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET times = times + 1"
    (times,) = seen.execute(f"{count} RETURNING times", (content,)).fetchone()
    return digest(content + times.to_bytes(8)).hex()


def _checked_rows(
    file: SourceFile, settings: ReadSettings, most: int | None
) -> Iterator[Row | Reject]:
    """A file that is left after `most` documents is not judged by its share of rejects."""
    rows, documents, reasons = 0, 0, Counter[str]()
    try:
        for row in read_rows(file.path, settings):
            rows += 1
            if isinstance(row, Row):
                documents += 1
                row = row._replace(source_id=file.source_id) if file.source_id else row
            elif not isinstance(row, PassedOver):
                reasons[row.reason] += 1
            yield row
            if documents == most:
                break
        if not file.is_unchanged():
            raise MillError("it changed while it was being read")
    except MillError as error:  # The fields of a table without a header are its first row.
        raise MillError(f"{file.name}: {EVERY_KIND.text(str(error))}") from None
    except OSError as error:
        raise MillError(f"{file.name}: cannot be read: {error.strerror}") from error
    if 2 * reasons.total() > rows and not (documents == most or is_one_document(file.name)):
        raise MillError(
            f"{file.name}: {reasons.total():,} of its {rows:,} rows were rejected, "
            f"most often for this reason: {reasons.most_common(1)[0][0]}"
        )


def _preview(store: Store, version: Version) -> Previews:
    return {
        "rejects": version.rows("rejects"),
        "passed over": version.rows("passed_over"),
        "first documents": first_rows(store, version.tables["documents"], ACCEPTED.schema.names()),
        "first rejects": first_rows(store, version.tables["rejects"]),
    }


ASSET = Asset(
    "raw_documents",
    "refinement",
    "drop",
    "One row per accepted input row, with its origin. Other rows are listed with a reason.",
    _step,
    (ACCEPTED, REJECTS, PASSED_OVER, FILES),
    settings=(INPUT,),
    preview=_preview,
)
