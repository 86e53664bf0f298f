"""Times the audits, start-up included, and weighs the report, on a store of made-up documents.

python benchmarks/audits.py FOLDER [--documents 1000000]

The store is built in FOLDER once. Everything up to the codes is made up and written straight in,
which spares hours of models. The product's own steps build the rest.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from corpusmill import Mill
from corpusmill.engine.graph import ASSETS, step_of
from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.measures import FitNotes
from io_managers.digests import digest, key_of
from io_managers.records import Node, Output, Version, combine
from io_managers.store import Store
from resources.models.frozen import freeze, model_id
from resources.steps.context import Context

DROPS, SHARD_ROWS, WORDS = 10, 4096, 300
SIZE = 256
MIXTURES = {"mixtures.all.keep_top": 1.0, "mixtures.all.tokens": "100%"}
EXACT = {"set_aside.near_duplicates": False}
TABLES = {table.name: table for asset in ASSETS.values() for table in asset.tables}
COMMAND = str(Path(sys.executable).with_name("corpusmill"))

random = np.random.default_rng(0)
VOCABULARY = pl.Series(
    ["".join(random.choice(list("aeioubcdfghlmnprst"), 3 + n % 6)) for n in range(30_000)]
)


def made_up_shard(drop: str, first: int, rows: int, width: int) -> dict[str, pl.DataFrame]:
    """Pages of 2 kB under a menu line, in skewed buckets that each favour words of their own."""
    skew = 1 / np.arange(10, SIZE + 10)
    c1, c2, c3 = random.choice(SIZE, (3, rows), p=skew / skew.sum())
    words = (random.zipf(1.3, (rows, WORDS)) + 100 * c1[:, None]) % len(VOCABULARY)
    texts = VOCABULARY.gather(words.ravel()).reshape((rows, WORDS)).arr.join(" ")
    numbers = range(first, first + rows)
    refined = pl.DataFrame(
        {
            "doc_id": [key_of(drop, number) for number in numbers],
            "source_id": [f"https://example.org/{drop}/page/{number}" for number in numbers],
            "source_row": [number + 1 for number in numbers],
            "text": texts,
            "text_hash": [digest(text.encode()) for text in texts],
            "tokens": random.integers(WORDS, 2 * WORDS, rows),
            "vector": random.normal(size=(rows, width)),
            **{"c1": c1, "c2": c2, "c3": c3, "error": random.random(rows)},
            "quality": random.normal(c1 / SIZE),
        }
    ).with_columns(
        **{"drop_name": pl.lit(drop), "source_file": pl.lit("a.jsonl"), "metadata": pl.lit("{}")},
        **{"program": pl.lit("remove_lines(1, 1)"), "refiner": pl.lit("made up")},
        **{"outcome": pl.lit("edited"), "outputs": [], "refused": [], "skipped": []},
    )
    raw = refined.with_columns(text="Home | About\n" + pl.col("text"))
    tables = ("programs", "refined", "embeddings", "scores", "codes")
    return {"documents": raw, **dict.fromkeys(tables, refined)}


def publish(
    context: Context, node: Node, inputs: Sequence[Version], output: Output | None = None
) -> Version:
    """Without an output, the node's own step makes one."""
    if node.asset == "raw_documents":
        recipe, about = {"input": {}}, {"name": node.partition}
    else:
        recipe, about = (step := step_of(context, node)).recipe, step.about
    start = time.process_time()
    built = output or step.build(context.compute, node, list(inputs))
    if not output:
        print(f"{node}: {time.process_time() - start:.1f} s of CPU", file=sys.stderr)
    keys = [version.key for version in inputs]
    version = Version(
        **dict(built), node=node, key=key_of(node), recipe=recipe, about=about, inputs=keys
    )
    context.store.save(version)
    context.store.publish(version, "none")
    return version


