"""Draws distinct texts by their hash, so that neither order nor a duplicate can bias or leak."""

import heapq
from collections.abc import Iterable
from typing import TypeVar

from io_managers.digests import digest

Item = TypeVar("Item")

MOST_HELD_OUT = 0.2


def draw(items: Iterable[tuple[str, Item]], size: int, seed: int) -> list[Item]:
    """The items of the `size` texts of smallest hash, in that order. Memory follows `size`."""
    chosen: dict[int, Item] = {}
    worst_first: list[int] = []
    for text, item in items:
        rank = -int.from_bytes(digest(f"{seed}:{text}".encode()))
        if rank not in chosen:
            chosen[rank] = item
            heapq.heappush(worst_first, rank)
            if len(chosen) > size:
                del chosen[heapq.heappop(worst_first)]
    return [chosen[rank] for rank in sorted(chosen, reverse=True)]


def held_out_flags(drawn: int, most: int) -> list[bool]:
    """The first of a draw are held out, so a larger draw never trains on one of them."""
    count = min(most, max(1, int(MOST_HELD_OUT * drawn)))
    return [place < count for place in range(drawn)]
