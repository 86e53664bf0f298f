"""quality_model: a head on the embeddings that imitates a classifier. Fitted once, then frozen."""

from functools import partial

import numpy as np
import polars as pl
import safetensors.numpy

from hermes_assets.quality.classifier import Judge, find_judge
from hermes_assets.quality.regression import Linear, fit_ridge, rank_correlation
from hermes_assets.quality.settings import MIN_SAMPLE, QualitySettings
from hermes_assets.steps.embeddings import to_matrix
from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Output, Recipe, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, Job
from resources.models.frozen import freeze, thaw
from resources.progress import log
from resources.steps import sample
from resources.steps.shards import Step

JOB_ROWS = 512  # What a kill can lose of the classifier's work.
HOLD_OUT_EVERY = 5
LOW_CORRELATION = 0.6


def step(settings: QualitySettings, encoder: Recipe, store: Store, threads: int) -> Step:
    """The recipe has no code version: a new release must not ask for a refit."""
    if settings.kind != "probe":
        raise SettingsError(
            f'quality_model is for quality.kind = "probe", and the kind is "{settings.kind}".'
        )
    judge = find_judge(settings, store)
    recipe = {**judge.recipe, "sample": settings.sample, "encoder": encoder}
    fit = partial(_fit, judge, settings.sample, threads)
    return Step(recipe, fit, about={"model_name": judge.model.name})


def load(store: Store, version: Version) -> Linear:
    return Linear(**safetensors.numpy.load(thaw(store, version)))


def _fit(
    judge: Judge, size: int, threads: int, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store, chosen = compute.store, sample.choose(compute, inputs, size)
    if len(chosen) < MIN_SAMPLE:
        raise MillError(
            f"A probe needs {MIN_SAMPLE} distinct documents, and there are {len(chosen)}. "
            'Set quality.kind = "classifier".'
        )

    def gathered(table: str, column: str) -> pl.DataFrame:
        return pl.concat(sample.gather(store, inputs, table, column, chosen)).sort("place")

    jobs = [
        Job(
            key_of(node, judge.recipe, part.rows()),
            len(part),
            partial(_score, store, judge, threads, part),
        )
        for part in gathered("refined", "text").iter_slices(JOB_ROWS)
    ]
    scored = compute.run(str(node), jobs, "docs", needs="gpu")
    scores = pl.concat(map(store.read, scored.shards))["quality"].to_numpy()
    if scores.min() == scores.max():
        raise MillError(f"{judge.model.name} gave every document of the sample the same score.")
    vectors = to_matrix(gathered("embeddings", "vector"))

    held = np.arange(len(scores)) % HOLD_OUT_EVERY == 0
    trial = fit_ridge(vectors[~held], scores[~held])
    correlation = rank_correlation(trial.predict(vectors[held]), scores[held])
    _report(node, judge, correlation, int(held.sum()))
    head = fit_ridge(vectors, scores)
    output = freeze(store, node.asset, safetensors.numpy.save(head._asdict()), 1)
    output.counts = {"sample": len(scores), "held_out": int(held.sum())}
    output.notes = {"rank_correlation": correlation}
    return output


def _score(store: Store, judge: Judge, threads: int, documents: pl.DataFrame) -> Output:
    return Output(tables={"scores": [store.write("scores", judge.score(documents, threads))]})


def _report(node: Node, judge: Judge, correlation: float, held_out: int) -> None:
    finding = (
        f"{node}: rank correlation {correlation:.3f} with {judge.model.name} "
        f"on {held_out:,} held-out documents."
    )
    if correlation < LOW_CORRELATION:
        advice = 'Raise quality.sample and refit, or set quality.kind = "classifier".'
        log.warning("%s That is low. %s", finding, advice)
    else:
        log.info("%s", finding)
