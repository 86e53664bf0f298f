"""Spreads keyed pieces of work over local cores or a Ray cluster, and does none of them twice."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import loky
from pydantic import Field, PositiveInt
from threadpoolctl import threadpool_limits

from io_managers.errors import MillError, SettingsError
from io_managers.records import Output, combine
from io_managers.store import Store
from resources.progress import track
from resources.section import Section

if TYPE_CHECKING:
    from resources.compute.cluster import Crew

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), "1"
)
MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}  # A worker's models would pass for a leak.

Needs = Literal["core", "cores", "gpu", "driver"]
"""What a piece of work can use, which decides where it runs.

             can use                      locally         on Ray
    core     one core                     a worker        a worker with one core
    cores    any number, by itself        this process    a worker with one core
    gpu      a GPU, or else any cores     this process    a worker with a GPU, if there are any
    driver   what only this process has   this process    this process
"""


class ComputeSettings(Section):
    kind: Literal["local", "ray"] = Field("local", description="where shards are processed")
    address: str = Field(
        "auto", description="for ray: the head node's HOST:PORT; auto is this machine's cluster"
    )
    workers: Literal["auto"] | PositiveInt = Field(
        "auto", description="shards or batches at a time; auto is one for each core"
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
        workers, cores = self.settings.workers, int(loky.cpu_count())
        if workers == "auto":
            return cores
        return min(workers, cores) if self.settings.kind == "ray" else workers

    @property
    def threads(self) -> int:
        """How many cores a piece may use, if it can use several."""
        return 1 if self.settings.kind == "ray" else self.workers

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
            with connect(self.settings.address, most, ONE_THREAD, shared) as crews:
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
        todo = list({piece.key: piece for piece in pieces if piece.key not in outputs}.values())
        if todo:
            done = 0
            with self.connected(), track(label, sum(piece.size for piece in todo), unit) as bar:
                for piece, output in self._finish(todo, needs):
                    outputs[piece.key] = output
                    bar.move_to(done := done + piece.size)
        return combine(outputs[piece.key] for piece in pieces)

    def _finish(self, pieces: list[Piece], needs: Needs) -> Iterator[tuple[Piece, Output]]:
        largest_first = sorted(pieces, key=lambda piece: -piece.size)
        if self._crews and needs != "driver":
            plain, for_models = self._crews
            works = [partial(_do, self.store, piece) for piece in largest_first]
            done = (for_models if needs == "gpu" else plain).map(works)
            return ((largest_first[index], output) for index, output in done)
        if needs == "core" and self.workers > 1 and len(pieces) > 1:
            return self._in_workers(largest_first)
        return self._here(pieces)

    def _here(self, pieces: list[Piece]) -> Iterator[tuple[Piece, Output]]:
        with threadpool_limits(1, "blas"):  # As in a worker: NumPy's last digits depend on it.
            yield from ((piece, _do(self.store, piece)) for piece in pieces)

    def _in_workers(self, pieces: list[Piece]) -> Iterator[tuple[Piece, Output]]:
        executor = loky.get_reusable_executor(
            self.workers, initializer=_serve_parent, env=ONE_THREAD | MAY_GROW
        )
        futures = {executor.submit(_do, self.store, piece): piece for piece in pieces}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenExecutor as error:
            raise MillError(
                "A worker process was killed, most often for lack of memory. "
                "Lower compute.workers or input.shard_rows."
            ) from error
        except BaseException:
            executor.shutdown(kill_workers=True)
            raise


def _do(store: Store, piece: Piece) -> Output:
    output = piece.work()
    store.remember(piece.key, output)
    return output


def _serve_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends this worker when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
