"""quality_scores: the number by which `keep_top` ranks the documents of a pool."""

from functools import partial

import numpy as np
import polars as pl
import safetensors.numpy

from hermes_assets.quality import builtin, column
from hermes_assets.quality.classifier import Scorer, find_scorer
from hermes_assets.quality.regression import Linear
from hermes_assets.quality.settings import QUALITY_SETTINGS
from hermes_assets.quantizer.vectors import to_matrix
from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, QUALITY, Table
from resources.compute.pieces import Compute
from resources.models.frozen import model_id, thaw
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.shards import Counts, ShardWork, map_shards, shard_step

SCORES = Table("scores", DOC_ID, QUALITY)
PROBE_RECIPE = {EDITION: 1, "probe": 1}


def _step(context: Context, partition: str) -> Step:
    settings, store, threads = context[QUALITY_SETTINGS], context.store, context.compute.threads
    if settings.kind in ("classifier", "probe"):
        scorer = find_scorer(settings, store)
        about = {"model_name": scorer.model.name}
        if settings.kind == "probe":
            return Step(PROBE_RECIPE, _build_with_head, about)
        reads = {"refined": ["doc_id", "text", "outcome"]}
        work = ShardWork(SCORES, reads, partial(_from_scorer, scorer, threads), needs="gpu")
        return shard_step({EDITION: 1, **scorer.recipe}, work, **about)
    if settings.kind == "column" and settings.column:
        reads = {"documents": ["doc_id", "metadata"]}
        work = ShardWork(SCORES, reads, partial(column.read_scores, settings.column))
        return shard_step({EDITION: 1, "column": settings.column}, work)
    work = ShardWork(SCORES, {"refined": ["doc_id", "text"]}, _from_text)
    return shard_step({EDITION: 3, "builtin": builtin.weights()}, work)


def _from_text(refined: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    return refined.with_columns(quality=builtin.score(refined["text"].to_list())), {}


def _from_scorer(
    scorer: Scorer, threads: int, refined: pl.DataFrame
) -> tuple[pl.DataFrame, Counts]:
    return scorer.score(refined.filter(pl.col("outcome") != "removed"), threads), {}


def _build_with_head(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    (fitted,) = compute.store.ancestors(inputs, "quality_model")
    head = Linear(**safetensors.numpy.load(thaw(compute.store, fitted)))
    reads = {"embeddings": ["doc_id", "vector"]}
    work = ShardWork(SCORES, reads, partial(_from_head, head), needs="cores")
    recipe = PROBE_RECIPE | {"quality_model": model_id(fitted)}
    return map_shards(recipe, work, compute, node, inputs)


def _from_head(head: Linear, embeddings: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    scores = head.predict(to_matrix(embeddings)) if len(embeddings) else np.empty(0)
    return embeddings.with_columns(quality=scores), {}


def _preview(store: Store, version: Version) -> Previews:
    shards = version.tables.get("scores", [])[:16]
    scores = [store.read(shard)["quality"] for shard in shards]
    return {"scores": pl.concat(scores).describe()} if scores else {}


ASSET = Asset(
    "quality_scores",
    "codes",
    "drop",
    "One row per document: the score that ranks it in its pool.",
    _step,
    (SCORES,),
    deps=("embeddings", "quality_model"),
    only_if={"quality_model": lambda context, _: context[QUALITY_SETTINGS].kind == "probe"},
    settings=(QUALITY_SETTINGS,),
    views={},
    preview=_preview,
)
