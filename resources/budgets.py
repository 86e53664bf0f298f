"""Shares out a budget among takers that each have a cap."""

import numpy as np
from numpy.typing import NDArray


def share_out(
    total: int, weights: NDArray[np.float64], room: NDArray[np.int64], luck: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Whole numbers that sum to `total`, in proportion to the weights as far as room allows.

    A taker without weight must have no room. Those with the largest fraction over their `luck` are
    rounded up.
    """
    full = room == 0
    exact = np.zeros(len(room))
    while not full.all():
        exact = weights * ((total - room[full].sum()) / weights[~full].sum())
        if not (overfull := ~full & (exact >= room)).any():
            break
        full |= overfull
    given = np.where(full, room, np.minimum(exact, room).astype(np.int64))
    chance = np.where(full, -1, (exact - given) / luck)
    given[np.argsort(-chance, kind="stable")[: max(0, total - given.sum())]] += 1
    return given
