"""Mends what whole documents do to a quota: a long one can leave it far too full or too empty.

Each *group* of pools is brought to its quota where its documents allow, and then the total to the
budget. A group whose quota is under one document keeps the fair chance that rounding gave it,
unless that one document would distort the whole mixture.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from resources.compute.duck import Connection, sql_beside

Ints = NDArray[np.int64]

GROUP_SLACK, TOTAL_SLACK = 0.02, 0.0002
NEAR_ENOUGH, DISTORTING = 0.3, 0.005  # Of its quota, and of the budget.
SMALL_MOVE = 0.05  # Of its group's quota.
MOVES, ROUNDS = 256, 8
DRAWN = "SELECT pool, sum(tokens::BIGINT * repeats)::BIGINT AS drawn FROM picked GROUP BY pool"
APPLY = """
    CREATE OR REPLACE TABLE changed AS SELECT id::UUID AS id, change FROM changes;
    INSERT INTO picked BY NAME
    SELECT * EXCLUDE (queue), 0 AS repeats FROM available
    WHERE id IN (SELECT id FROM changed ANTI JOIN picked USING (id));
    UPDATE picked SET repeats = repeats + change FROM changed WHERE picked.id = changed.id;
    DELETE FROM picked WHERE repeats = 0;
"""


def land(db: Connection, pools: pl.DataFrame, max_repeats: int, order: Mapping[str, int]) -> None:
    """Changes the table `picked`."""
    quota, group = pl.col("quota"), pl.col("group")
    pools = pools.filter(pl.col("room") > 0)
    small = (SMALL_MOVE * quota.sum().over(group)).cast(pl.Int64)
    budget, any_length = int(pools["quota"].sum()), pl.lit(2**31)
    for by_group, longest in ((True, any_length), (False, small), (False, any_length)):
        together, slack = (group, GROUP_SLACK) if by_group else (pl.lit(0), TOTAL_SLACK)
        off = (
            pools.join(db.sql(DRAWN).pl(), "pool", "left")
            .select("pool", "quota", pl.col("drawn").fill_null(0), group=together, longest=longest)
            .with_columns(pl.col("quota", "drawn").sum().over(group))
            .filter((pl.col("drawn") - quota).abs() > slack * quota, quota > 0)
        )
        if off.is_empty():
            continue
        db.register("off", off)
        limits = {"most": MOVES, "max_repeats": max_repeats}
        moves = db.sql(sql_beside(__file__, "moves"), params={**order, **limits}).pl()
        made = [moves.clear()]
        for own in moves.partition_by("group"):
            wanted, drawn = own["quota"][0], own["drawn"][0]
            steps = (own["change"] * own["tokens"]).to_numpy()
            chosen = closest_moves(steps, drawn, wanted, slack * wanted / 2, not by_group)
            before, after = abs(drawn - wanted), abs(drawn + steps[chosen].sum() - wanted)
            if (
                not by_group
                or after <= NEAR_ENOUGH * wanted
                or before - after > DISTORTING * budget
            ):
                made.append(own.filter(chosen))
        db.register("changes", pl.concat(made).group_by("id").agg(pl.col("change").sum()))
        db.execute(APPLY)


def closest_moves(
    steps: Ints, drawn: int, wanted: int, slack: float, least: int
) -> NDArray[np.bool_]:
    """Which steps to take, so that `drawn` ends near `wanted`, and not under `least`. A step adds a
    document's tokens or takes them away, and the earlier ones are preferred."""
    chosen = -steps > wanted
    for _ in range(ROUNDS):
        open_steps = np.where(chosen, -steps, steps)
        gap = wanted - drawn - int(steps[chosen].sum())
        for place, step in enumerate(open_steps.tolist()):
            if abs(gap) <= slack or (abs(step) < wanted and step / gap > 1):
                break  # To pass it over would favour short documents.
            if 0 < step / gap <= 1:
                chosen[place], open_steps[place], gap = not chosen[place], -step, gap - step
        if abs(gap) <= slack:
            break
        sums = open_steps[:, None] + open_steps
        np.fill_diagonal(sums, open_steps)
        misses = np.where(wanted - gap + sums >= least, abs(gap - sums), np.inf)
        if misses.min() >= abs(gap) and wanted - gap >= least:
            break
        pairs = np.argwhere(misses <= max(slack, misses.min()))
        chosen[np.unique(pairs[pairs.sum(1).argmin()])] ^= True
    total = drawn + steps[chosen].sum()
    is_better: bool = total >= least and (
        drawn < least or abs(total - wanted) < abs(drawn - wanted)
    )
    return chosen & is_better
