"""quality_scores: the number by which `keep_top` ranks the documents of a pool."""

from functools import partial

import numpy as np
import polars as pl

from hermes_assets.quality import builtin, column
from hermes_assets.quality.classifier import Judge, find_judge
from hermes_assets.quality.regression import Linear
from hermes_assets.quality.settings import QualitySettings
from hermes_assets.steps import quality_model
from hermes_assets.steps.embeddings import to_matrix
from io_managers.records import Node, Output, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.frozen import model_id
from resources.steps.shards import Counts, ShardWork, Step, map_shards, shard_step

PROBE_RECIPE = {"code": 1, "probe": 1}


def step(settings: QualitySettings, store: Store, threads: int) -> Step:
    if settings.kind in ("classifier", "probe"):
        judge = find_judge(settings, store)
        about = {"model_name": judge.model.name}
        if settings.kind == "probe":
            return Step(PROBE_RECIPE, _build_with_head, ("quality_model",), about)
        reads = {"refined": ["doc_id", "text", "outcome"]}
        work = ShardWork("scores", reads, partial(_from_judge, judge, threads), needs="gpu")
        return shard_step({"code": 1, **judge.recipe}, work, **about)
    if settings.kind == "column" and settings.column:
        reads = {"documents": ["doc_id", "metadata"]}
        work = ShardWork("scores", reads, partial(column.read_scores, settings.column))
        return shard_step({"code": 1, "column": settings.column}, work)
    work = ShardWork("scores", {"refined": ["doc_id", "text"]}, _from_text)
    return shard_step({"code": 2, "builtin": builtin.weights()}, work)


def _from_text(refined: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    return refined.with_columns(quality=builtin.score(refined["text"].to_list())), {}


def _from_judge(judge: Judge, threads: int, refined: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    return judge.score(refined.filter(pl.col("outcome") != "removed"), threads), {}


def _build_with_head(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    (fitted,) = compute.store.ancestors(inputs, "quality_model")
    head, notes = quality_model.load(compute.store, fitted), {"quality_model": model_id(fitted)}
    reads = {"embeddings": ["doc_id", "vector"]}
    work = ShardWork("scores", reads, partial(_from_head, head), needs="cores")
    output = map_shards({**PROBE_RECIPE, **notes}, work, compute, node, inputs)
    output.notes = notes
    return output


def _from_head(head: Linear, embeddings: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    scores = head.predict(to_matrix(embeddings)) if len(embeddings) else np.empty(0)
    return embeddings.with_columns(quality=scores), {}
