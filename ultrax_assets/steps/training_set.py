"""training_set: examples drawn so that each set of calls has its share.

The line model learns from labelled lines and not from calls, so its pages keep their own shares.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from io_managers.errors import MillError
from io_managers.records import Node, Output, Version
from resources.compute.pieces import Compute
from resources.steps.shards import Step
from ultrax_assets.training.settings import TrainingSettings


def step(settings: TrainingSettings) -> Step:
    mixing = {"mix", "max_repeats"} if settings.kind == "transformers" else set()
    recipe = {"code": 1, **settings.model_dump(include={"examples", "seed", *mixing})}
    return Step(recipe, partial(_build, settings), uses=("supervision",))


def quotas(size: int, weights: Mapping[str, float], room: Mapping[str, int]) -> dict[str, int]:
    """Shares `size` out by weight. What a set has no room for goes to the others, by weight."""
    waiting = {name: weight for name, weight in weights.items() if weight}
    given = dict.fromkeys(weights, 0)
    for name in sorted(waiting, key=lambda name: room.get(name, 0) / weights[name]):
        given[name] = min(room.get(name, 0), round(size * weights[name] / sum(waiting.values())))
        size -= given[name]
        del waiting[name]
    return given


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
    tables = {"training_set": [store.write("training_set", chosen)]}
    return Output(tables=tables, counts={"examples": size}, notes={"mix": mix})
