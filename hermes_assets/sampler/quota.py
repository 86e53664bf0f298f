"""draw = "quota": every pool gets a number of tokens, and no document passes `max_repeats`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import MillError
from resources.budgets import share_out
from resources.compute.duck import Connection, sql_beside

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

PARTLY_COVERED = """
    SELECT rowid AS row, covered % tokens AS part, tokens FROM draw
    WHERE part > 0 ORDER BY pool, doc_id
"""
DRAWN = """
    CREATE VIEW drawn AS
    SELECT doc_id, pool, c1, c2, c3, tokens,
        covered // tokens + (rowid IN (FROM rounded_up))::INT AS repeats
    FROM draw WHERE repeats > 0
"""


def draw(db: Connection, pools: pl.DataFrame, budget: int, mixture: MixtureSettings) -> Ints:
    """Makes the view `drawn`, and gives each pool's quota."""
    random = np.random.default_rng(mixture.seed)
    circle = pools["eligible_tokens"].to_numpy()
    room = circle * mixture.max_repeats
    quota = quotas(budget, pools["c1"].to_numpy(), pools["share"].to_numpy(), room, random)
    start = random.integers(circle)
    arcs = {"pool": pools["pool"], "circle": circle, "arc_start": start, "arc_end": start + quota}
    db.register("arcs", pl.DataFrame(arcs))
    db.execute(sql_beside(__file__, "quota_draw"), {"seed": str(mixture.seed)})
    partly = db.sql(PARTLY_COVERED).pl()
    whole = round_documents(partly["part"].to_list(), partly["tokens"].to_list(), random)
    db.register("rounded_up", partly.filter(pl.Series(whole, dtype=pl.Boolean)).select("row"))
    db.execute(DRAWN)
    return quota


def quotas(budget: int, c1: Ints, share: Floats, room: Ints, random: np.random.Generator) -> Ints:
    """What a pool has no room for goes to its siblings, then to other L1 buckets by weight.

    The pools come sorted by `c1`.
    """
    room = np.where(share > 0, room, 0)
    if budget > room.sum():
        raise MillError(
            f"A budget of {budget:,} tokens cannot be met: the largest possible is "
            f"{room.sum():,} (tokens = {room.sum()}). Lower tokens, or raise keep_top or "
            "max_repeats."
        )

    def fill(total: int, weights: Floats, caps: Ints) -> Ints:
        return share_out(total, weights, caps, random.uniform(1e-12, 1, len(caps)))

    firsts = np.flatnonzero(np.diff(c1, prepend=-1))
    by_l1 = fill(budget, np.add.reduceat(share, firsts), np.add.reduceat(room, firsts))
    families = zip(by_l1, np.split(share, firsts[1:]), np.split(room, firsts[1:]), strict=True)
    return np.concatenate([fill(*family) for family in families])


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
