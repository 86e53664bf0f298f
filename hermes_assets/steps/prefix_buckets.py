"""prefix_buckets: the size of every bucket at L1, L12 and L123."""

import numpy as np
import polars as pl

from io_managers.records import EDITION, Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, DOCUMENTS, LEVEL, LEVELS, TOKENS, Column, Table
from resources.compute.duck import open_tables, scan, sql_beside, write_query
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.steps.previews import plot

POINTS = 200
COPIES = """
    CREATE TABLE copies AS SELECT c1, c2, c3, tokens FROM codes SEMI JOIN duplicates USING (doc_id)
"""

MET_MEDIAN = Column("met_median", pl.Int64, "Median pool size as a document meets it")
BUCKETS = Table("buckets", LEVEL, C1, C2, C3, DOCUMENTS, TOKENS)
LEVEL_STATISTICS = Table(
    "level_statistics",
    LEVEL,
    Column("buckets", pl.Int64, "Occupied buckets"),
    Column("entropy", pl.Float64, "H of the documents over the buckets, in nats"),
    Column("effective_count", pl.Float64, "exp(H)"),
    Column("gini", pl.Float64, "0 for buckets of equal size"),
    Column("half_mass_buckets", pl.Int64, "The fewest buckets that hold half the documents"),
    Column("p10", pl.Int64, "Pool size at the 10th percentile of buckets"),
    Column("median", pl.Int64, "Median pool size over buckets"),
    Column("p90", pl.Int64, "Pool size at the 90th percentile of buckets"),
    Column("met_p10", pl.Int64, "Pool size at the 10th percentile of documents"),
    MET_MEDIAN,
    Column("met_p90", pl.Int64, "Pool size at the 90th percentile of documents"),
    Column("under_30", pl.Float64, "Share of buckets with fewer than 30 documents"),
    Column("dominated", pl.Float64, "Share of parents with one child above 90%"),
)


class Coverage(Notes):
    """`drops` are the partitions whose documents it was made from."""

    drops: list[str]


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, (duplicates,), tables = compute.store, inputs, {}
    with open_tables(compute, {t: store.shards(inputs, t) for t in ("codes", "duplicates")}) as db:
        db.execute(COPIES)
        for table, rows in {
            BUCKETS: sql_beside(__file__, "buckets"),
            LEVEL_STATISTICS: sql_beside(__file__, "level_statistics"),
        }.items():
            tables[table.name] = [write_query(db, store, table, rows)]
            scan(db, store, tables[table.name]).create_view(table.name)
        documents, tokens = db.sql(
            "SELECT sum(documents), sum(tokens) FROM buckets WHERE level = 'L1'"
        ).fetchall()[0]
        copied = db.sql("SELECT coalesce(sum(tokens), 0) FROM copies").fetchall()[0][0]
    counts = {
        "documents": documents,
        "tokens": tokens,
        "duplicates": duplicates.rows("duplicates"),
        "duplicate_tokens": copied,
    }
    drops = [version.node.partition for version in store.ancestors(inputs, "codes")]
    notes = Coverage(codebook=duplicates.notes.codebook, drops=drops)
    return Output(tables=tables, counts=counts, notes=notes)


def _preview(store: Store, version: Version) -> Previews:
    buckets = store.read(version.tables["buckets"][0], ["level", "documents"])
    share = np.linspace(0, 100, POINTS)
    series = {
        level: (share, np.percentile(buckets.filter(level=level)["documents"], 100 - share))
        for level in LEVELS
    }
    return {
        "pool sizes": store.table(version, "level_statistics"),
        "bucket sizes": plot(series, "% of buckets, largest first", "documents", "log"),
    }


ASSET = Asset(
    "prefix_buckets",
    "mixtures",
    "corpus",
    "One row per occupied bucket at L1, L12 and L123, with duplicates counted once.",
    lambda *_: Step({EDITION: 3}, _build),
    (BUCKETS, LEVEL_STATISTICS),
    deps=("duplicates",),
    preview=_preview,
)
