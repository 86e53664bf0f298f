"""pool_diagnostics: whether the pools are large enough, and whether the codebook still fits."""

import polars as pl

from hermes_assets.quantizer.drift import measure_drift, refit_reasons
from hermes_assets.sampler.competition import measure_competition, verdict
from io_managers import schemas
from io_managers.records import Node, Output, Version
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute
from resources.steps.shards import Step


def step() -> Step:
    return Step({"code": 1}, _build)


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, (buckets,) = compute.store, inputs
    (codebook,) = store.ancestors(inputs, "codebook")
    reads = {table: store.shards(inputs, table) for table in ("codes", "duplicates", "buckets")}
    with open_tables(compute, reads) as db:
        competition = measure_competition(db)
    drift = measure_drift(store, codebook, store.ancestors(inputs, "codes"))
    fit = pl.DataFrame(codebook.notes["levels"], schemas.schema("codebook_statistics"))
    tables = {"competition": competition, "drift": drift, "codebook_statistics": fit}
    return Output(
        tables={name: [store.write(name, frame)] for name, frame in tables.items()},
        notes={
            "codebook": buckets.notes["codebook"],
            "verdict": verdict(store.table(buckets, "level_statistics")),
            "refit_reasons": refit_reasons(codebook, buckets.counts["documents"], drift),
        },
    )
