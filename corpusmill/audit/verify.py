"""`corpusmill verify`: finds what is damaged, and marks it so that the next run rebuilds it."""

from pathlib import Path

from corpusmill.audit.files import Damage, damaged_records, damaged_shards, known_versions
from corpusmill.audit.replay import Replay
from corpusmill.cli.terminal import say
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.locks import writing
from corpusmill.mill import Mill
from io_managers.errors import MillError
from io_managers.folder import BACKUP, copies
from io_managers.store import DAMAGE_MARK, Store


def verify(mill: Mill, full: bool) -> None:
    store = mill.store
    with writing(store):
        found = list(damaged_records(store))
        versions, lost = known_versions(store)
        found += [*lost, *damaged_shards(mill.compute, versions)]
        files = len({shard.path for version in versions for shard in version.shards})
        say(f"Checked the store's records, and the checksums of {files:,} files.")
        if not found:  # A replay of damaged files would blame the whole ones that follow them.
            replay = Replay(mill, full)
            found = list(replay.run(versions))
            done = ", ".join(f"{count:,} {what}" for what, count in replay.done.items())
            say(f"Replayed {done or 'nothing'}.")
        paths = {damage.path for damage in found}
        remedies = [_remedy(mill, damage, paths) for damage in found]
        for damage, remedy in zip(found, remedies, strict=True):
            _mark(store, damage)
            of = f" of {damage.version.node}" if damage.version else ""
            say(f"{damage.path}{of} {damage.fault}. {remedy}", "red")
    if found:
        raise MillError(f"Damaged files: {len(found):,}.")
    say("Nothing is damaged.")


def _mark(store: Store, damage: Damage) -> None:
    """An export's files stay, since a trainer may be reading them. Others move to damaged/."""
    path = store.root / damage.path
    if damage.version and (folder := damage.version.notes.get("folder")):
        if (store.root / folder).exists():
            with (store.root / folder / DAMAGE_MARK).open("a", encoding="utf-8") as mark:
                mark.write(f"{damage.path} {damage.fault}\n")
    elif path.exists() and not damage.lost:
        store.move_in(path, f"damaged/{damage.path}")


def _remedy(mill: Mill, damage: Damage, damaged: set[str]) -> str:
    version = damage.version
    if version is None:
        if damage.lost:
            return "It is lost, with its copy. Restore it from a backup."
        twinned = len(copies(damage.path)) > 1 or BACKUP in Path(damage.path).parts
        return "The next run restores it from its copy." if twinned else "It only saved work."
    node, asset = version.node, ASSETS[version.node.asset]
    if asset.frozen and all(shard.path in damaged for shard in version.shards):
        return "It is lost, with its copy. Restore it from a backup, or run `corpusmill refit`."
    if node.asset == "raw_documents" and node.partition not in mill.drops:
        return (
            "It is lost, since its source is gone. Put the source back, or run "
            f"`corpusmill forget {node.partition}`."
        )
    if mill.store.published(node) != version:
        return "It is lost: it belongs to an earlier version, which an outdated result still names."
    if asset.optional and node.asset not in mill.optional_assets_in_use():
        return f"`corpusmill run --until {node.asset}` rebuilds it."
    return f"The next run {'writes a new export' if 'folder' in version.notes else 'rebuilds it'}."
