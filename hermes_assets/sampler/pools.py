"""Groups a part's candidates into pools, and keeps the best of each.

Documents compete only within a *lane*: those near the same phrase and, at level auto, of one kind,
language and band of length. A pool is a lane's share of a bucket.

A part with `like` is one pool, which is drawn from the closest down. There a topic's factor divides
a document's place in the queue.
"""

from fractions import Fraction
from typing import NamedTuple

import polars as pl

from hermes_assets.sampler.settings import DrawSettings
from io_managers.errors import MillError
from io_managers.tables import CODE
from resources.compute.duck import Connection, passes_for, sql_beside
from resources.compute.pieces import Compute

BANDS, SHORTEST_BAND = 8, 128
"""Under 128 tokens, then each doubling up to 8,192 and more."""
BAND = f"least(floor(log2(greatest(2 * tokens // {SHORTEST_BAND}, 1)))::INT, {BANDS - 1})"
SHORTLIST_SCORE = 1_000_000  # Above any closeness.

LEAVES = """
    SELECT
        lane, c1, branch AS c2, leaf AS c3, count(*) AS documents, sum(tokens)::BIGINT AS tokens,
        count(score) AS scored, min(score) AS lowest, max(score) AS highest
    FROM lumped GROUP BY ALL
"""
POOLED = """
    CREATE OR REPLACE VIEW pooled AS FROM lumped
    JOIN (SELECT * RENAME (c2 AS branch, c3 AS leaf) FROM leaves) USING (lane, c1, branch, leaf)
"""
BARS = """
    SELECT pool, quantile_disc(score, $below) AS bars FROM pooled
    WHERE pool % $passes::UINTEGER = $pass GROUP BY pool
"""
ELIGIBLE = """
    CREATE TABLE eligible_{number} AS
    SELECT id, pool, c1, c2, c3, tokens, origin, stratum, topic, 0::DOUBLE AS queue, false AS ties
    FROM pooled WHERE {all}
"""
HURRIED = """
    CREATE OR REPLACE TABLE eligible_{number} AS
    SELECT * REPLACE (ln(1 + row_number() OVER (ORDER BY queue, luck(id)) / {factor}) AS queue)
    FROM eligible_{number}
"""
ELIGIBLE_SIZES = """
    SELECT
        pool, count(*) AS eligible_documents, sum(tokens)::BIGINT AS eligible_tokens,
        max(tokens) AS longest
    FROM eligible_{number} GROUP BY pool
"""


class Rules(NamedTuple):
    """How the pools of the part with this number are formed."""

    number: int
    settings: DrawSettings
    score_favours_length: bool

    @property
    def crosses_buckets(self) -> bool:
        """Whether small L1 buckets share a pool. Those with weights of their own cannot."""
        return self.settings.level == "auto" and self.settings.outer == "natural"

    @property
    def has_strata(self) -> bool:
        return self.settings.level == "auto" and not self.settings.like

    @property
    def has_bands(self) -> bool:
        return self.has_strata and self.score_favours_length and self.settings.keep_top < 1

    @property
    def least_sizes(self) -> tuple[int | None, ...]:
        if self.settings.like:
            return None, None, None
        return least_sizes(self.settings.level, self.settings.min_pool, self.crosses_buckets)

    @property
    def factors(self) -> list[float]:
        """By topic. Topic 0 is near no phrase, and the others are in the alphabet's order."""
        return [1.0, *(factor for _, factor in sorted(self.settings.topics.items()))]

    @property
    def factor(self) -> str:
        """The factor of the column `topic`, in SQL."""
        return f"({self.factors}::DOUBLE[])[topic + 1]"

    @property
    def kept_shares(self) -> list[Fraction]:
        """By topic. One that is to give more has more in reserve."""
        top, has_cap = Fraction(str(self.settings.keep_top)), self.settings.draw == "quota"
        reaches = (max(1, has_cap * factor) for factor in self.factors)
        return [min(Fraction(1), top * Fraction(reach).limit_denominator(100)) for reach in reaches]


def least_sizes(level: str, min_pool: int, crosses_buckets: bool) -> tuple[int | None, ...]:
    """The documents that an L1, L12 and L123 bucket need to be a pool, if they can be one."""
    auto = (min_pool if crosses_buckets else 0, min_pool, min_pool)
    return {"L1": (0, None, None), "L12": (0, 0, None), "L123": (0, 0, 0), "auto": auto}[level]


