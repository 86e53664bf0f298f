"""Each drop's distance from the codebook's sample, and when that calls for a refit."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from hermes_assets.quantizer.book import auto_size
from hermes_assets.quantizer.measures import FitNotes
from io_managers.records import Version
from io_managers.store import Store

MOST_SHIFT = 0.5
MOST_ERROR_RATIO = 1.2
LEAST_AGREEMENT_RATIO = 0.75
LEAST_DOCUMENTS = 30


def measure_drift(
    store: Store,
    fit: FitNotes,
    drops: Sequence[Version],
    agreement: Callable[[Version], float | None],
) -> list[tuple[object, ...]]:
    """The rows of `drift`. `agreement` gives a drop's agreement_ratio."""
    sample = np.array(fit.l1_documents)
    expected, usual_error = sample / sample.sum(), fit.held_out_error
    rows: list[tuple[object, ...]] = []
    for drop in drops:
        if not (documents := drop.rows("codes")):
            continue
        counts, error = np.zeros_like(sample), 0.0
        for shard in drop.tables["codes"]:
            codes = store.read(shard, ["c1", "error"])
            counts += np.bincount(codes["c1"], minlength=len(sample))
            error += float(codes["error"].sum())
        # A small drop differs from the sample by chance alone, so that much is taken off.
        by_chance = np.random.default_rng(0).multinomial(documents, expected, 32)
        shift, chance = (
            abs(c / documents - expected).sum(-1).mean() / 2 for c in (counts, by_chance)
        )
        (raw,) = store.ancestors([drop], "raw_documents")
        in_sample = raw.key in fit.drops
        ratio = error / documents / usual_error if usual_error else None
        measures = (max(0, shift - chance), ratio, agreement(drop))
        rows.append((raw.about["name"], documents, in_sample, *measures))
    return rows


def drifted(drift: pl.DataFrame) -> list[str]:
    """Only new and changed drops count: a refit would do nothing for the others."""
    far = (
        (pl.col("bucket_shift") > MOST_SHIFT)
        | (pl.col("error_ratio") > MOST_ERROR_RATIO)
        | (pl.col("agreement_ratio") < LEAST_AGREEMENT_RATIO)
    )
    found = drift.filter(far, ~pl.col("in_sample"), pl.col("documents") >= LEAST_DOCUMENTS)
    return found["drop_name"].to_list()


def refit_reasons(codebook: Version, documents: int, drift: pl.DataFrame) -> list[str]:
    reasons = []
    if names := drifted(drift):
        reasons.append(f"{len(names)} of {len(drift)} drops lie far from the fitted sample")
    size = auto_size(min(documents, codebook.recipe["sample"]))
    if codebook.recipe["size"] == "auto" and size > codebook.counts["size"]:
        reasons.append(
            f"the corpus has grown enough for {size} codewords, from {codebook.counts['size']}"
        )
    return reasons
