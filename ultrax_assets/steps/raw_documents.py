"""raw_documents: a drop's files as shards of documents, and the ledger of the other rows."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial

import polars as pl

from io_managers.digests import digest, key_of
from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Output, Version, combine
from io_managers.store import Store
from io_managers.tables import DROP_NAME, Column, Table
from resources.compute.pieces import Compute, Piece
from resources.drops.checksums import checksums, known_checksums
from resources.drops.listing import Drop, SourceFile
from resources.drops.readers import (
    is_one_document,
)
from resources.progress import track
from resources.section import Setting
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from ultrax_assets.reading.documents import (
    ACCEPTED,
    PASSED_OVER,
    REJECTS,
    SOURCE_FILE,
    Group,
    ReadSettings,
    read_files,
)
from ultrax_assets.reading.spans import read_large_files

READING_EDITION = 3
TEXT_FILES_A_GROUP = 512

FILES = Table(
    "files",
    DROP_NAME,
    SOURCE_FILE,
    Column("bytes", pl.Int64, "The file's size"),
    Column("checksum", pl.String, "128 bits of its SHA-256, or a remote file's tag (etag:…)"),
)


INPUT = Setting("input", ReadSettings())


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
            partial(read_files, self.store, self.settings, self.drop.name, group),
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
    whole = {p.key: g.files[0] for p, g in zip(pieces, groups, strict=True) if not g.most}
    read_large_files(compute, str(node), reading.settings, drop.name, whole)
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
