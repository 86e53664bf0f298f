"""Candidate competition: whether a document's rank in its pool still says much about it."""

import polars as pl

from hermes_assets.sampler.pools import assign_pools, least_sizes
from io_managers.tables import LEVELS
from resources.compute.duck import Connection, sql_beside

RANKING_POOL = 1000
"""In the HERMES paper, ranking helped in pools of 2,271 documents and did nothing in 429."""

MOST_ENTRANTS = 2_000_000
LEAVES = """
    SELECT 0 AS lane, c1, c2, c3, count(*) AS documents, 0 AS tokens FROM entrants GROUP BY ALL
"""


def measure_competition(db: Connection) -> pl.DataFrame:
    db.execute(sql_beside(__file__, "entrants"), {"most": MOST_ENTRANTS})
    leaves = db.sql(LEAVES).pl()
    rows: list[pl.DataFrame] = []
    for level in (*LEVELS, "auto"):
        db.register("leaves", assign_pools(leaves, least_sizes(level, RANKING_POOL, True))[0])
        rows.append(db.sql(sql_beside(__file__, "competition"), params={"level": level}).pl())
    return pl.concat(rows)


def verdict(levels: pl.DataFrame) -> str:
    """The finest level that the corpus supports, in plain words."""
    met = dict(levels.select("level", "met_median").iter_rows())
    sizes = ", ".join(f"{size:,} at {level}" for level, size in met.items())
    supported = [level for level, size in met.items() if size >= RANKING_POOL]
    evidence = f"A typical document's pool holds {sizes}; ranking wants {RANKING_POOL:,}."
    if supported:
        return f"{supported[-1]} is the finest level that this corpus supports. {evidence}"
    return f"Stay at level auto, which lets small buckets share a pool. {evidence}"
