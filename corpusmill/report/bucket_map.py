"""The buckets of the zoomable map. Each level has an allowance of bytes, which bounds the page."""

import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage

from corpusmill.report.script_json import script_json
from hermes_assets.steps import codebook
from hermes_assets.steps.bucket_profiles import opening
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import CODE, LEVELS
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute

ALLOWANCE = {"L1": 800_000, "L12": 1_900_000, "L123": 1_300_000}
MOST_CHILDREN = {"L1": 1024, "L12": 64, "L123": 32}
MOST_BUCKETS = 20_000
THEMES = 16

# Parents take turns to place a child, and a larger parent has more turns.
WANTED = """
    SELECT *, sum(documents) OVER (PARTITION BY parent) ** 0.5
        / row_number() OVER (PARTITION BY parent ORDER BY documents DESC, id) AS claim
    FROM (
        SELECT *, concat_ws('.', {prefix}) AS id, concat_ws('.', NULL, {parent}) AS parent
        FROM buckets WHERE level = $level
    ) SEMI JOIN parents USING (parent)
    QUALIFY row_number() OVER (PARTITION BY parent ORDER BY documents DESC, id) <= $children
    ORDER BY claim DESC, id LIMIT $most
"""
QUALITY = """
    SELECT {prefix}, printf('%.4g', avg(quality))::DOUBLE AS quality
    FROM codes SEMI JOIN wanted USING ({prefix}) ANTI JOIN duplicates USING (doc_id) GROUP BY ALL
"""
SHOWN = ("id", "documents", "tokens", "quality", "keywords", "examples", "openings")


def bucket_map(compute: Compute, profiles: Version, sample: pl.DataFrame) -> pl.DataFrame:
    """Parents come before their children. A bucket that has no profile may get one example."""
    store = compute.store
    described = store.table(profiles, "profiles")
    tables = {t: store.shards([profiles], t) for t in ("buckets", "codes", "duplicates")}
    levels, parents = [], pl.Series([""])
    with open_tables(compute, tables) as db:
        for depth, level in enumerate(LEVELS, start=1):
            prefix = list(CODE[:depth])
            names = {"prefix": ", ".join(prefix), "parent": ", ".join(prefix[:-1]) or "NULL"}
            limits = {"level": level, "children": MOST_CHILDREN[level], "most": MOST_BUCKETS}
            db.register("parents", parents.to_frame("parent"))
            wanted = db.sql(WANTED.format(**names), params=limits).pl()
            db.register("wanted", wanted)
            quality = db.sql(QUALITY.format(**names)).pl()
            rows = wanted.join(quality, on=prefix, maintain_order="left")
            rows = _describe(rows, described.filter(level=level), sample, prefix)
            levels.append(_within(rows.select(SHOWN), ALLOWANCE[level]))
            parents = levels[-1]["id"]
    return pl.concat(levels)


def themes(store: Store, fitted: Version, buckets: pl.DataFrame) -> dict[str, int]:
    """Groups the L1 buckets whose codewords are alike, if there are too many to take in."""
    names = [name for name in buckets["id"] if name.isdigit()]
    if len(names) <= 2 * THEMES:
        return {}
    codewords = codebook.load(store, fitted).centroids[0][list(map(int, names))]
    groups = fcluster(linkage(codewords, "ward"), THEMES, "maxclust")
    return dict(zip(names, groups.tolist(), strict=True))


def _describe(
    rows: pl.DataFrame, profiles: pl.DataFrame, sample: pl.DataFrame, prefix: list[str]
) -> pl.DataFrame:
    texts = ("keywords", "examples", "openings")
    own = profiles.select(*texts, id=pl.concat_str("c1", "c2", separator=".", ignore_nulls=True))
    sampled = (
        sample.sort("error", "doc_id")
        .unique(prefix, keep="first")
        .select(*prefix, example="doc_id", opening=opening(pl.col("text")))
    )
    rows = rows.join(own, on="id", how="left", maintain_order="left")
    rows = rows.join(sampled, on=prefix, how="left", maintain_order="left")
    has_own = pl.col("examples").list.len() > 0
    return rows.with_columns(
        pl.col("keywords").fill_null([]),
        *(
            pl.when(has_own)
            .then(f"{one}s")
            .otherwise(pl.concat_list(one).list.drop_nulls())
            .alias(f"{one}s")
            for one in ("example", "opening")
        ),
    )


def _within(rows: pl.DataFrame, allowance: int) -> pl.DataFrame:
    sizes = pl.Series(
        [len(script_json(row).encode()) + 1 for row in rows.iter_rows()], dtype=pl.Int64
    )
    return rows.filter(sizes.cum_sum() <= allowance)