def made_up_drop(context: Context, drop: str, documents: int, codebook: Version) -> Version:
    store, parts = context.store, []
    for first in range(0, documents, SHARD_ROWS):
        frames = made_up_shard(
            drop, first, rows := min(SHARD_ROWS, documents - first), codebook.counts["width"]
        )
        counts = {"edited": rows, "tokens": frames["refined"]["tokens"].sum()}
        for side, table in {"raw": "documents", "refined": "refined"}.items():
            counts[f"{side}_characters"] = frames[table]["text"].str.len_chars().sum()
        tables = {table: [store.write(TABLES[table], frame)] for table, frame in frames.items()}
        parts.append(Output(tables=tables, counts=counts))
    whole = combine(parts)
    files = pl.DataFrame({"drop_name": drop, "source_file": "a.jsonl", "bytes": 0, "checksum": ""})
    raw = Output(
        tables={
            "documents": whole.tables["documents"],
            "files": [store.write(TABLES["files"], files)],
        },
        counts={"rows_read": documents},
    )
    last = publish(context, Node("raw_documents", drop), [], raw)
    for asset, table, more in [
        ("op_programs", "programs", {}),
        ("refined_corpus", "refined", {"counts": whole.counts}),
        ("embeddings", "embeddings", {}),
        ("quality_scores", "scores", {}),
        ("codes", "codes", {"notes": {"codebook": model_id(codebook)}}),
    ]:
        inputs = [last, codebook] if asset == "codes" else [last]
        output = Output(tables={table: whole.tables[table]}, **more)
        last = publish(context, Node(asset, drop), inputs, output)
    return last


def made_up_codebook(context: Context, width: int = 8) -> Version:
    tensors = np.eye(width), np.zeros(width), random.normal(0, width**-0.5, (3, SIZE, width))
    book = Codebook(*(tensor.astype(np.float32) for tensor in tensors))
    fitted = freeze(context.store, "codebook", book.to_bytes(), 3 * SIZE)
    fitted.counts = {"size": SIZE, "stages": 3, "sample": 0, "width": width}
    fitted.notes = FitNotes(l1_documents=[1] * SIZE)
    return publish(context, Node("codebook"), [], fitted)


def build(store: Store, documents: int) -> None:
    Mill(store.root).configure(settings=MIXTURES | EXACT)
    context = Mill(store.root).context()
    codebook = made_up_codebook(context)
    drops = [made_up_drop(context, f"drop-{n}", documents // DROPS, codebook) for n in range(DROPS)]
    buckets = publish(
        context, Node("prefix_buckets"), [publish(context, Node("duplicates"), drops)]
    )
    refined = store.ancestors(drops, "refined_corpus")
    labels = [publish(context, Node("attributes", v.node.partition), [v]) for v in refined]
    read = [
        publish(context, Node(name), [buckets]) for name in ("pool_diagnostics", "bucket_profiles")
    ]
    for mixture in context.settings.mixtures:
        read.append(publish(context, Node("sampling_manifest", mixture), [buckets, *labels]))
        publish(context, Node("training_shards", mixture), read[-1:])
    publish(context, Node("report"), [buckets, *read])


def seconds(store: Store, arguments: Sequence[str]) -> tuple[float, float]:
    """Wall-clock and CPU time of one command in a new process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([COMMAND, *arguments, "--store", store.root], check=True, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    store = Store(options.folder.resolve())
    if not store.published(Node("report")):
        build(store, options.documents)
    last_token = store.published(Node("sampling_manifest", "all")).counts["drawn_tokens"] - 1
    commands = {
        "explain DOC_ID": ["explain", key_of("drop-9", 7)],
        "explain SOURCE_ID": ["explain", "https://example.org/drop-5/page/70"],
        "explain --token, the last": ["explain", "--mixture", "all", "--token", str(last_token)],
        "diff": ["diff", "default", "all"],
    }
    print(f"{store.published(Node('prefix_buckets')).counts['documents']:,} documents")
    for name, arguments in commands.items():
        times = [seconds(store, arguments) for _ in range(options.runs)]
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU")
    print(f"report: {(store.root / 'report.html').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
