"""Runs the pieces of several builds in one go, so that small ones keep all workers busy.

Each build is begun, and left where it first asks for pieces that have no receipt. Once the pieces
of all are done, each is begun again, and so comes further.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from io_managers.records import Output
from resources.compute.pieces import Compute, Needs, Piece

ROUNDS = 5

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
    postponing = _Postponing(compute.store, compute.settings, compute.sources)
    with suppress(Exception):
        for _ in range(ROUNDS):
            stopped = {build: asked for build in builds if (asked := _begin(build, postponing))}
            builds = [build for build, asked in stopped.items() if compute.spread(asked.kind[1])]
            for kind in {stopped[build].kind for build in builds}:
                alike = (asked for asked in stopped.values() if asked.kind == kind)
                compute.run(label, [piece for asked in alike for piece in asked.pieces], *kind)


def _begin(build: Build, postponing: Compute) -> _Postponed | None:
    with suppress(Exception):
        try:
            build(postponing)
        except _Postponed as asked:
            return asked.with_traceback(None)
    return None
