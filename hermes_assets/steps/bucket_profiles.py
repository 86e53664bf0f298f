"""bucket_profiles: keywords and typical documents for each L1 and each sizeable L12 bucket.

They come from a sample, so the cost does not grow with the corpus.
"""

import polars as pl

from hermes_assets.quantizer.vectors import to_matrix
from hermes_assets.steps import codebook
from io_managers.records import EDITION, Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, DOCUMENTS, LEVEL, QUALITY, TOKENS, Column, Table
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.texts import copied

SAMPLE, SAMPLE_SHARDS = 100_000, 200
CHARACTERS, OPENING = 1000, 200
SIZEABLE, MOST_L12 = 10, 3000
KEYWORDS, EXAMPLES = 8, 3
COMMON_SHARE = 0.08
PREFIXES = {"L1": ["c1"], "L12": ["c1", "c2"]}


PROFILES = Table(
    "profiles",
    LEVEL,
    C1,
    C2,
    DOCUMENTS,
    TOKENS,
    QUALITY,
    Column("keywords", pl.List(pl.String), "Words that set it apart from its parent"),
    Column("examples", pl.List(pl.String), "The doc_ids nearest to its centre"),
    Column("openings", pl.List(pl.String), "How those documents begin"),
)


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, (buckets,) = compute.store, inputs
    sample = _sample(store, inputs)
    words = sample.select("c1", "c2", word=_distinct_words("text")).explode("word").drop_nulls()
    # A word in so many documents names no topic, unless there are few buckets to share it.
    common = max(COMMON_SHARE, 1.5 / sample["c1"].n_unique()) * len(sample)
    words = words.filter(pl.len().over("word") <= common)
    sizes, parts = store.table(buckets, "buckets"), []
    for level, prefix in PREFIXES.items():
        wanted = sizes.filter(level=level)
        if level == "L12":
            wanted = wanted.filter(pl.col("documents") >= SIZEABLE)
            wanted = wanted.sort("documents", descending=True, maintain_order=True).head(MOST_L12)
        for found in (_keywords(sample, words, prefix), _examples(sample, level, prefix)):
            wanted = wanted.join(found, on=prefix, how="left")
        parts.append(wanted.sort(prefix).select(PROFILES.schema.names()))
    profiles = pl.concat(parts).with_columns(
        pl.col("keywords", "examples", "openings").fill_null([])
    )
    notes = Notes(codebook=buckets.notes.codebook)
    return Output(tables=store.write_all({PROFILES: profiles}), notes=notes)


def _sample(store: Store, inputs: list[Version]) -> pl.DataFrame:
    """Documents with their code, their start, and their distance to each level's centre."""
    book = codebook.load(store, *store.ancestors(inputs, "codebook"))
    tables = (store.shards(inputs, table) for table in ("codes", "embeddings", "refined"))
    triples = [triple for triple in zip(*tables, strict=True) if triple[0].rows]
    triples = sorted(triples, key=lambda triple: triple[0].checksum)[:SAMPLE_SHARDS]
    share = min(1, SAMPLE / sum(codes.rows for codes, _, _ in triples))
    parts = []
    for codes, embeddings, refined in triples:
        rows = store.read(codes).hstack(store.read(embeddings, ["vector"]))
        rows = rows.sort("text_hash").head(max(1, int(share * len(rows))))
        vectors = to_matrix(rows)
        distances = {
            level: book.errors(vectors, rows[prefix].to_numpy())
            for level, prefix in PREFIXES.items()
        }
        rows = rows.drop("vector").with_columns(**distances)
        rows = rows.join(store.read(refined, ["doc_id", "text"]), on="doc_id")
        parts.append(rows.with_columns(copied(rows["text"].str.head(CHARACTERS))))
    return pl.concat(parts).sort("doc_id").unique("text_hash", keep="first", maintain_order=True)


def _distinct_words(column: str) -> pl.Expr:
    return (
        pl.col(column).str.to_lowercase().str.extract_all(r"\b[\p{L}\p{M}]{3,20}\b").list.unique()
    )


def _keywords(sample: pl.DataFrame, words: pl.DataFrame, prefix: list[str]) -> pl.DataFrame:
    """Ranks a word by its term in the divergence of the bucket's words from its parent's, and by
    its rarity."""
    parent = prefix[:-1]
    sizes = sample.group_by(prefix).agg(size=pl.len())
    sizes = sizes.with_columns(
        share=pl.col("size") / pl.col("size").sum().over(parent or pl.lit(0))
    )
    uses = pl.col("uses")
    rarity = ((len(sample) + 1) / uses.sum().over("word")).log()
    expected = uses.sum().over(*parent, "word") * pl.col("share")
    return (
        words.group_by(*prefix, "word")
        .agg(uses=pl.len())
        .join(sizes, on=prefix)
        .with_columns(score=rarity * uses * ((uses + 1) / (expected + 1)).log())
        .filter((uses >= 2) | (pl.col("size") < SIZEABLE))
        .sort("score", "uses", "word", descending=[True, True, False])
        .group_by(prefix)
        .agg(keywords=pl.col("word").head(KEYWORDS))
    )


def opening(text: pl.Expr) -> pl.Expr:
    return text.str.head(CHARACTERS).str.replace_all(r"\s+", " ").str.head(OPENING)


def _examples(sample: pl.DataFrame, level: str, prefix: list[str]) -> pl.DataFrame:
    openings = opening(pl.col("text").head(EXAMPLES))
    return (
        sample.sort(level, "doc_id")
        .group_by(prefix)
        .agg(pl.col("quality").mean(), examples=pl.col("doc_id").head(EXAMPLES), openings=openings)
    )


def _preview(store: Store, version: Version) -> Previews:
    largest = store.table(version, "profiles").sort("documents", descending=True).head(50)
    keywords, example = pl.col("keywords").list.join(", "), pl.col("openings").list.first()
    return {"largest buckets": largest.select("c1", "c2", "documents", keywords, example=example)}


ASSET = Asset(
    "bucket_profiles",
    "diagnostics",
    "corpus",
    "One row per L1 bucket and sizeable L12 bucket: its keywords and most typical documents.",
    lambda *_: Step({EDITION: 1}, _build),
    (PROFILES,),
    deps=("prefix_buckets",),
    preview=_preview,
)
