"""Takes things out of the store. The caller holds the store's lock."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from corpusmill.engine.graph import ASSETS, ORDER
from io_managers.errors import SettingsError
from resources.drops.listing import partition_key
from resources.steps.context import DROPS, Context


def tidy(context: Context) -> None:
    """Mends what killed runs left, and withdraws mixtures that the settings no longer have."""
    store = context.store
    remove(list(store.root.glob("tmp/_*")))
    store.restore_twins()
    store.close_attempts()
    partitions = {scope: set(context.partitions(scope)) for scope in ("drop", "corpus", "mixture")}
    for node in {*store.nodes("published"), *store.nodes("attempts")}:
        if node.partition not in partitions[ASSETS[node.asset].scope]:
            store.withdraw(node)


def forget(context: Context, name: str) -> None:
    """Withdraws a drop, and all that was made from it. Frozen models hold no text, and stay."""
    store = context.store
    key = name if name in context.partitions("drop") else partition_key(name)
    if key not in context.partitions("drop"):
        raise SettingsError(f"There is no drop named {name}. `corpusmill status` lists them.")
    if key in context.drops:
        raise SettingsError(
            f"The files of {name} are still in {context[DROPS]}, so the next run would read "
            "them again. Move them away first."
        )
    for node in store.nodes("attempts"):  # What unfinished work has saved may hold its text.
        if ASSETS[node.asset].scope != "drop" or node.partition in (key, ""):
            store.finish(node)
    for version in sorted(store.all_published(), key=lambda v: -ORDER[v.node.asset]):
        if any(raw.node.partition == key for raw in store.ancestors([version], "raw_documents")):
            store.withdraw(version.node)


def remove(paths: Sequence[Path]) -> tuple[int, int]:
    """Gives the number of files and of bytes."""
    sizes = [f.stat().st_size for path in paths for f in (path, *path.rglob("*")) if f.is_file()]
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    return len(sizes), sum(sizes)
