"""Compares two manifests: documents in and out, tokens by bucket and by drop, and the causes."""

from typing import Any

import polars as pl

from corpusmill.audit.causes import causes
from corpusmill.audit.fates import FATES, create_fates, open_corpus
from corpusmill.audit.keywords import bucket_keywords
from corpusmill.audit.versions import find_manifest, label
from io_managers.records import Version
from io_managers.store import Store
from resources.compute.duck import Connection, Relation, open_tables, scan
from resources.steps.context import Context
from resources.steps.set_aside import trained_on
from resources.steps.views import stored_rows

# The documents that the other manifest trains on and this one does not, by what became of them.
ASKED = """
    CREATE TABLE asked AS SELECT doc_id FROM other
    EXCEPT SELECT doc_id FROM manifest WHERE split IS DISTINCT FROM 'validation'
"""
LACKING = """
    SELECT
        CASE
            WHEN outcome IS NULL THEN 'absent'
            WHEN outcome = 'removed' THEN 'removed'
            ELSE coalesce(fate, 'duplicate')
        END AS fate,
        count(*) AS documents,
        sum(other.tokens * other.repeats)::BIGINT AS tokens,
        min(doc_id, 3) AS examples
    FROM other SEMI JOIN asked USING (doc_id)
    LEFT JOIN refined USING (doc_id) LEFT JOIN fates USING (doc_id)
    GROUP BY ALL ORDER BY documents DESC, fate
"""
DRAWN = """
    CREATE TABLE {side} AS
    SELECT doc_id, repeats, m.c1, m.tokens * repeats AS tokens, text_hash, drop_name
    FROM manifest_{side} m JOIN codes_{side} USING (doc_id) JOIN documents_{side} USING (doc_id)
"""
SHARED = """
    SELECT
        count(*) AS documents,
        count(*) FILTER (a.text_hash <> b.text_hash) AS other_text,
        count(*) FILTER (a.repeats <> b.repeats) AS other_repeats
    FROM a JOIN b USING (doc_id)
"""
TOKENS_BY = """
    SELECT {column}, sum(in_a)::BIGINT AS a, sum(in_b)::BIGINT AS b
    FROM (
        SELECT {column}, tokens AS in_a, 0 AS in_b FROM a
        UNION ALL SELECT {column}, 0, tokens FROM b
    )
    GROUP BY ALL ORDER BY abs(sum(in_b) - sum(in_a)) DESC, {column}
"""


def compare(context: Context, first: str, second: str) -> dict[str, Any]:
    """Buckets of two codebooks mean different things, so between those `buckets` is None."""
    store = context.store
    a, b = find_manifest(store, first), find_manifest(store, second)
    with open_tables(context.compute, {}) as db:
        for side, manifest in {"a": a, "b": b}.items():
            training_split(db, context, manifest).create_view(f"manifest_{side}")
            for table in ("codes", "documents"):
                scan(db, store, store.shards([manifest], table)).create_view(f"{table}_{side}")
            db.execute(DRAWN.format(side=side))
        shared = db.sql(SHARED).pl().row(0, named=True)
        drops, buckets = (db.sql(TOKENS_BY.format(column=c)).pl() for c in ("drop_name", "c1"))
    comparable = a.notes.codebook == b.notes.codebook
    change = pl.col("b") / pl.col("b").sum() - pl.col("a") / pl.col("a").sum()
    return {
        "a": _size(a),
        "b": _size(b),
        "causes": causes(store, a, b),
        "shared": shared,
        "out": _lacking(context, b, a),
        "in": _lacking(context, a, b),
        "drops": drops.to_dicts(),
        "buckets": _with_keywords(store, buckets, b).to_dicts() if comparable else None,
        "moved_share": buckets.select(change.clip(0).sum()).item() if comparable else None,
    }


def training_split(db: Connection, context: Context, manifest: Version) -> Relation:
    rows = stored_rows(db, context.store, context.views.tables["manifest"], [manifest])
    return rows.filter("split IS DISTINCT FROM 'validation'")


def _size(manifest: Version) -> dict[str, Any]:
    return {
        "version": label(manifest),
        "documents": trained_on(manifest),
        "tokens": manifest.counts["drawn_tokens"],
    }


def _lacking(context: Context, manifest: Version, other: Version) -> list[dict[str, Any]]:
    with open_corpus(context, manifest) as db:
        training_split(db, context, other).create_view("other")
        db.execute(ASKED)
        create_fates(db, context.store, manifest)
        return [row | {"reason": FATES[row["fate"]]} for row in db.sql(LACKING).pl().to_dicts()]


def _with_keywords(store: Store, buckets: pl.DataFrame, manifest: Version) -> pl.DataFrame:
    keywords = bucket_keywords(store, manifest.notes.codebook).filter(level="L1")
    named = buckets.join(keywords["c1", "keywords"], on="c1", how="left", maintain_order="left")
    return named.with_columns(pl.col("keywords").fill_null([]))
