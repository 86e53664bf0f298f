"""Reads the documents' tables side by side. A drop's tables are cut into the same shards."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from io_managers.records import Shard, Version
from io_managers.store import Store

NARROW_ROWS = 1 << 18
WIDE = {"text", "metadata", "vector"}


def aligned(
    store: Store, versions: Sequence[Version], wanted: Mapping[str, Sequence[str]]
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Columns by table, for the rows of `codes` in their order, each batch with its first row's
    number. Wide columns come one shard at a time."""
    wanted = {table: columns for table, columns in wanted.items() if columns} or {"codes": ["c1"]}
    most = 1 if WIDE & {name for names in wanted.values() for name in names} else NARROW_ROWS
    first, waiting = 0, list[dict[str, Shard]]()
    shards = list(side_by_side(store, versions, {"codes", *wanted}))
    size = 0
    for place, own in enumerate(shards, 1):
        waiting.append(own)
        if (size := size + own["codes"].rows) >= most or place == len(shards):
            yield first, read_beside(store, waiting, wanted)
            first, waiting, size = first + size, [], 0


def side_by_side(
    store: Store, versions: Sequence[Version], tables: set[str]
) -> Iterator[dict[str, Shard]]:
    """For each shard of `codes` that has rows, the same shard of each table."""
    drops: dict[str, dict[str, list[Shard]]] = {}
    for version in store.lineage(versions):
        if version.node.partition:
            own = drops.setdefault(version.node.partition, {})
            own |= {table: version.tables[table] for table in tables & version.tables.keys()}
    for coded in store.ancestors(versions, "codes"):
        own = drops[coded.node.partition]
        for number, shard in enumerate(own.get("codes", [])):
            if shard.rows:
                yield {table: own[table][number] for table in tables}


def read_beside(
    store: Store, shards: Sequence[Mapping[str, Shard]], wanted: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    parts = (_read(store, shards, table, columns) for table, columns in wanted.items())
    return pl.DataFrame([column for part in parts for column in part])


def _read(
    store: Store, shards: Sequence[Mapping[str, Shard]], table: str, columns: Sequence[str]
) -> pl.DataFrame:
    """A table from before refinement's end also holds the documents that it removed."""
    own, coded = ([shard[name] for shard in shards] for name in (table, "codes"))
    if sum(shard.rows for shard in own) == sum(shard.rows for shard in coded):
        return store.read_all(own, columns)
    rows = store.read_all(own, list({"doc_id", *columns}))
    left = store.read_all(coded, ["doc_id"])
    return left.join(rows, "doc_id", "left", maintain_order="left").select(columns)
