"""A step says how one asset is built. Most build each shard from the same shard upstream."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from io_managers.digests import key_of
from io_managers.records import Node, Output, Recipe, Shard, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, Job, Needs

Counts = dict[str, int]


class Step(NamedTuple):
    """`uses` names the optional assets that it reads under these settings.

    `about` is for people, such as a model's name beside the recipe's revision. No key holds it.
    """

    recipe: Recipe
    build: Callable[[Compute, Node, list[Version]], Output]
    uses: tuple[str, ...] = ()
    about: Mapping[str, str] = {}


class ShardWork(NamedTuple):
    """Makes a shard of `table` by calling `function` on one frame for each table in `reads`."""

    table: str
    reads: Mapping[str, Sequence[str]]
    function: Callable[..., tuple[pl.DataFrame, Counts]]
    needs: Needs = "core"
    identity: Callable[[Store, Shard], str] = lambda store, shard: shard.checksum


def shard_step(recipe: Recipe, work: ShardWork, **about: str) -> Step:
    return Step(recipe, partial(map_shards, recipe, work), about=about)


def map_shards(
    recipe: Recipe, work: ShardWork, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store = compute.store
    jobs = [
        Job(
            key_of(work.table, recipe, [work.identity(store, shard) for shard in shards]),
            shards[0].rows,
            partial(_make_shard, store, work, shards),
        )
        for shards in zip(*(store.shards(inputs, table) for table in work.reads), strict=True)
    ]
    return compute.run(str(node), jobs, "docs", work.needs)


def _make_shard(store: Store, work: ShardWork, shards: Sequence[Shard]) -> Output:
    frame, counts = work.function(*map(store.read, shards, work.reads.values()))
    return Output(tables={work.table: [store.write(work.table, frame)]}, counts=counts)
