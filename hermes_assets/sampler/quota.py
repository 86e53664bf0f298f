"""draw = "quota": every pool gets a number of tokens, and no document passes `max_repeats`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.sampler.landing import land
from resources.budgets import share_out
from resources.compute.duck import Connection, sql_beside

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

PARTLY_COVERED = """
    SELECT id, covered % tokens AS part, tokens FROM draw WHERE part > 0 ORDER BY pool, id
"""
PICKED = """
    CREATE OR REPLACE TABLE picked AS
    SELECT * EXCLUDE (covered),
        (covered // tokens)::INT + (id IN (SELECT id::UUID FROM rounded_up))::INT AS repeats
    FROM draw WHERE repeats > 0;
    DROP TABLE draw
"""


def draw(
    db: Connection, pools: pl.DataFrame, budget: int, max_repeats: int, random: np.random.Generator
) -> Ints:
    """Makes the table `picked` from the view `available`, and gives each pool's quota."""
    circle, room = pools["available_tokens"].to_numpy(), pools["room"].to_numpy()
    quota = quotas(budget, pools["family"].to_numpy(), pools["share"].to_numpy(), room, random)
    start = random.integers(circle.clip(1)) * (~pools["has_queue"]).to_numpy()
    arcs = {"pool": pools["pool"], "circle": circle, "arc_start": start, "arc_end": start + quota}
    db.register("arcs", pl.DataFrame(arcs))
    order = dict(zip("ab", random.integers(1, 2**31 - 1, 2).tolist(), strict=True))
    db.execute(sql_beside(__file__, "quota_draw"), order)
    partly = db.sql(PARTLY_COVERED).pl()
    whole = round_documents(partly["part"].to_list(), partly["tokens"].to_list(), random)
    db.register("rounded_up", partly.filter(pl.Series(whole, dtype=pl.Boolean)).select("id"))
    db.execute(PICKED)
    land(db, pools.with_columns(quota=quota), max_repeats, order)
    return quota


def quotas(
    budget: int, family: Ints, share: Floats, room: Ints, random: np.random.Generator
) -> Ints:
    """What a pool has no room for goes to its family, then to other families by weight."""

    def fill(total: int, weights: Floats, caps: Ints) -> Ints:
        return share_out(total, weights, caps, random.uniform(1e-12, 1, len(caps)))

    order = np.argsort(family, kind="stable")
    share, room, firsts = share[order], room[order], np.unique(family[order], return_index=True)[1]
    totals = fill(budget, np.add.reduceat(share, firsts), np.add.reduceat(room, firsts))
    families = zip(totals, np.split(share, firsts[1:]), np.split(room, firsts[1:]), strict=True)
    return np.concatenate([fill(*family) for family in families])[np.argsort(order)]


def round_documents(parts: list[int], tokens: list[int], random: np.random.Generator) -> list[bool]:
    """Takes each document whole or not at all, with a chance of its part over its tokens.

    This is the pivotal method: two neighbours trade their parts in a fair gamble until one is
    whole or empty. The total never changes, but for the last one left, which is taken whole.
    """
    parts, open_one = parts.copy(), 0
    for other, luck in enumerate(random.random(max(len(parts) - 1, 0)).tolist(), start=1):
        gain = min(tokens[open_one] - parts[open_one], parts[other])
        loss = min(parts[open_one], tokens[other] - parts[other])
        moved = gain if luck * (gain + loss) < loss else -loss
        parts[open_one] += moved
        parts[other] -= moved
        if parts[open_one] in (0, tokens[open_one]):
            open_one = other
    return [part > 0 for part in parts]
