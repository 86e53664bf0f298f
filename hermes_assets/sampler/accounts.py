"""What came of a draw: the tables of its pools, its make-up and its phrases, and its counts."""

from collections.abc import Sequence

import polars as pl

from hermes_assets.sampler.drawing import Offer, size_of_all
from hermes_assets.sampler.pools import SHORTEST_BAND, Rules, offer
from hermes_assets.sampler.settings import Part
from io_managers.tables import C1, C2, C3, DOCUMENTS, TOKENS, Column, Table
from resources.compute.duck import Connection, sql_beside

PART = Column("part", pl.String, "The part of the mixture; null if it has none")
POOLS = Table(
    "pools",
    C1,
    C2,
    C3,
    DOCUMENTS,
    TOKENS,
    Column("eligible_documents", pl.Int64, "Documents that keep_top leaves"),
    Column("eligible_tokens", pl.Int64, "Tokens that keep_top leaves"),
    Column("target_tokens", pl.Float64, "Its share of the budget, by weight and mass"),
    Column("quota_tokens", pl.Float64, "Its target, after what other pools could not fill"),
    Column("drawn_tokens", pl.Int64, "Tokens drawn from it for training"),
    PART,
    Column("phrase", pl.String, "The phrase of `topics` that its documents lie near"),
    Column("kind", pl.String, "Their kind, where pools are by kind and language"),
    Column("language", pl.String, "Their language"),
    Column("least_tokens", pl.Int64, "Where its band of length begins, if it has one"),
)
MAKEUP = Table(
    "makeup",
    Column("facet", pl.String, "part, drop, language, kind or c1"),
    Column("value", pl.String, "One of that facet's values"),
    Column("corpus_tokens", pl.Int64, "Its tokens among all that are not set aside"),
    Column("documents", pl.Int64, "Its distinct documents in the training split"),
    Column("tokens", pl.Int64, "Its tokens in the training split"),
    Column("validation_tokens", pl.Int64, "Its tokens in the validation split"),
)
PHRASES = Table(
    "phrases",
    PART,
    Column("phrase", pl.String, "A phrase of `topics`"),
    Column("factor", pl.Float64, "What it multiplies the weight by"),
    Column("documents", pl.Int64, "Documents that it matched"),
    Column("buckets", pl.List(pl.Int32), "The L1 buckets that hold most of them"),
    Column("share_before", pl.Float64, "Their share of the budget without `topics`"),
    Column("share_after", pl.Float64, "Their share of the tokens drawn"),
)
MATCHED = """
    SELECT topic, sum(documents)::BIGINT, list(c1 ORDER BY documents DESC, c1)[:3]
    FROM (SELECT topic, c1, count(*) AS documents FROM offered WHERE topic > 0 GROUP BY ALL)
    GROUP BY topic
"""
AFTER = """
    SELECT topic, sum(tokens::BIGINT * repeats)::BIGINT FROM drawn
    WHERE is_train AND part_number = $number GROUP BY topic
"""
CLOSEST = """
    SELECT topic, sum(tokens)::BIGINT FROM (
        SELECT topic, tokens FROM offered ORDER BY score DESC, id
        LIMIT (SELECT count(*) FROM drawn WHERE is_train AND part_number = $number)
    ) GROUP BY topic
"""
SIZES = "SELECT count(*), coalesce(sum(tokens), 0)::BIGINT FROM "


def described(db: Connection, part: Part, rules: Rules, pools: pl.DataFrame) -> pl.DataFrame:
    """The pools with the columns that tell them apart, in words."""
    labels = db.sql("FROM strata").pl().cast({"stratum": pools.schema["stratum"]})
    band, phrases = pl.col("band"), [None, *sorted(rules.settings.topics)]
    least = (band > 0) * SHORTEST_BAND // 2 * 2**band
    return pools.join(
        labels if rules.has_strata else labels.clear(), "stratum", "left", maintain_order="left"
    ).with_columns(
        part=pl.lit(part.name, pl.String),
        phrase=pl.lit(pl.Series(phrases, dtype=pl.String)).gather("topic"),
        least_tokens=least.cast(pl.Int64) if rules.has_bands else pl.lit(None, pl.Int64),
    )


