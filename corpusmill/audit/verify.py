"""`corpusmill verify`: finds what is damaged, and marks it so that the next run rebuilds it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from corpusmill.audit.files import Damage, damaged_records, damaged_shards, known_versions
from corpusmill.audit.replay import Replay
from corpusmill.engine.graph import ASSETS, in_use
from corpusmill.engine.opening import locked, mirrored
from io_managers.folder import BACKUP, copies
from io_managers.store import DAMAGE_MARK, Store
from resources.steps.context import Context

READ_ONLY = "The store is read-only, so nothing is marked. Verify a writable copy to mend it."


class Checkup(NamedTuple):
    """`replayed` is None where damage was found first. Each damage comes with its remedy."""

    files: int
    replayed: Mapping[str, int] | None
    found: list[tuple[Damage, str]]


def verify(store: Store, full: bool) -> Checkup:
    is_writable = os.access(store.root, os.W_OK)
    with (locked if is_writable else mirrored)(store) as context:
        found, replayed = list(damaged_records(store)), None
        versions, lost = known_versions(store)
        found += [*lost, *damaged_shards(context.compute, versions)]
        if not found:  # A replay of damaged files would blame the whole ones that follow them.
            replay = Replay(context, full)
            found, replayed = list(replay.run(versions)), replay.done
        paths = {damage.path for damage in found}
        remedies = [(d, _remedy(context, d, paths) if is_writable else READ_ONLY) for d in found]
        for damage in found if is_writable else ():
            _mark(store, damage)
    files = {shard.path for version in versions for shard in version.shards}
    return Checkup(len(files), replayed, remedies)


def _mark(store: Store, damage: Damage) -> None:
    """An export's files stay, since a trainer may be reading them. Others move to damaged/."""
    path = store.root / damage.path
    if damage.version and (folder := damage.version.notes.folder):
        if (store.root / folder).exists():
            with (store.root / folder / DAMAGE_MARK).open("a", encoding="utf-8") as mark:
                mark.write(f"{damage.path} {damage.fault}\n")
    elif path.exists() and not damage.lost:
        store.move_in(path, f"damaged/{damage.path}")


def _remedy(context: Context, damage: Damage, damaged: set[str]) -> str:
    version = damage.version
    if version is None:
        if damage.lost:
            return "It is lost, with its copy. Restore it from a backup."
        twinned = len(copies(damage.path)) > 1 or BACKUP in Path(damage.path).parts
        return "The next run restores it from its copy." if twinned else "It only saved work."
    node, asset = version.node, ASSETS[version.node.asset]
    if asset.frozen and all(shard.path in damaged for shard in version.shards):
        return "It is lost, with its copy. Restore it from a backup, or run `corpusmill refit`."
    if node.asset == "raw_documents" and node.partition not in context.drops:
        return (
            "It is lost, since its source is gone. Put the source back, or run "
            f"`corpusmill forget {node.partition}`."
        )
    if context.store.published(node) != version:
        return "It is lost: it belongs to an earlier version, which an outdated result still names."
    if node.asset not in in_use(context):
        return f"`corpusmill run --until {node.asset}` rebuilds it."
    return f"The next run {'writes a new export' if version.notes.folder else 'rebuilds it'}."
