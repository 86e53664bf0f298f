"""Finds what `gc` removes: all that nothing published needs.

Frozen models stay, and so does what an unfinished step has saved.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from corpusmill.engine.graph import ASSETS, FROZEN
from corpusmill.engine.planner import Planner
from hermes_assets.export.provenance import drops_of
from hermes_assets.steps.training_shards import export_folders
from io_managers.errors import MillError
from io_managers.folder import copies
from io_managers.records import Attempt, Node, Output, Shard, Version
from io_managers.store import Store
from resources.drops.listing import partition_key
from resources.steps.asset import Sweep
from resources.steps.context import Context


class Garbage(NamedTuple):
    """`drops` are the partitions of which some document leaves the store."""

    paths: list[Path]
    needed: list[Version]
    drops: set[str]


def find_garbage(context: Context, keep: int | None) -> Garbage:
    store = context.store
    published = store.all_published()
    needed = list(store.lineage(published))
    keys = {version.key for version in needed}
    records = [path for path in store.records("versions/*.json") if Path(path).stem not in keys]
    old = [v for path in records if (v := store.version(Path(path).stem)).node.asset not in FROZEN]
    paths = [
        store.root / copy for version in old for copy in copies(f"versions/{version.key}.json")
    ]

    unfinished = set(_unfinished(context))
    receipts = {path: _shards(store, path) for path in store.root.glob("receipts/*.json")}
    kept = {shard for path in unfinished for shard in receipts.get(path, ())}
    kept -= {shard.path for version in old for shard in version.shards}
    kept |= {shard.path for version in needed for shard in version.shards}
    paths += [path for path, shards in receipts.items() if not shards <= kept]
    paths += [path for path in store.root.glob("checkpoints/*") if path not in unfinished]
    shards = {p.relative_to(store.root).as_posix() for p in store.root.glob("shards/*/*")} - kept
    paths += [store.root / shard for shard in sorted(shards)]
    paths += [*store.root.glob("tmp/_*"), *store.root.glob("damaged/*")]
    paths += [] if keep is None else _old_exports(store, published, keep)

    documents = sorted(shard for shard in shards if Path(shard).parent.name == "documents")
    leaving = partial(_leaving, store, needed, documents)
    sweep = Sweep(needed, lambda: leaving("text"))
    for asset in ASSETS.values():
        paths += asset.garbage(context, sweep) if asset.garbage else ()
    return Garbage(paths, needed, {partition_key(names[0]) for names in leaving("drop_name")})


def _shards(store: Store, receipt: Path) -> set[str]:
    output = store.get(f"receipts/{receipt.name}", Output) or Output()
    return {shard.path for shard in output.shards}


def _unfinished(context: Context) -> Iterator[Path]:
    """The receipts and checkpoints that a further try could go on from."""
    store = context.store
    for node in store.nodes("attempts"):
        if attempt := store.attempt(node):
            for file in store.saved_by(attempt):
                if file.parent.name != "checkpoints" or not _is_abandoned(context, node, attempt):
                    yield file


def _is_abandoned(context: Context, node: Node, attempt: Attempt) -> bool:
    """Whether the settings or the corpus have moved on. If that cannot be told, they have not."""
    with suppress(MillError):
        if node.partition not in context.partitions(ASSETS[node.asset].scope):
            return True
        task = Planner(context).state(node).task
        return task is not None and task.key != attempt.key
    return False


def _old_exports(store: Store, published: Sequence[Version], keep: int) -> Iterator[Path]:
    """The current export counts as the latest. None that holds a forgotten drop is kept."""
    current = {store.root / version.notes.folder for version in published if version.notes.folder}
    drops = {version.about["name"] for version in store.all_published("raw_documents")}
    for mixture in store.root.glob("exports/*"):
        folders = export_folders(store, mixture.name)[::-1]
        worthy = [folder for folder in folders if folder in current or drops_of(folder) <= drops]
        worthy.sort(key=lambda folder: folder not in current)
        yield from (folder for folder in folders if folder not in (*current, *worthy[:keep]))


def _leaving(
    store: Store, needed: Sequence[Version], shards: Sequence[str], column: str
) -> Iterator[pl.Series]:
    """For each of these shards, a column of its documents that no needed version has."""

    @cache
    def staying(drop: str) -> pl.DataFrame:
        own = (version for version in needed if version.about.get("name") == drop)
        ids = [store.read(s, ["doc_id"]) for v in own for s in v.tables.get("documents", [])]
        return pl.concat([pl.DataFrame(schema={"doc_id": pl.String}), *ids])

    for path in shards:
        with suppress(MillError, OSError):  # A damaged file is garbage all the same.
            rows = store.read(
                Shard(path=path, checksum="", rows=0), [*{"doc_id", "drop_name", column}]
            )
            if len(rows := rows.join(staying(rows["drop_name"][0]), on="doc_id", how="anti")):
                yield rows[column]
