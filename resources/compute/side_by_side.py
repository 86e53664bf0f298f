"""Runs the pieces of several builds in one go, so that small ones keep all workers busy.

Each build is begun, and left where it first asks for pieces that have no receipt. Once the pieces
of all are done, each is begun again, and so comes further.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from io_managers.errors import MillError
from io_managers.records import Output
from io_managers.store import Store
from resources.compute.pieces import Compute, Needs, Piece, Spread
from resources.progress import advance, track

Build = Callable[[Compute], object]


class _Postponed(Exception):
    def __init__(self, pieces: list[Piece], unit: str, needs: Needs) -> None:
        self.pieces, self.kind = pieces, (unit, needs)


class _Postponing(Compute):
    def _do_all(
        self, label: str, pieces: list[Piece], unit: str, needs: Needs
    ) -> dict[str, Output]:
        raise _Postponed(pieces, unit, needs)


def side_by_side(compute: Compute, label: str, builds: Sequence[Build]) -> None:
    """It only works ahead. What fails here, or no worker can take, is left to each build."""
    postponing, tried = _Postponing(compute.store, compute.settings, compute.sources), set[str]()
    while builds:
        asked = {build: own for build in builds if (own := _begin(build, postponing))}
        asked = {b: own for b, own in asked.items() if own.pieces[0].key not in tried}
        builds = list[Build]()
        for unit, needs in {own.kind for own in asked.values()}:
            alike = {build: own for build, own in asked.items() if own.kind == (unit, needs)}
            pieces = {piece.key: piece for own in alike.values() for piece in own.pieces}
            tried.update(pieces)
            if spread := compute.spread(needs):
                with suppress(MillError):  # A worker was killed.
                    _work(compute.store, spread, list(pieces.values()), label, unit)
                    builds = [*builds, *alike]


def _work(store: Store, spread: Spread, pieces: list[Piece], label: str, unit: str) -> None:
    pieces.sort(key=lambda piece: -piece.size)
    with track(label, sum(piece.size for piece in pieces), unit):
        for index, _ in spread([partial(_try, store, piece) for piece in pieces]):
            advance(pieces[index].size)


def _try(store: Store, piece: Piece) -> Output:
    with suppress(Exception):
        store.remember(piece.key, piece.work())
    return Output()


def _begin(build: Build, postponing: Compute) -> _Postponed | None:
    with suppress(Exception):
        try:
            build(postponing)
        except _Postponed as asked:
            return asked.with_traceback(None)
    return None
