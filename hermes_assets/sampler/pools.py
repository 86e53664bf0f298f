"""Groups the candidates into pools, and keeps the best of each."""

from fractions import Fraction

import polars as pl

from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import MillError
from io_managers.tables import CODE
from resources.compute.duck import Connection, passes_for, sql_beside
from resources.compute.pieces import Compute

LEAVES = """
    SELECT
        c1, c2, leaf AS c3, count(*) AS documents, sum(tokens)::BIGINT AS tokens,
        count(quality) AS scored, min(quality) AS lowest, max(quality) AS highest
    FROM lumped GROUP BY ALL
"""
CONTENDERS = """
    CREATE TABLE bars (pool UINTEGER, bar DOUBLE);
    CREATE VIEW contenders AS FROM pooled JOIN bars USING (pool) WHERE quality >= bar
"""
BARS = """
    INSERT INTO bars SELECT pool, quantile_disc(quality, $below) FROM pooled
    WHERE pool % $passes::UINTEGER = $pass GROUP BY pool
"""
ELIGIBLE = """
    CREATE TABLE eligible AS SELECT * EXCLUDE (place, keep) FROM ranking(contenders)
    WHERE place <= keep
"""
ALL_ELIGIBLE = "CREATE TABLE eligible AS SELECT doc_id, pool, c1, c2, c3, tokens FROM pooled"
ELIGIBLE_SIZES = """
    SELECT pool, count(*) AS eligible_documents, sum(tokens)::BIGINT AS eligible_tokens
    FROM eligible GROUP BY pool
"""


def assign_pools(
    leaves: pl.DataFrame, level: str, min_pool: int, keep_top: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each leaf's `pool`, and the pools. A pool's code is null below its level."""
    documents = pl.col("documents")
    least2, least3 = (pl.lit(count, pl.Int64) for count in _least_sizes(level, min_pool))
    placed = leaves.with_columns(
        p2=pl.when(documents.sum().over("c1", "c2") >= least2).then("c2"),
        p3=pl.when(documents >= least3, pl.col("c3") >= 0).then("c3"),
    )
    prefix = ["c1", "p2", "p3"]
    share = Fraction(str(keep_top))  # In floats, 0.07 * 100 rounds up to 8.
    keep = (documents.cast(pl.Int128) * share.numerator - 1) // share.denominator + 1
    pools = (
        placed.group_by(prefix)
        .agg(pl.col("documents", "tokens").sum())
        .sort(prefix)
        .with_row_index("pool")
        .with_columns(keep=keep.cast(pl.Int64))
    )
    members = placed.join(pools, on=prefix, nulls_equal=True).select(*CODE, "pool", "keep")
    return members, pools.rename({"p2": "c2", "p3": "c3"})


def _least_sizes(level: str, min_pool: int) -> tuple[int | None, int | None]:
    """The documents that an L12 and an L123 bucket need to be a pool, if they can be one."""
    least = {"L1": (None, None), "L12": (0, None), "L123": (0, 0), "auto": (min_pool, min_pool)}
    return least[level]


def bucket_name(code: tuple[int | None, ...]) -> str:
    return ".".join(str(part) for part in code if part is not None)


def rank(db: Connection, mixture: MixtureSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Makes the view `ranked`, and gives the pools and the leaves."""
    db.execute("SET VARIABLE least_l123 = ?", [_least_sizes(mixture.level, mixture.min_pool)[1]])
    db.execute(sql_beside(__file__, "lumped"))
    leaves = db.sql(LEAVES).pl()
    members, pools = assign_pools(leaves, mixture.level, mixture.min_pool, mixture.keep_top)
    db.register("leaves", members)
    db.execute(sql_beside(__file__, "ranked"))
    return pools, leaves


def select_eligible(db: Connection, mixture: MixtureSettings, compute: Compute) -> pl.DataFrame:
    """Makes the table `eligible`, and gives the pools in the order of their codes.

    A quantile sets each pool's bar, so that only the documents that reach it are sorted.
    """
    pools, leaves = rank(db, mixture)
    if pools.is_empty():
        raise MillError("No document is left to draw: all are set aside.")
    if mixture.keep_top == 1:
        db.execute(ALL_ELIGIBLE)
    else:
        _check_scores(db, leaves)
        db.execute(CONTENDERS)
        below, passes = (
            max(0, 1 - mixture.keep_top - 1e-9),
            passes_for(compute, int(pools["documents"].sum())),
        )
        for number in range(passes):
            db.execute(BARS, {"below": below, "passes": passes, "pass": number})
        db.execute(ELIGIBLE)
    return pools.join(db.sql(ELIGIBLE_SIZES).pl(), on="pool", maintain_order="left")


def _check_scores(db: Connection, leaves: pl.DataFrame) -> None:
    documents, scored = leaves["documents", "scored"].sum().row(0)
    advice = "Check the quality settings, or set keep_top = 1.0."
    if scored < documents:
        (example,) = db.sql("SELECT min(doc_id) FROM candidates WHERE quality IS NULL").fetchall()[
            0
        ]
        raise MillError(
            f"keep_top ranks by quality, and the score is missing for {documents - scored:,} of "
            f"{documents:,} documents, such as {example}. {advice}"
        )
    if leaves["lowest"].min() == leaves["highest"].max() and documents > 1:
        raise MillError(f"keep_top ranks by quality, and the score is constant. {advice}")
