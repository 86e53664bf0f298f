"""The usual step of a per-document asset: each shard is made from the same shard upstream."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from io_managers.digests import key_of
from io_managers.records import Node, Output, Recipe, Shard, Version
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.compute.pieces import Compute, Needs, Piece
from resources.steps.asset import Step

Counts = dict[str, int]


class ShardWork(NamedTuple):
    """Makes a shard of `table` by calling `function` on one frame for each table in `reads`."""

    table: Table
    reads: Mapping[str, Sequence[str]]
    function: Callable[..., tuple[pl.DataFrame, Counts]]
    needs: Needs = "core"
    identity: Callable[[Store, Shard], str] = lambda store, shard: shard.checksum
    may_lack: Sequence[Column] = ()
    """Those columns of `reads` that shards of an earlier release lack. They are read as null."""


def shard_step(recipe: Recipe, work: ShardWork, **about: str) -> Step:
    return Step(recipe, partial(map_shards, recipe, work), about=about)


def map_shards(
    recipe: Recipe, work: ShardWork, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store = compute.store
    pieces = [
        Piece(
            key_of(work.table.name, recipe, [work.identity(store, shard) for shard in shards]),
            shards[0].rows,
            partial(_make_shard, store, work, shards),
        )
        for shards in zip(*(store.shards(inputs, table) for table in work.reads), strict=True)
    ]
    return compute.run(str(node), pieces, "docs", work.needs)


def _make_shard(store: Store, work: ShardWork, shards: Sequence[Shard]) -> Output:
    read = partial(store.read, may_lack=work.may_lack)
    frame, counts = work.function(*map(read, shards, work.reads.values()))
    return Output(tables=store.write_all({work.table: frame}), counts=counts)
