"""Times the whole-corpus assets, run by Dagster, on 50 million made-up codes."""

import argparse
import os
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from audits import EXACT, SIZE, TABLES, made_up_codebook, made_up_drop, publish
from harness import COMMAND, command, in_new_process, run_parts, show, web_pages

from corpusmill import Mill
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.views import open_views
from io_managers.digests import key_of
from io_managers.records import Node, Output
from io_managers.store import Store

DOCUMENTS = int(os.environ.get("DOCUMENTS", 50_000_000))
SHARD_ROWS = 4096
SUMMARY = "SELECT level, count(*), median(documents), sum(tokens) FROM buckets GROUP BY level"
STEERED: dict[str, dict[str, object]] = {
    "where": {"where": "tokens >= 200 AND language = 'en'"},
    "topics": {"topics": {"medicine": 3, "sport": 0.2}},
}
PEER = """
    SELECT count(doc_id) FROM (
        SELECT doc_id FROM read_parquet(?)
        QUALIFY percent_rank() OVER (PARTITION BY c1, c2 ORDER BY quality DESC) < 0.3
    )
"""


def made_up_codes(random: np.random.Generator) -> pl.DataFrame:
    """Each parent favours children of its own, and 2% of the documents are copies."""
    ranks = np.arange(SIZE)
    skews = (1 / (ranks + 60), 1 / (ranks + 5), 1 / (ranks + 2))
    c1, r2, r3 = (random.choice(SIZE, SHARD_ROWS, p=skew / skew.sum()) for skew in skews)
    ids, hashes = (np.frombuffer(random.bytes(16 * SHARD_ROWS), "V16").tolist() for _ in range(2))
    frame = pl.DataFrame(
        {
            **{"c1": c1, "c2": (r2 + 7 * c1) % SIZE, "c3": (r3 + 11 * r2 + c1) % SIZE},
            **{"quality": random.normal(c1 / SIZE), "error": random.random(SHARD_ROWS)},
            **{
                "tokens": random.lognormal(6.3, 0.9, SHARD_ROWS).astype(int) + 2,
                "text_hash": hashes,
            },
        }
    )
    rows = np.arange(SHARD_ROWS)
    return frame[rows - (rows % 50 == 1)].with_columns(doc_id=pl.Series(ids).bin.encode("hex"))


def made_up_labels(random: np.random.Generator, codes: pl.DataFrame) -> pl.DataFrame:
    """Four in five documents are English, and nine in ten prose."""
    languages = pl.Series(["en", *(f"l{number}" for number in range(99))])
    picks = random.zipf(3, SHARD_ROWS).clip(1, 100) - 1
    kinds = random.choice(4, SHARD_ROWS, p=[0.9, 0.07, 0.01, 0.02])
    return codes.select(
        "doc_id",
        language=languages[picks],
        kind=pl.Series(["prose", "code", "maths", "other"])[kinds],
        benchmark=None,
    )


def build(store: Store) -> None:
    """One small drop has every table. Its codes and labels are then replaced."""
    Mill(store.root).configure(settings=EXACT)
    context, random = Mill(store.root).context(), np.random.default_rng(0)
    small = made_up_drop(context, "drop", 2000, made_up_codebook(context, 384))
    codes, labels = [], []
    for _ in range(DOCUMENTS // SHARD_ROWS):
        codes.append(store.write(TABLES["codes"], rows := made_up_codes(random)))
        labels.append(store.write(TABLES["attributes"], made_up_labels(random, rows)))
    refined = store.ancestors([small], "refined_corpus")
    for asset, tables in {"signatures": {}, "attributes": {"attributes": labels}}.items():
        made = publish(context, Node(asset, "drop"), refined, Output(tables=tables))
        key = key_of(made.node, made.recipe, [version.fingerprint for version in refined])
        store.save(made.model_copy(update={"key": key}))
    output = Output(tables={"codes": codes}, notes=small.notes)
    publish(context, small.node, list(map(store.version, small.inputs)), output)


def define(store: Store, mixture: dict[str, object]) -> None:
    for settings in (None, mixture):
        Mill(store.root).configure(settings={"mixtures.default": settings})


def materialize(root: Path, asset: str) -> None:
    def hold(node: Node, _: object) -> str | None:
        return "made up" if ASSETS[node.asset].scope == "drop" else None

    assert any(name.startswith(asset) for name in Mill(root).build([asset], hold))


def fifty_million(options: argparse.Namespace) -> None:
    """Bucket tables, a top-30% mixture and diagnostics, each with Dagster's start-up"""
    store = Store((options.work / f"codes-{DOCUMENTS}").resolve())
    if not store.exists:
        build(store)
    for version in store.all_published():
        if not (ASSETS[version.node.asset].scope == "drop" or ASSETS[version.node.asset].frozen):
            store.withdraw(version.node)
            store.remove_record(f"versions/{version.key}.json")
    files = [str(store.root / s.path) for s in store.published(Node("codes", "drop")).shards]
    peer = in_new_process(lambda: lambda: duckdb.execute(PEER, [files]).fetchall(), runs=1)
    show("a DuckDB window query: the ranking alone", peer)
    define(store, {})
    for asset in ("duplicates", "prefix_buckets", "sampling_manifest", "pool_diagnostics"):
        show(asset, in_new_process(lambda a=asset: partial(materialize, store.root, a), runs=1))
    examples = options.work.resolve() / "examples.jsonl"
    pl.DataFrame({"text": web_pages(options.data)[:100]}).write_ndjson(examples)
    for name, settings in (STEERED | {"like": {"like": examples, "tokens": "1B"}}).items():
        define(store, settings)
        draw = partial(materialize, store.root, "sampling_manifest")
        show(f"sampling_manifest with {name}", in_new_process(lambda d=draw: d, runs=1))
    with open_views(store) as db:
        print(db.sql(SUMMARY))
    show(
        "corpusmill sql, a summary",
        command(COMMAND, "sql", f"--store={store.root}", SUMMARY, runs=3),
    )


if __name__ == "__main__":
    run_parts(__doc__, fifty_million)
