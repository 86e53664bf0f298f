"""Reads the documents' tables side by side. A drop's tables are cut into the same shards."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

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
    batches, firsts = list[list[dict[str, Shard]]](), list[int]()
    first = 0
    for own in side_by_side(store, versions, {"codes", *wanted}):
        if not firsts or first - firsts[-1] >= most:
            batches.append([])
            firsts.append(first)
        batches[-1].append(own)
        first += own["codes"].rows
    with ThreadPoolExecutor(1) as reader:  # It stays one batch ahead.
        reads = (reader.submit(read_beside, store, batch, wanted) for batch in batches)
        for first, (read, _) in zip(firsts, pairwise(chain(reads, [None])), strict=True):
            assert read
            yield first, read.result()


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
