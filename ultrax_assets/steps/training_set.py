"""training_set: examples drawn so that each set of calls has its share.

The line model learns from labelled lines and not from calls, so its pages keep their own shares.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.budgets import share_out
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from ultrax_assets.steps.supervision import EXAMPLE
from ultrax_assets.training.settings import TRAINING, TrainingSettings

TRAINING_SET = Table("training_set", *EXAMPLE, Column("repeats", pl.Int32, "How often it is used"))


class MixNotes(Notes):
    mix: list[dict[str, str | int | float]]


def _step(context: Context, partition: str) -> Step:
    settings = context[TRAINING]
    mixing = {"mix", "max_repeats"} if settings.kind == "transformers" else set()
    recipe = {EDITION: 2, **settings.model_dump(include={"examples", "seed", *mixing})}
    return Step(recipe, partial(_build, settings))


def quotas(size: int, weights: Mapping[str, float], room: Mapping[str, int]) -> dict[str, int]:
    """What a set has no room for goes to the others, by weight."""
    caps = np.array([room.get(name, 0) if weight else 0 for name, weight in weights.items()])
    given = share_out(size, np.array([*weights.values()], float), caps, np.ones(len(caps)))
    return dict(zip(weights, given.tolist(), strict=True))


def _build(
    settings: TrainingSettings, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store = compute.store
    shards = inputs[0].tables.get("examples", [])
    usable = [store.read(shard).filter(pl.col("left_out").is_null()) for shard in shards]
    pools = pl.concat(usable).partition_by("call_set", as_dict=True) if usable else {}
    available = {name: len(pool) for (name,), pool in pools.items()}
    weights = settings.mix.model_dump() if settings.kind == "transformers" else available
    size = min(settings.examples, sum(count for name, count in available.items() if weights[name]))
    if not size:
        raise MillError(
            "No example is left to train on. There are too few pairs, or all were left out "
            '(corpusmill sql "FROM examples"), or training.mix gives their calls no weight.'
        )
    room = {name: count * settings.max_repeats for name, count in available.items()}
    drawn = quotas(size, weights, room)
    random = np.random.default_rng(settings.seed)
    parts = []
    for (name,), pool in pools.items():
        each, extra = divmod(drawn[name], len(pool))
        parts.append(pool.with_columns(repeats=each + (random.permutation(len(pool)) < extra)))
    chosen = pl.concat(parts).filter(pl.col("repeats") > 0)
    mix = [
        {
            "calls": name,
            "available": available.get(name, 0),
            "drawn": drawn[name],
            "share": drawn[name] / size,
            "wanted": weight / sum(weights.values()),
        }
        for name, weight in weights.items()
    ]
    tables = store.write_all({TRAINING_SET: chosen})
    return Output(tables=tables, counts={"examples": size}, notes=MixNotes(mix=mix))


def _preview(store: Store, version: Version) -> Previews:
    return {"mix": pl.DataFrame(MixNotes.of(version).mix)}


ASSET = Asset(
    "training_set",
    "training",
    "corpus",
    "One row per example drawn, so that each set of calls has its share.",
    _step,
    (TRAINING_SET,),
    deps=("supervision",),
    settings=(TRAINING,),
    preview=_preview,
    optional=True,
)
