"""draw = "replacement": independent draws, as in the paper, until the budget is reached."""

import numpy as np
import polars as pl

from resources.compute.duck import Connection

DRAWS_AT_A_TIME = 1 << 16
MOST_EPOCHS = 10_000
LINEUP = """
    CREATE OR REPLACE TABLE lineup AS
    SELECT * EXCLUDE (queue), row_number() OVER (ORDER BY pool, id) - 1 AS row FROM available
"""
PICKED = """
    CREATE OR REPLACE TABLE picked AS SELECT * EXCLUDE (row) FROM lineup JOIN uses USING (row);
    DROP TABLE lineup
"""


def draw(db: Connection, pools: pl.DataFrame, budget: int, random: np.random.Generator) -> None:
    """Makes the table `picked` from the view `available`."""
    db.execute(LINEUP)
    tokens = db.sql("SELECT tokens::BIGINT FROM lineup ORDER BY row").pl().to_series().to_numpy()
    sizes = pools["available_documents"].to_numpy()
    firsts, edges = np.cumsum(sizes) - sizes, np.cumsum(pools["share"].to_numpy() * (sizes > 0))
    repeats, left = np.zeros(len(tokens), np.int32), budget
    while left > 0:
        pool = np.searchsorted(edges, random.random(DRAWS_AT_A_TIME) * edges[-1], side="right")
        picks = firsts[pool] + random.integers(sizes[pool])
        picks = picks[: np.searchsorted(np.cumsum(tokens[picks]), left) + 1]
        np.add.at(repeats, picks, 1)
        left -= int(tokens[picks].sum())
    uses = pl.DataFrame({"repeats": repeats}).with_row_index("row")
    db.register("uses", uses.filter(pl.col("repeats") > 0))
    db.execute(PICKED)
