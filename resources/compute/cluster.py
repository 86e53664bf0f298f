"""Workers on an existing Ray cluster: one for each core, and one for each GPU.

They are actors and not tasks. Ray moves a task's process from one GPU to another, or ends it, and
the models that the process has loaded would be stranded or lost.
"""

import logging
import os
import socket
import time
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal, TypeVar

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from io_managers.errors import MillError, SettingsError, first_line
from resources.progress import log

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 30
TRIES = 4
KEEP_DYING = (
    "Ray lost one worker after another, most often for lack of memory. "
    "Lower compute.workers or input.shard_rows."
)
SOURCE = Path(__file__).parents[2]
WORKERS_RUN = ("io_managers", "resources", "ultrax_assets", "hermes_assets", "curation_assets")

Resource = Literal["CPU", "GPU"]
Result = TypeVar("Result")


class Worker:
    def do(self, work: Callable[[], Result]) -> Result:
        return work()


_Actor = ray.remote(Worker)


@dataclass
class Crew:
    """The workers that each hold one of a resource. They stay, with their models, between calls."""

    resource: Resource
    variables: Mapping[str, str]
    most: int | None
    check: Callable[[], None]
    idle: list[Any] = field(default_factory=list)
    busy: dict[Future[Any], tuple[Any, int | None]] = field(default_factory=dict)
    """Each busy worker, with the index of its work, or None while it starts or is checked."""
    ended: SimpleQueue[Future[Any]] = field(default_factory=SimpleQueue)

    def map(self, works: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result]]:
        """Each work's index and result, as it ends. A worker has one piece of work at a time."""
        waiting, left, losses = deque(range(len(works))), len(works), Counter[int | None]()
        room, counted = self._room(), time.monotonic()
        size = max(room, len(self.idle) + len(self.busy))
        try:
            while left:
                if time.monotonic() - counted > RECOUNT_SECONDS:  # Nodes come and go.
                    room, counted = self._room(), time.monotonic()
                while waiting and self.idle:
                    first = waiting.popleft()
                    self._send(self.idle.pop(), works[first], first)
                while waiting and len(self.busy) < min(left, room):
                    self._send(self._hire(), self.check, None)
                if (future := self._next_to_end()) is None:
                    continue
                worker, index = self.busy.pop(future)
                if _was_lost(future):
                    ray.kill(worker)
                    losses[index] += 1
                    if losses[index] >= TRIES * (size if index is None else 1):
                        raise MillError(KEEP_DYING)
                    if index is not None:
                        log.warning("A Ray worker was lost. Its work is done again.")
                        waiting.appendleft(index)
                    while self.idle:  # They may be gone too, and must not use up a work's tries.
                        self._send(self.idle.pop(), self.check, None)
                elif index is None:
                    _result(future)
                    self.idle.append(worker)
                else:
                    self.idle.append(worker)
                    left -= 1
                    yield index, _result(future)
        finally:
            for future, (worker, index) in list(self.busy.items()):
                if index is not None:
                    ray.kill(worker)
                    del self.busy[future]

    def _send(self, worker: Any, work: Callable[[], object], index: int | None) -> None:
        future = worker.do.remote(work).future()
        self.busy[future] = worker, index
        future.add_done_callback(self.ended.put)

    def _next_to_end(self) -> Future[Any] | None:
        try:
            future = self.ended.get(timeout=RECOUNT_SECONDS)
        except Empty:
            if all(index is None for _, index in self.busy.values()):
                log.warning("Waiting for a free %s on the Ray cluster.", self.resource)
            return None
        return future if future in self.busy else None

    def _room(self) -> int:
        count = _count(self.resource)
        if not count:
            raise MillError(f"The Ray cluster has no node with a {self.resource}.")
        return min(count, self.most or count)

    def _hire(self) -> Any:
        cpus, gpus = (1, 0) if self.resource == "CPU" else (0, 1)
        return _Actor.options(
            num_cpus=cpus,
            num_gpus=gpus,
            scheduling_strategy="SPREAD",
            runtime_env={"env_vars": dict(self.variables)},
        ).remote()


@contextmanager
def connect(
    address: str, most: int | None, one_thread: Mapping[str, str], shared: Mapping[Path, str]
) -> Iterator[tuple[Crew, Crew]]:
    """The crews for plain work and for models, which are one on a cluster without GPUs.

    Every node that could get a worker must have this very corpusmill, and see the `shared` paths.
    Each comes with what to call it.
    """
    _join(address)
    try:
        check = partial(_check_node, shared, _source())
        _check_all_nodes(check)
        cores = Crew("CPU", {**one_thread, "CUDA_VISIBLE_DEVICES": ""}, most, check)
        yield cores, Crew("GPU", {}, most, check) if _count("GPU") else cores
    finally:
        ray.shutdown()


def _join(address: str) -> None:
    """Given any other kind of address, `ray.init` would start a cluster or a remote client."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in host or not host or not port.isdigit()):
        raise SettingsError('compute.address, or else RAY_ADDRESS, must be HOST:PORT or "auto".')
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        if address != "auto":  # Ray itself would try for minutes.
            socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, OverflowError, RuntimeError, RayError) as error:
        raise MillError(
            f"Cannot join a Ray cluster at {address!r} ({first_line(error)}). Run corpusmill on a "
            "machine where `ray start` has run, and name the head node in compute.address."
        ) from error


def _count(resource: Resource) -> int:
    return int(ray.cluster_resources().get(resource, 0))


def _check_all_nodes(check: Callable[[], None]) -> None:
    task, checks = ray.remote(num_cpus=0)(lambda: check()), []
    for node in ray.nodes():
        if node["Alive"] and {"CPU", "GPU"} & set(node["Resources"]):
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            future = task.options(scheduling_strategy=there).remote().future()
            checks.append((node["NodeManagerHostname"], future))
    for name, future in checks:
        try:
            if not _was_lost(future):
                _result(future)
        except MillError:
            raise
        except Exception as error:
            raise MillError(
                f"The Ray node {name} cannot import corpusmill. Install it at {SOURCE} there too."
            ) from error


def _check_node(shared: Mapping[Path, str], source: object) -> None:
    node = f"The Ray node {socket.gethostname()}"
    for path, name in shared.items():
        if not os.access(path, os.R_OK):
            raise MillError(
                f"{node} cannot see {name}. The store and local drops must be on a file system "
                "that every node mounts at the same path."
            )
    if _source() != source:
        raise MillError(f"{node} has another corpusmill. Install the same one at the same path.")


def _source() -> dict[Path, int]:
    """A shard's key holds the driver's edition, so no other source may make it."""
    files = (file for package in WORKERS_RUN for file in (SOURCE / package).rglob("*.py"))
    return {file: zlib.crc32(file.read_bytes()) for file in files}


def _was_lost(future: Future[Any]) -> bool:
    error = future.exception()
    return isinstance(error, RayError) and not isinstance(error, RayTaskError)


def _result(future: Future[Any]) -> Any:
    """Raises the work's own error, as a local worker would."""
    if isinstance(error := future.exception(), RayTaskError):
        raise error.cause from error
    return future.result()
