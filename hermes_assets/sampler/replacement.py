"""draw = "replacement": independent draws, as in the paper, until the budget is reached."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import MillError
from resources.compute.duck import Connection

DRAWS_AT_A_TIME = 1 << 16
MOST_EPOCHS = 10_000


def draw(
    db: Connection, pools: pl.DataFrame, budget: int, mixture: MixtureSettings
) -> NDArray[np.float64]:
    """Makes the view `drawn`, and gives the tokens that each pool is expected to supply."""
    if budget > (most := MOST_EPOCHS * int(pools["eligible_tokens"].sum())):
        raise MillError(
            f"A budget of {budget:,} tokens would repeat the eligible documents over "
            f"{MOST_EPOCHS:,} times: the largest possible is {most:,}."
        )
    lineup = db.sql("SELECT rowid AS row, tokens FROM eligible ORDER BY pool, doc_id").pl()
    tokens, share = lineup["tokens"].to_numpy(), pools["share"].to_numpy()
    sizes = pools["eligible_documents"].to_numpy()
    firsts, edges = np.cumsum(sizes) - sizes, np.cumsum(share)
    random = np.random.default_rng(mixture.seed)
    repeats, left = np.zeros(len(tokens), np.int32), budget
    while left > 0:
        pool = np.searchsorted(edges, random.random(DRAWS_AT_A_TIME) * edges[-1], side="right")
        picks = firsts[pool] + random.integers(sizes[pool])
        picks = picks[: np.searchsorted(np.cumsum(tokens[picks]), left) + 1]
        np.add.at(repeats, picks, 1)
        left -= int(tokens[picks].sum())
    db.register("picked", lineup.select("row", repeats=repeats).filter(pl.col("repeats") > 0))
    db.execute("CREATE VIEW drawn AS FROM eligible JOIN picked ON row = eligible.rowid")
    supply = share * pools["eligible_tokens"].to_numpy() / sizes
    expected: NDArray[np.float64] = budget * supply / supply.sum()
    return expected
