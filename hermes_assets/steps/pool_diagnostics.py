"""pool_diagnostics: whether the pools are large enough, and whether the codebook still fits."""

import numpy as np
import polars as pl

from hermes_assets.quantizer.drift import drifted, measure_drift, refit_reasons
from hermes_assets.quantizer.measures import FitNotes
from hermes_assets.sampler.competition import measure_competition, verdict
from hermes_assets.steps.embeddings import EmbeddingNotes
from hermes_assets.steps.prefix_buckets import MET_MEDIAN
from io_managers.records import EDITION, Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import DOCUMENTS, DROP_NAME, LEVEL, Column, Table
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Finding, Previews, Step
from resources.steps.previews import plot, ranked

COMPETITION = Table(
    "competition",
    LEVEL,
    MET_MEDIAN,
    Column("kept_share", pl.Float64, "Share of documents that each pool's best 30% really is"),
    Column("quality_gain", pl.Float64, "The picks' mean quality over all documents' mean"),
    Column("gain_share", pl.Float64, "That gain, as a share of the global best 30%'s"),
    Column("global_overlap", pl.Float64, "Share of the picks that are in the global best 30%"),
    Column("changed_share", pl.Float64, "Share of a random half's picks that the pool rejects"),
)
CODEBOOK_STATISTICS = Table(
    "codebook_statistics",
    LEVEL,
    Column("cosine", pl.Float64, "Mean cosine of held-out embeddings to their bucket's mean"),
    Column("residual", pl.Float64, "Their reconstruction error, as a share of their variance"),
    Column("neighbours", pl.Float64, "How many of their 10 nearest neighbours share the bucket"),
)
DRIFT = Table(
    "drift",
    DROP_NAME,
    DOCUMENTS,
    Column("in_sample", pl.Boolean, "Whether the codebook was fitted with this drop"),
    Column("bucket_shift", pl.Float64, "Share to move to match the sample, beyond chance"),
    Column("error_ratio", pl.Float64, "Reconstruction error over that of held-out documents"),
    Column("agreement_ratio", pl.Float64, "A student's agreement, over the held-out one"),
)


class Diagnosis(Notes):
    verdict: str
    refit_reasons: list[str]


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, (buckets,) = compute.store, inputs
    (codebook,) = store.ancestors(inputs, "codebook")
    reads = {table: store.shards(inputs, table) for table in ("codes", "duplicates", "buckets")}
    with open_tables(compute, reads) as db:
        competition = measure_competition(db)
    fit = FitNotes.of(codebook)

    def agreement(drop: Version) -> float | None:
        return EmbeddingNotes.of(*store.ancestors([drop], "embeddings")).agreement_ratio

    drift = DRIFT.frame(measure_drift(store, fit, store.ancestors(inputs, "codes"), agreement))
    levels = CODEBOOK_STATISTICS.frame(fit.levels)
    tables = {COMPETITION: competition, DRIFT: drift, CODEBOOK_STATISTICS: levels}
    notes = Diagnosis(
        codebook=buckets.notes.codebook,
        verdict=verdict(store.table(buckets, "level_statistics")),
        refit_reasons=refit_reasons(codebook, buckets.counts["documents"], drift),
    )
    return Output(tables=store.write_all(tables), notes=notes)


def _preview(store: Store, version: Version) -> Previews:
    competition, drift = (store.table(version, table) for table in ("competition", "drift"))
    shares = ("kept_share", "gain_share", "global_overlap", "changed_share")
    by_level = {s: (competition["level"].to_list(), competition[s].to_numpy()) for s in shares}
    by_drop = {
        s: ranked(drift[s].fill_null(np.nan).to_list()) for s in ("bucket_shift", "error_ratio")
    }
    return {
        "verdict": Diagnosis.of(version).verdict,
        "pool sizes": store.table(version, "level_statistics"),
        "competition": competition,
        "competition by level": plot(by_level, "level", "share"),
        "codebook on held-out vectors": store.table(version, "codebook_statistics"),
        "drift": drift.tail(50),
        "drift by drop": plot(by_drop, "drops, by name", "distance from the codebook's sample"),
    }


def codebook_still_fits(store: Store, diagnostics: Version) -> Finding:
    """No drop lies far from the codebook's sample, and the corpus has not outgrown its size."""
    if reasons := Diagnosis.of(diagnostics).refit_reasons:
        message = f"Consider `corpusmill refit`: {', and '.join(reasons)}."
        return Finding(False, message, drifted(store.table(diagnostics, "drift")))
    return Finding(True, "The codebook still fits the corpus.")


ASSET = Asset(
    "pool_diagnostics",
    "diagnostics",
    "corpus",
    "One row per level: what ranking inside its pools achieves. Also each drop's drift.",
    lambda *_: Step({EDITION: 2}, _build),
    (COMPETITION, CODEBOOK_STATISTICS, DRIFT),
    deps=("prefix_buckets",),
    preview=_preview,
    checks=(codebook_still_fits,),
)
