"""Spreads keyed pieces of work over local cores or a Ray cluster, and does none of them twice."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import loky
from pydantic import Field, PositiveInt
from threadpoolctl import threadpool_limits

from io_managers.errors import SettingsError
from io_managers.records import Output, combine
from io_managers.store import Store
from resources.compute import workers
from resources.progress import track
from resources.section import Section

if TYPE_CHECKING:
    from resources.compute.cluster import Crew

Needs = Literal["core", "cores", "gpu", "driver"]
"""What a piece of work can use, which decides where it runs.

             can use                      locally         on Ray
    core     one core                     a worker        a worker with one core
    cores    any number, by itself        this process    a worker with one core
    gpu      a GPU, or else any cores     this process*   a worker with a GPU, if there are any
    driver   what only this process has   this process    this process

    * With several GPUs, a worker that has one of them.
"""
Spread = Callable[[Sequence[Callable[[], Output]]], Iterator[tuple[int, Output]]]


class ComputeSettings(Section):
    kind: Literal["local", "ray"] = Field("local", description="where shards are processed")
    address: str = Field(
        "auto", description="for ray: the head node's HOST:PORT; auto is this machine's cluster"
    )
    workers: Literal["auto"] | PositiveInt = Field(
        "auto", description="cores to use, each for one shard or batch; auto is all"
    )
    memory_gb: float = Field(
        2.0, ge=0.25, description="DuckDB's memory for whole-corpus steps; the rest goes to disk"
    )

    def check_installed(self) -> None:
        if self.kind == "ray" and not find_spec("ray"):
            raise SettingsError(
                'compute.kind = "ray" needs an extra. In corpusmill\'s folder, run: '
                "pip install '.[ray]'"
            )


class Piece(NamedTuple):
    key: str
    size: int
    work: Callable[[], Output]


@dataclass(frozen=True)
class Compute:
    """`sources` are the paths outside the store that pieces read."""

    store: Store
    settings: ComputeSettings
    sources: Sequence[Path] = ()
    _crews: list["Crew"] = field(default_factory=list, repr=False)

    @property
    def workers(self) -> int:
        """How many of this machine's cores to use."""
        wanted, cores = self.settings.workers, int(loky.cpu_count())
        if wanted == "auto":
            return cores
        return min(wanted, cores) if self.settings.kind == "ray" else wanted

    @property
    def threads(self) -> int:
        """How many cores a piece may use, if it can use several."""
        return 1 if self.settings.kind == "ray" else self.workers

    def confined(self) -> AbstractContextManager[None]:
        """Within it, a set number of local workers is also the number of cores in use."""
        is_set = self.settings.kind == "local" and self.settings.workers != "auto"
        return workers.confined_to(self.workers) if is_set else nullcontext()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Checks the cluster, and keeps its workers until the outermost of these blocks ends.

        Enter it under the store's lock. Otherwise the lock's holder could wait for these workers.
        """
        if self.settings.kind == "local" or self._crews:
            yield
            return
        self.settings.check_installed()
        from resources.compute.cluster import connect

        most = None if self.settings.workers == "auto" else self.settings.workers
        (proof := self.store.scratch()).touch()  # New, so that a copy of the store lacks it.
        shared = {proof: f"the store {self.store.root}"} | {p: str(p) for p in self.sources}
        try:
            with connect(self.settings.address, most, workers.ONE_THREAD, shared) as crews:
                self._crews.extend(crews)
                yield
        finally:
            self._crews.clear()
            proof.unlink(missing_ok=True)

    def run(self, label: str, pieces: Sequence[Piece], unit: str, needs: Needs = "core") -> Output:
        """Does the pieces that have no receipt yet, and combines the outputs of all, in order."""
        outputs = {
            piece.key: output for piece in pieces if (output := self.store.recall(piece.key))
        }
        if todo := {piece.key: piece for piece in pieces if piece.key not in outputs}:
            self.store.renew(outputs)
            outputs |= self._do_all(label, list(todo.values()), unit, needs)
        return combine(outputs[piece.key] for piece in pieces)

    def spread(self, needs: Needs) -> Spread | None:
        """What gives such pieces to workers, if there are several of those."""
        if self.settings.kind == "ray":
            return self._crews[needs == "gpu"].map if self._crews and needs != "driver" else None
        if needs == "core" and self.workers > 1:
            return partial(workers.on_cores, self.workers)
        if needs == "gpu" and len(names := workers.gpus()[: self.workers]) > 1:
            return partial(workers.on_gpus, names)
        return None

    def _do_all(
        self, label: str, pieces: list[Piece], unit: str, needs: Needs
    ) -> dict[str, Output]:
        outputs, done = {}, 0
        with self.connected(), track(label, sum(piece.size for piece in pieces), unit) as bar:
            for piece, output in self._finish(pieces, needs):
                outputs[piece.key] = output
                bar.move_to(done := done + piece.size)
        return outputs

    def _finish(self, pieces: list[Piece], needs: Needs) -> Iterator[tuple[Piece, Output]]:
        is_alone = needs == "core" and len(pieces) == 1 and not self._crews
        if is_alone or not (spread := self.spread(needs)):
            return self._here(pieces)
        largest_first = sorted(pieces, key=lambda piece: -piece.size)
        done = spread([partial(_do, self.store, piece) for piece in largest_first])
        return ((largest_first[index], output) for index, output in done)

    def _here(self, pieces: list[Piece]) -> Iterator[tuple[Piece, Output]]:
        with threadpool_limits(1, "blas"):  # As in a worker: NumPy's last digits depend on it.
            yield from ((piece, _do(self.store, piece)) for piece in pieces)


def _do(store: Store, piece: Piece) -> Output:
    output = piece.work()
    store.remember(piece.key, output)
    return output
