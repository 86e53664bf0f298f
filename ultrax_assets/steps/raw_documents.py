"""raw_documents: a drop's files as shards of documents, and the ledger of rejected rows."""

import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import polars as pl
from pydantic import Field

from io_managers import schemas
from io_managers.digests import digest, key_of
from io_managers.errors import MillError
from io_managers.records import Node, Output, Shard, Version, combine
from io_managers.store import Store
from resources.compute.pieces import Compute, Job
from resources.drops.checksums import checksums, known_checksums
from resources.drops.listing import Drop, SourceFile
from resources.drops.readers import InputSettings, Reject, Row, is_one_document, read_rows
from resources.progress import advance, track
from resources.steps.shards import Step

CODE_VERSION = 1
SHARD_CHARACTERS = 16 << 20
TEXT_FILES_A_JOB = 512


class ReadSettings(InputSettings):
    shard_rows: int = Field(
        4096, ge=1, description="most documents in a shard: the unit of work, memory and resuming"
    )
    limit: int | None = Field(
        None, ge=1, description="read only the first documents of each drop, this many; for trials"
    )


class Piece(NamedTuple):
    """Files that are read in one go, for `most` documents or, if that is None, for all."""

    files: list[SourceFile]
    most: int | None = None


@dataclass(frozen=True)
class Reading:
    settings: ReadSettings
    store: Store
    drop: Drop

    def job(self, piece: Piece, content: Mapping[str, str]) -> Job:
        recipe = (CODE_VERSION, self.settings.model_dump(exclude_none=True), self.drop.name)
        files = [(file.name, content[file.name]) for file in piece.files]
        return Job(
            key_of("documents", recipe, files, *filter(None, [piece.most])),
            sum(file.size for file in piece.files),
            partial(_read_files, self.store, self.settings, self.drop.name, piece),
        )

    def pieces(self, outcome: Callable[[Piece], Output | None]) -> list[Piece]:
        """Under a limit, each piece's outcome decides the next. They end at an unknown one."""
        waiting, left = deque(_groups(self.drop.files)), self.settings.limit
        if left is None:
            return list(map(Piece, waiting))
        pieces = []
        while waiting and left:
            files = waiting.popleft()
            if files[left:]:
                waiting.appendleft(files[left:])
            pieces.append(Piece(files[:left], left))
            if (output := outcome(pieces[-1])) is None:
                break
            left -= output.rows("documents")
        return pieces

    def checksums(self, files: Sequence[SourceFile]) -> dict[str, str]:
        with track(f"hashing {self.drop.key}", sum(file.size for file in files), "bytes"):
            return checksums(self.store, self.drop.cache, files)

    def read_here(self, piece: Piece) -> Output:
        job = self.job(piece, self.checksums(piece.files))
        if (output := self.store.recall(job.key)) is None:
            self.store.remember(job.key, output := job.work())
        return output

    def reach(self) -> tuple[list[Piece], dict[str, str]]:
        """The pieces to read, and their files' checksums. Only reading tells where a limit ends."""
        limit = self.settings.limit
        with track(f"reading {self.drop.key}", limit, "docs") if limit else nullcontext():
            pieces = self.pieces(self.read_here)
        return pieces, self.checksums(_files(pieces))


def step(settings: ReadSettings, store: Store, drop: Drop) -> Step:
    """A file that is not hashed yet stands in the recipe by its stamp, which makes the step due."""
    reading = Reading(settings, store, drop)
    stamps = {file.name: file.stamp for file in drop.files}
    content = stamps | known_checksums(store, drop.cache, drop.files)
    files = drop.files
    if settings.limit:
        files = _files(reading.pieces(lambda piece: store.recall(reading.job(piece, content).key)))
    recipe = {
        "code": CODE_VERSION,
        "input": settings.model_dump(exclude_none=True),
        "files": key_of({file.name: content[file.name] for file in files}, drop.errors),
    }
    return Step(recipe, partial(_build, reading), about={"name": drop.name})


def identify(settings: ReadSettings, store: Store, drop: Drop) -> None:
    """Does what it takes for `step` to have its final recipe. The step reports a bad file."""
    with suppress(MillError):
        Reading(settings, store, drop).reach()


def _build(reading: Reading, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    drop, store = reading.drop, reading.store
    if drop.errors:
        raise MillError(drop.errors[0])
    pieces, content = reading.reach()
    jobs = [reading.job(piece, content) for piece in pieces]
    listing = [(drop.name, file.name, file.size, content[file.name]) for file in _files(pieces)]
    files = store.write("files", pl.DataFrame(listing, schemas.schema("files"), orient="row"))
    return combine([compute.run(str(node), jobs, "bytes"), Output(tables={"files": [files]})])


def _files(pieces: Sequence[Piece]) -> list[SourceFile]:
    return [file for piece in pieces for file in piece.files]


def _groups(files: Sequence[SourceFile]) -> Iterator[list[SourceFile]]:
    """Text files share a job. Their names set the boundaries, so a new file changes one job."""
    group: list[SourceFile] = []
    for file in files:
        if not is_one_document(file.name):
            yield [file]
            continue
        group.append(file)
        if int.from_bytes(digest(file.name.encode())) % TEXT_FILES_A_JOB == 0:
            yield group
            group = []
    if group:
        yield group


class _Shards:
    """Collects the rows of one table, and writes a shard whenever there are enough."""

    def __init__(self, store: Store, table: str, most_rows: int) -> None:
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
            frame = pl.DataFrame(self.rows, schemas.schema(self.table), orient="row")
            self.written.append(self.store.write(self.table, frame))
            self.rows, self.characters = [], 0
        return self.written


def _read_files(store: Store, settings: ReadSettings, drop: str, piece: Piece) -> Output:
    documents = _Shards(store, "documents", settings.shard_rows)
    rejects = _Shards(store, "rejects", 64 * settings.shard_rows)
    rows_read = 0
    with closing(sqlite3.connect("")) as seen:  # On disk once it outgrows its cache.
        seen.execute("CREATE TABLE seen (content BLOB PRIMARY KEY, times INT) WITHOUT ROWID")
        for file in piece.files:
            origin = bytes.fromhex(key_of(drop, file.name))
            for row in _checked_rows(file, settings, piece.most):
                rows_read += 1
                if isinstance(row, Reject):
                    rejects.add((drop, file.name, *row))
                else:
                    size = len(row.text) + len(row.metadata)
                    documents.add((_doc_id(origin, row, seen), drop, file.name, *row), size)
                    if piece.most:  # Its bar counts documents, and not bytes.
                        advance(1)
            if not piece.most:
                advance(file.size)
    tables = {"documents": documents.flush(), "rejects": rejects.flush()}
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
    rows, reasons, is_cut = 0, Counter[str](), False
    try:
        for row in read_rows(file.path, settings):
            rows += 1
            if isinstance(row, Reject):
                reasons[row.reason] += 1
            yield row
            if is_cut := most is not None and rows - reasons.total() == most:
                break
        if not file.is_unchanged():
            raise MillError("it changed while it was being read")
    except MillError as error:
        raise MillError(f"{file.name}: {error}") from error
    except OSError as error:
        raise MillError(f"{file.name}: cannot be read: {error.strerror}") from error
    if 2 * reasons.total() > rows and not (is_cut or is_one_document(file.name)):
        raise MillError(
            f"{file.name}: {reasons.total():,} of its {rows:,} rows were rejected, "
            f"most often for this reason: {reasons.most_common(1)[0][0]}"
        )