def pools_of(db: Connection, offers: Sequence[Offer]) -> pl.DataFrame:
    return pl.concat(POOLS.frame(described(db, *own)) for own in offers)


def makeup_of(db: Connection, offers: Sequence[Offer]) -> pl.DataFrame:
    parts = [(o.rules.number, o.part.name, o.pools["tokens"].sum()) for o in offers]
    schema = {"part_number": pl.Int32, "part": pl.String, "corpus_tokens": pl.Int64}
    db.register("parts", pl.DataFrame(parts, schema, orient="row"))
    return MAKEUP.frame(db.sql(sql_beside(__file__, "makeup")).pl())


def phrases_of(db: Connection, offers: Sequence[Offer]) -> pl.DataFrame:
    def shares(sizes: Sequence[tuple[int, float]]) -> dict[int, float]:
        return {topic: size / sum(other for _, other in sizes) for topic, size in sizes}

    rows = []
    for part, rules, pools in (own for own in offers if own.part.settings.topics):
        offer(db, rules)
        matched = {row[0]: row[1:] for row in db.sql(MATCHED).fetchall()}
        after = shares(db.execute(AFTER, {"number": rules.number}).fetchall())
        before = shares(
            db.execute(CLOSEST, {"number": rules.number}).fetchall()
            if part.settings.like
            else pools.group_by("topic").agg(pl.col("plain_share").sum()).sort("topic").rows()
        )
        for topic, phrase in enumerate(sorted(part.settings.topics.items()), 1):
            found = matched.get(topic, (0, []))
            rows.append((part.name, *phrase, *found, before.get(topic, 0), after.get(topic, 0)))
    return PHRASES.frame(rows)


def counts_of(db: Connection, offers: Sequence[Offer], rules: Sequence[str]) -> dict[str, int]:
    """`rules` are those of `set_aside` that are on. A document is kept if any part keeps it."""

    def size(rows: str) -> tuple[int, int]:
        ((documents, tokens),) = db.sql(SIZES + rows).fetchall()
        return documents, tokens

    pools = pl.concat(own.pools for own in offers)
    sums = pools.select(pl.col("documents", "tokens", "^eligible_.*$").sum()).row(0)
    selected = candidates = sums[:2]
    eligible, lost = sums[2:], {rule: size(f"roster WHERE set_aside = '{rule}'") for rule in rules}
    if offers[1:] or offers[0].rules.settings.where:
        selected = candidates = size("roster WHERE set_aside IS NULL")
    if all(own.rules.settings.where for own in offers):
        any_part = " OR ".join(f"where_{own.rules.number}" for own in offers)
        selected = size(f"roster WHERE set_aside IS NULL AND ({any_part})")
        lost["unselected"] = candidates[0] - selected[0], candidates[1] - selected[1]
    if offers[1:]:
        eligible = size_of_all(db, offers)
    lost["outranked"] = selected[0] - eligible[0], selected[1] - eligible[1]
    if (validation := size("drawn WHERE NOT is_train"))[0]:
        lost["validation"] = validation
    moved = (pools["target_tokens"] - pools["quota_tokens"]).clip(0).floor().sum()
    return {
        "candidate_tokens": candidates[1],
        "eligible_tokens": eligible[1],
        "drawn_tokens": int(pools["drawn_tokens"].sum()),
        "moved_tokens": int(moved),
        "longest_document": max(pools["longest"]),
        **{f"{rule}_documents": documents for rule, (documents, _) in lost.items()},
        **{f"{rule}_tokens": tokens for rule, (_, tokens) in lost.items()},
    }
