"""report: the page, written over the last one so that a browser only has to reload."""

from collections.abc import Sequence
from functools import partial

from io_managers.digests import digest
from io_managers.records import Node, Output, Shard, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.steps.asset import Asset, Previews
from resources.steps.shards import Step

FILE = "report.html"


def _preview(store: Store, version: Version) -> Previews:
    return {"page": str(store.root / FILE), "funnel": store.table(version, "funnel")}


REPORT = Asset(
    "report",
    "diagnostics",
    "corpus",
    "One row per stage from rows read to tokens drawn, and one offline HTML page of the corpus.",
    table="funnel",
    deps=("prefix_buckets", "pool_diagnostics", "bucket_profiles", "sampling_manifest"),
    may_lack=("sampling_manifest",),
    preview=_preview,
    in_place=True,
)


def step(mixtures: Sequence[str], tokenizer: Model) -> Step:
    return Step({"code": 1, "mixtures": mixtures}, partial(_build, mixtures, tokenizer))


def _build(
    mixtures: Sequence[str], tokenizer: Model, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    from corpusmill.report.funnel import funnel
    from corpusmill.report.page import render

    store, (buckets, diagnostics, profiles, *manifests) = compute.store, inputs
    stages = funnel(store, buckets, manifests)
    drawn = {name: None for name in mixtures} | {m.node.partition: m for m in manifests}
    page = render(compute, buckets, diagnostics, profiles, drawn, stages, tokenizer).encode()
    store.put(FILE, page)
    tables = {
        "funnel": [store.write("funnel", stages)],
        "page": [Shard(path=FILE, checksum=digest(page).hex(), rows=0)],
    }
    return Output(tables=tables, notes={"codebook": buckets.notes["codebook"], "file": FILE})