def assign_pools(
    leaves: pl.DataFrame, least: tuple[int | None, ...]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each leaf's `pool`, and the pools. A pool's code is null below its level."""
    prefix = {
        f"p{depth}": pl.when(
            pl.col("documents").sum().over("lane", *CODE[:depth]) >= pl.lit(size, pl.Int64),
            pl.col(name) >= 0,
        ).then(name)
        for depth, (name, size) in enumerate(zip(CODE, least, strict=True), 1)
    }
    placed, key = leaves.with_columns(**prefix), [*prefix, "lane"]
    sizes = placed.group_by(key).agg(pl.col("documents", "tokens").sum())
    pools = sizes.sort(key).with_row_index("pool")
    members = placed.join(pools, on=key, nulls_equal=True).select("lane", *CODE, "pool")
    return members, pools.rename(dict(zip(prefix, CODE, strict=True)))


def bucket_name(code: tuple[int | None, ...]) -> str:
    return ".".join(str(part) for part in code if part is not None) or "*"


def offer(db: Connection, rules: Rules) -> None:
    """Makes the view `offered`, of the part's candidates with their `lane` and `score`."""
    number, settings = rules.number, rules.settings
    query = sql_beside(__file__, "offered").format(
        where=f"where_{number}" if settings.where else "true",
        topic=(topic := f"topic_{number}" if settings.topics else 0),
        lane_topic=0 if settings.like else topic,
        stratum="stratum" if rules.has_strata else 0,
        band=BAND if rules.has_bands else 0,
        score=f"coalesce({SHORTLIST_SCORE} - turn, closeness_{number})"
        if settings.like
        else "quality",
        shortlist=f"LEFT JOIN (FROM shortlist WHERE part_number = {number}) USING (id)"
        if settings.like
        else "",
    )
    db.execute(query)


def rank(db: Connection, rules: Rules) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Makes the view `pooled`, and gives the pools and the leaves."""
    offer(db, rules)
    db.execute("SET VARIABLE least = ?::BIGINT[]", [list(rules.least_sizes)])
    db.execute(sql_beside(__file__, "lumped"))
    leaves = db.sql(LEAVES).pl()
    members, pools = assign_pools(leaves, rules.least_sizes)
    lane, shares = pl.col("lane"), rules.kept_shares
    pools = pools.with_columns(
        topic=lane // 2**24, stratum=lane // BANDS % 2**21, band=lane % BANDS
    )

    # In floats, 0.07 * 100 would round up to 8.
    above, below = (
        pl.lit(pl.Series(numbers, dtype=pl.Int128)).gather("topic")
        for numbers in zip(*(share.as_integer_ratio() for share in shares), strict=True)
    )
    queues = [bool(rules.settings.like) or share > shares[0] for share in shares]
    pools = pools.with_columns(
        keep=((pl.col("documents") * above + below - 1) // below).cast(pl.Int64),
        has_queue=pl.lit(pl.Series(queues)).gather("topic"),
    )
    db.register("leaves", members)
    db.execute(POOLED)
    return pools, leaves


def select_eligible(db: Connection, rules: Rules, compute: Compute) -> pl.DataFrame:
    """Makes the table `eligible_N`, and gives the pools in the order of their codes.

    A pool's documents with a `queue` above 0 are drawn in that order, after the others.
    """
    pools, leaves = rank(db, rules)
    is_ranked = len(pools) and (rules.settings.keep_top < 1 or rules.settings.like)
    db.execute(ELIGIBLE.format(number=rules.number, all=not is_ranked))
    if is_ranked:
        if not rules.settings.like:
            _check_scores(db, leaves)
        db.register("bars", _bars(db, rules, pools, compute))
        db.execute(sql_beside(__file__, "best").format(number=rules.number))
    if rules.settings.topics:
        db.execute(f"DELETE FROM eligible_{rules.number} WHERE {rules.factor} = 0")
        if rules.settings.like:
            db.execute(HURRIED.format(number=rules.number, factor=rules.factor))
    sizes = db.sql(ELIGIBLE_SIZES.format(number=rules.number)).pl()
    pools = pools.join(sizes, "pool", "left", maintain_order="left")
    return pools.with_columns(pl.col(sizes.columns).fill_null(0))


def _bars(db: Connection, rules: Rules, pools: pl.DataFrame, compute: Compute) -> pl.DataFrame:
    """A quantile sets each pool's bar, which spares a sort. Those under `front` queue by score."""
    below = [max(0, 1 - float(share) - 1e-9) for share in rules.kept_shares]
    passes = passes_for(compute, int(pools["documents"].sum()))
    found = pl.concat(
        db.sql(BARS, params={"below": below, "passes": passes, "pass": number}).pl()
        for number in range(passes)
    )
    bars = pl.col("bars").list
    front = pl.lit(2.0 * SHORTLIST_SCORE) if rules.settings.like else bars.first()
    return pools.join(found, "pool").select(
        "pool", "keep", "has_queue", bar=bars.get(pl.col("topic")), front=front
    )


def _check_scores(db: Connection, leaves: pl.DataFrame) -> None:
    documents, scored = leaves["documents", "scored"].sum().row(0)
    advice = "Check the quality settings, or set keep_top = 1.0."
    if scored < documents:
        ((example,),) = db.sql(
            "SELECT as_doc_id(min(id)) FROM offered WHERE score IS NULL"
        ).fetchall()
        raise MillError(
            f"keep_top ranks by quality, and the score is missing for {documents - scored:,} of "
            f"{documents:,} documents, such as {example}. {advice}"
        )
    if leaves["lowest"].min() == leaves["highest"].max() and documents > 1:
        raise MillError(f"keep_top ranks by quality, and the score is constant. {advice}")
