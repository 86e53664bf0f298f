"""This machine's worker processes: one for each core, and one for each GPU if it has several."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, as_completed, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from typing import Any, TypeVar

import loky
import psutil

from io_managers.errors import MillError

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), "1"
)
MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}  # A worker's models would pass for a leak.
SIZED_ON_IMPORT = ("torch", "faiss", "scipy.linalg")
"""They take a thread for each core that they see, and a fit's last digits depend on the number."""
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"

Result = TypeVar("Result")
Works = Sequence[Callable[[], Result]]


def on_cores(cores: int, works: Works[Result]) -> Iterator[tuple[int, Result]]:
    """Each work's index and result, as it ends."""
    pool = loky.get_reusable_executor(cores, initializer=_serve_parent, env=ONE_THREAD | MAY_GROW)
    with _ended_on_failure([pool]):
        futures = {pool.submit(work): index for index, work in enumerate(works)}
        yield from ((futures[future], future.result()) for future in as_completed(futures))


@contextmanager
def confined_to(cores: int) -> Iterator[None]:
    """Keeps this process, and those that it starts, on so many cores, where the system can.

    Polars, tokenizers, Arrow, BLAS and OpenMP each have a pool, and some cannot be made smaller.
    """
    allowed = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    if cores >= len(allowed):
        yield
        return
    for library in SIZED_ON_IMPORT:
        import_module(library)
    here = psutil.Process().cpu_num()  # Not the first, which every other process would take.
    _move_threads(sorted(allowed, key=lambda core: core < here)[:cores])
    try:
        yield
    finally:
        _move_threads(allowed)


def _move_threads(cores: list[int]) -> None:
    for thread in psutil.Process().threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, cores)


def gpus() -> tuple[str, ...]:
    """What a process must be told in order to see just one, for each of them."""
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get(VISIBLE_GPUS)
    return tuple(visible.split(",")[:count] if visible else map(str, range(count)))


def on_gpus(names: tuple[str, ...], works: Works[Result]) -> Iterator[tuple[int, Result]]:
    """The same on the GPUs of these names. Their workers stay, and keep their models."""
    waiting, idle = deque(enumerate(works)), list(_gpu_workers(names))
    busy: dict[Future[Result], tuple[Any, int]] = {}
    with _ended_on_failure(_gpu_workers(names)):
        while waiting or busy:
            while waiting and idle:
                (index, work), worker = waiting.popleft(), idle.pop()
                busy[worker.submit(work)] = worker, index
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, index = busy.pop(future)
                idle.append(worker)
                yield index, future.result()


@lru_cache(maxsize=1)
def _gpu_workers(names: tuple[str, ...]) -> list[Any]:
    return [
        loky.ProcessPoolExecutor(1, initializer=_serve_parent, env={VISIBLE_GPUS: name} | MAY_GROW)
        for name in names
    ]


@contextmanager
def _ended_on_failure(pools: Sequence[Any]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        for pool in pools:
            pool.shutdown(kill_workers=True)
        _gpu_workers.cache_clear()
        if isinstance(error, BrokenExecutor):
            raise MillError(
                "A worker process was killed, most often for lack of memory. "
                "Lower compute.workers or input.shard_rows."
            ) from error
        raise


def _serve_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends this worker when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
