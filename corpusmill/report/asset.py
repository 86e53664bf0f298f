"""report: the page, written over the last one so that a browser only has to reload."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from io_managers.digests import digest
from io_managers.records import EDITION, Node, Notes, Output, Shard, Version
from io_managers.store import Store
from io_managers.tables import DOCUMENTS, TOKENS, Column, Table
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.steps.asset import Asset, Previews, Step, Sweep
from resources.steps.context import Context

FILE = "report.html"
FUNNEL = Table(
    "funnel",
    Column("mixture", pl.String, "The mixture's name; null for what all mixtures share"),
    Column("stage", pl.String, "A stage on the way from rows read to tokens drawn"),
    DOCUMENTS,
    TOKENS,
    Column("less", pl.Int64, "Documents that this stage set aside"),
)


def _preview(store: Store, version: Version) -> Previews:
    return {"page": str(store.root / FILE), "funnel": store.table(version, "funnel")}


def _step(context: Context, partition: str) -> Step:
    mixtures = context.partitions("mixture")
    return Step({EDITION: 4, "mixtures": mixtures}, partial(_build, mixtures, context.tokenizer))


def _build(
    mixtures: Sequence[str], tokenizer: Model, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    from corpusmill.report.funnel import funnel
    from corpusmill.report.page import render

    store, (buckets, diagnostics, profiles, *manifests) = compute.store, inputs
    stages = FUNNEL.frame(funnel(store, buckets, manifests))
    drawn = {name: None for name in mixtures} | {m.node.partition: m for m in manifests}
    page = render(compute, buckets, diagnostics, profiles, drawn, stages, tokenizer).encode()
    store.put(FILE, page)
    tables = {
        "funnel": [store.write(FUNNEL, stages)],
        "page": [Shard(path=FILE, checksum=digest(page).hex(), rows=0)],
    }
    return Output(tables=tables, notes=Notes(codebook=buckets.notes.codebook))


def _withdrawn_page(context: Context, sweep: Sweep) -> list[Path]:
    return [] if context.store.published(Node(ASSET.name)) else [context.store.root / FILE]


ASSET = Asset(
    "report",
    "diagnostics",
    "corpus",
    "One row per stage from rows read to tokens drawn, and one offline HTML page of the corpus.",
    _step,
    (FUNNEL,),
    deps=("prefix_buckets", "pool_diagnostics", "bucket_profiles", "sampling_manifest"),
    may_lack=("sampling_manifest",),
    views={},
    preview=_preview,
    garbage=_withdrawn_page,
    in_place=True,
)
