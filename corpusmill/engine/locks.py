"""File locks, which the system releases when a process dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from io_managers.store import Store
from resources.progress import log


def named_lock(store: Store, name: str) -> FileLock:
    """The thread that holds it may take it again."""
    return FileLock(store.root / "locks" / f"{name}.lock", is_singleton=True)


def is_held(lock: FileLock) -> bool:
    if lock.is_locked:
        return True
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def writing(store: Store) -> Iterator[None]:
    """Makes this the only writer of the store, after waiting for any other."""
    lock = named_lock(store, "store")
    if not lock.is_locked and is_held(lock):
        log.warning("Waiting for another run on this store to end.")
    with lock:
        yield


@contextmanager
def alive(store: Store, run_id: str) -> Iterator[None]:
    """Marks a Dagster run as alive for as long as its process is. A kill leaves the marker."""
    marker, lock = store.root / "locks" / f"{run_id}.run", named_lock(store, run_id)
    with lock:
        marker.touch()
        yield
        marker.unlink()
        Path(lock.lock_file).unlink(missing_ok=True)


def run_markers(store: Store) -> dict[str, Path]:
    return {marker.stem: marker for marker in (store.root / "locks").glob("*.run")}
