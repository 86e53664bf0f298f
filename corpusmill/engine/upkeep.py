"""Removes things from the store. The caller holds the store's lock."""

import shutil
from pathlib import Path

from corpusmill.engine.graph import ASSETS, FROZEN
from corpusmill.mill import Mill
from hermes_assets.steps.training_shards import export_folders
from io_managers.errors import SettingsError
from io_managers.folder import copies
from io_managers.records import Node, Output
from io_managers.store import Store
from resources.drops.listing import partition_key


def tidy(mill: Mill) -> None:
    """Mends what killed runs left, and withdraws mixtures that the settings no longer have."""
    store = mill.store
    for path in (store.root / "tmp").glob("_*"):
        _remove(path)
    store.restore_twins()
    partitions = {scope: set(mill.partitions(scope)) for scope in ("drop", "corpus", "mixture")}
    for node in {*store.nodes("published"), *store.nodes("attempts")}:
        if node.partition not in partitions[ASSETS[node.asset].scope]:
            store.withdraw(node)


def forget(mill: Mill, name: str) -> None:
    """Withdraws a drop, and the buckets and mixtures that hold its documents."""
    store = mill.store
    key = name if name in mill.partitions("drop") else partition_key(name)
    if key not in mill.partitions("drop"):
        raise SettingsError(f"There is no drop named {name}. `corpusmill status` lists them.")
    if key in mill.drops:
        raise SettingsError(
            f"The files of {name} are still in {mill.settings.drops}, so the next run would read "
            "them again. Move them away first."
        )
    raw = Node("raw_documents", key)
    order = list(ASSETS)
    for version in sorted(store.all_published(), key=lambda v: -order.index(v.node.asset)):
        if any(ancestor.node == raw for ancestor in store.lineage([version])):
            store.withdraw(version.node)


def collect_garbage(store: Store, keep: int | None) -> tuple[int, int]:
    """Removes what nothing published needs, and gives the number of files and bytes.

    Frozen models stay, and so does the work of a step that has begun and not finished.
    """
    published = store.all_published()
    needed = list(store.lineage(published))
    keys = {version.key for version in needed}
    paths = {shard.path for version in needed for shard in version.shards}
    unfinished = (store.attempt(node) for node in store.nodes("attempts"))
    since = min((attempt.began for attempt in unfinished if attempt), default=float("inf"))
    garbage = []
    for path in (store.root / "receipts").glob("*.json"):
        receipt = store.get(f"receipts/{path.name}", Output) or Output()
        shards = {shard.path for shard in receipt.shards}
        if path.stat().st_mtime >= since - 1:
            paths |= shards
        elif not shards <= paths:
            garbage.append(path)
    for record in store.records("versions/*.json"):
        if (key := Path(record).stem) not in keys and store.version(key).node.asset not in FROZEN:
            garbage += [store.root / copy for copy in copies(record)]
    garbage += [
        path
        for path in (store.root / "shards").glob("*/*")
        if path.relative_to(store.root).as_posix() not in paths
    ]
    if keep is not None:
        current = {store.root / v.notes["folder"] for v in published if "folder" in v.notes}
        for mixture in (store.root / "exports").glob("*"):
            folders = export_folders(store, mixture.name)[::-1]
            garbage += [folder for folder in folders[keep:] if folder not in current]
    garbage += [*(store.root / "tmp").glob("_*"), *(store.root / "damaged").glob("*")]
    sizes = [f.stat().st_size for path in garbage for f in (path, *path.rglob("*")) if f.is_file()]
    for path in garbage:
        _remove(path)
    return len(sizes), sum(sizes)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
