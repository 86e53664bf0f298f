"""quality_model: a head on the embeddings that imitates a classifier. Fitted once, then frozen."""

from functools import partial

import numpy as np
import polars as pl
import safetensors.numpy

from hermes_assets.quality.classifier import find_scorer
from hermes_assets.quality.regression import fit_ridge, rank_correlation
from hermes_assets.quality.settings import QUALITY_SETTINGS
from hermes_assets.quantizer.vectors import to_matrix
from hermes_assets.steps.embeddings import encoder_recipe
from hermes_assets.steps.quality_scores import SCORES
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Notes, Output, Version
from io_managers.tables import MODEL_FILE
from resources.compute.pieces import Compute
from resources.models.frozen import freeze
from resources.steps.asset import Asset, Step
from resources.steps.context import Context
from resources.steps.sample import Teacher, gather

HOLD_OUT_EVERY = 5
LOW_CORRELATION = 0.6


class HeadNotes(Notes):
    rank_correlation: float


def _step(context: Context, partition: str) -> Step:
    """The recipe has no edition: a new release must not ask for a refit."""
    if (settings := context[QUALITY_SETTINGS]).kind != "probe":
        raise SettingsError(
            f'quality_model is for quality.kind = "probe", and the kind is "{settings.kind}".'
        )
    scorer = find_scorer(settings, context.store)
    recipe = {**scorer.recipe, "sample": settings.sample, "encoder": encoder_recipe(context)}
    label = partial(scorer.score, threads=context.compute.threads)
    teacher = Teacher(scorer.model.name, scorer.recipe, SCORES, label, "quality", "classifier")
    return Step(recipe, partial(_fit, teacher, settings.sample), {"model_name": teacher.name})


def _fit(
    teacher: Teacher, size: int, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store, taught = compute.store, teacher.teach(compute, node, inputs, size)
    scores = taught["quality"].to_numpy()
    if scores.min() == scores.max():
        raise MillError(f"{teacher.name} gave every document of the sample the same score.")
    found = gather(store, inputs, "embeddings", "vector", taught["doc_id", "place"])
    vectors = to_matrix(pl.concat(found).sort("place"))

    held = np.arange(len(scores)) % HOLD_OUT_EVERY == 0
    trial = fit_ridge(vectors[~held], scores[~held])
    correlation = rank_correlation(trial.predict(vectors[held]), scores[held])
    teacher.report(node, "rank correlation", correlation, LOW_CORRELATION, int(held.sum()))
    head = fit_ridge(vectors, scores)
    output = freeze(store, node.asset, safetensors.numpy.save(head._asdict()), 1)
    output.counts = {"sample": len(scores), "held_out": int(held.sum())}
    output.notes = HeadNotes(rank_correlation=correlation)
    return output


ASSET = Asset(
    "quality_model",
    "codes",
    "corpus",
    'For quality.kind = "probe", a head on the embeddings that imitates a classifier. Fitted once '
    "on a sample of all drops, then frozen.",
    _step,
    (MODEL_FILE,),
    deps=("embeddings",),
    settings=(QUALITY_SETTINGS,),
    views={},
    frozen=True,
    optional=True,
)
