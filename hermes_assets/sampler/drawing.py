"""Draws a mixture into the table `drawn`: its validation split first, and each part in its turn.

The validation split reads neither the budget nor the seed.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from hermes_assets.sampler import quota, replacement
from hermes_assets.sampler.pools import Rules
from hermes_assets.sampler.settings import MixtureSettings, Part, in_tokens
from io_managers.errors import MillError
from resources.compute.duck import Connection

ROUNDING = 0.001  # What earlier parts may have taken beyond their share of a percentage.
DRAWN = """
    CREATE TABLE drawn (
        id UUID, pool UINTEGER, c1 INT, c2 INT, c3 INT, tokens INT, origin INT, stratum UINTEGER,
        topic TINYINT, repeats INT, part_number UTINYINT, is_train BOOLEAN
    )
"""
AVAILABLE = """
    CREATE OR REPLACE VIEW available AS
    SELECT * EXCLUDE (ties) REPLACE ({queue} AS queue)
    FROM eligible_{number} ANTI JOIN drawn USING (id)
"""
SPREAD = "if(queue > 0 AND luck(id) % 8 > 0, queue + 1e10, queue)"
"""The validation split takes every eighth of a queue, and so leaves most of its front."""
AVAILABLE_SIZES = """
    SELECT pool, count(*) AS available_documents, sum(tokens)::BIGINT AS available_tokens
    FROM available GROUP BY pool
"""
PICKED = (
    "SELECT pool, sum(tokens::BIGINT * repeats)::BIGINT AS drawn_tokens FROM picked GROUP BY pool"
)


class Offer(NamedTuple):
    """A part with its pools, whose eligible documents are in the table `eligible_N`."""

    part: Part
    rules: Rules
    pools: pl.DataFrame

    @property
    def title(self) -> str:
        return f"The part {self.part.name}" if self.part.name else "The mixture"


def draw(
    db: Connection, mixture: MixtureSettings, offers: Sequence[Offer]
) -> tuple[int, list[Offer]]:
    """Gives the budget, and the pools with their account of the training split."""
    db.execute(DRAWN)
    if mixture.validation:
        _draw_split(db, offers, mixture.validation, is_train=False)
    return _draw_split(db, offers, mixture.tokens, is_train=True)


def _draw_split(
    db: Connection, offers: Sequence[Offer], amount: str, is_train: bool
) -> tuple[int, list[Offer]]:
    """A percentage is of the most that the parts can give in their shares, without repeats."""
    most = 0
    if amount.endswith("%"):
        sizes = (int(_available(db, offer, is_train)["available_tokens"].sum()) for offer in offers)
        most = min(size // o.part.share for size, o in zip(sizes, offers, strict=True))
        if offers[1:]:  # They may overlap.
            most = min(most, size_of_all(db, offers, "ANTI JOIN drawn USING (id)")[1])
    total, done = in_tokens(amount, most), []
    marks = accumulate((offer.part.share for offer in offers), initial=Fraction(0))
    for offer, (start, end) in zip(offers, pairwise(marks), strict=True):
        pools = _available(db, offer, is_train)
        budget = int(end * total) - int(start * total)
        room = int(pools["room"].sum())
        if room < budget <= room + ROUNDING * most:
            budget = room
        _check_room(offer, pools, budget, total, is_train)
        done.append(offer._replace(pools=_draw_part(db, offer.rules, pools, budget, is_train)))
    return total, done


def size_of_all(db: Connection, offers: Sequence[Offer], join: str = "") -> tuple[int, int]:
    """The documents that are eligible in any part, and their tokens."""
    tables = " UNION ".join(f"SELECT id, tokens FROM eligible_{o.rules.number}" for o in offers)
    query = f"SELECT count(*), coalesce(sum(own.tokens), 0)::BIGINT FROM ({tables}) own {join}"
    ((documents, tokens),) = db.sql(query).fetchall()
    return documents, tokens


def _available(db: Connection, offer: Offer, is_train: bool) -> pl.DataFrame:
    """Makes the view `available`, and adds to each pool what it can still give."""
    settings, number = offer.rules.settings, offer.rules.number
    db.execute(AVAILABLE.format(queue="queue" if is_train else SPREAD, number=number))
    sizes = db.sql(AVAILABLE_SIZES).pl()
    pools = offer.pools.join(sizes, "pool", "left", maintain_order="left")
    repeats = settings.max_repeats if settings.draw == "quota" else replacement.MOST_EPOCHS
    room = pl.col("available_tokens") * (pl.col("share") > 0) * (repeats if is_train else 1)
    return pools.with_columns(pl.col(sizes.columns).fill_null(0)).with_columns(room=room)


def _check_room(offer: Offer, pools: pl.DataFrame, budget: int, total: int, is_train: bool) -> None:
    if (room := int(pools["room"].sum())) and budget <= room:
        return
    settings, setting = offer.rules.settings, "tokens" if is_train else "validation"
    if offer.pools.is_empty():
        why = "none that is left meets its where" if settings.where else "all are set aside"
        raise MillError(f"{offer.title} has no document to draw: {why}.")
    if not offer.pools["share"].sum():
        raise MillError(f"{offer.title} has weights that give nothing to any of its documents.")
    raised = ["keep_top"] * (settings.keep_top < 1)
    raised += ["max_repeats"] * (is_train and settings.draw == "quota")
    advice = f"Lower {setting}" + (f", or raise {' or '.join(raised)}" if raised else "")
    if taken := int((pools["eligible_tokens"] - pools["available_tokens"]).sum()):
        advice = f"Earlier parts or validation took {taken:,} of its eligible tokens. {advice}"
    if not offer.part.name:
        raise MillError(
            f"A budget of {budget:,} tokens cannot be met: the largest possible is {room:,} "
            f"({setting} = {room}). {advice}."
        )
    raise MillError(
        f"{offer.title} cannot fill its share of {budget:,} tokens. The most it can give is "
        f"{room:,}, which is a share of {room / total:.3g}, or its share of {setting} = "
        f"{room // offer.part.share}. {advice}."
    )


def _draw_part(
    db: Connection, rules: Rules, pools: pl.DataFrame, budget: int, is_train: bool
) -> pl.DataFrame:
    settings, share = rules.settings, pl.col("share")
    random = np.random.default_rng(
        [settings.seed, rules.number, 0] if is_train else [0, rules.number, 1]
    )
    mean_length = pl.col("available_tokens") / pl.col("available_documents").clip(1)
    supply = share if settings.draw == "quota" else share * mean_length
    expected = pools.select(supply / supply.sum()).to_series()
    if settings.draw == "quota" or not is_train:
        # A topic's quota stays with its L1 bucket if that has a weight, or with its kind of text.
        family = ["topic", "stratum" if rules.crosses_buckets else "c1"]
        grouped = pools.with_columns(
            share=expected,
            family=pl.struct(family).rank("dense"),
            group=pl.struct(*dict.fromkeys([*family, "c1"])).rank("dense"),
        )
        repeats = settings.max_repeats if is_train else 1
        quotas = pl.Series(quota.draw(db, grouped, budget, repeats, random))
    else:
        replacement.draw(db, pools, budget, random)
        quotas = expected * budget
    db.execute(
        "INSERT INTO drawn BY NAME SELECT *, ? AS part_number, ? AS is_train FROM picked",
        [rules.number, is_train],
    )
    return pools.join(db.sql(PICKED).pl(), "pool", "left", maintain_order="left").with_columns(
        pl.col("drawn_tokens").fill_null(0), target_tokens=expected * budget, quota_tokens=quotas
    )
