"""Finds the version of a mixture that a user names.

default                          the published one
default@2                        that of its second export
default@2c90357b                 by the start of its manifest's key
store/exports/default/0002-2c90357b     by its export's folder
"""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hermes_assets.steps.training_shards import export_folders, export_number
from io_managers.errors import SettingsError
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.steps.set_aside import trained_on

KEY_LENGTH = 8
REFERENCE = re.compile(
    r"(?:.*/)?(?P<name>[\w-]+)[@/](?:(?P<key>[0-9a-f]{8,32})|(?P<number>\d{1,7})(?:-[0-9a-f]{8})?)/?"
)


def label(manifest: Version) -> str:
    return f"{manifest.node.partition}@{manifest.key[:KEY_LENGTH]}"


def find_export(store: Store, reference: str) -> Path:
    if not (match := REFERENCE.fullmatch(reference)):
        _published(store, reference)
        export = store.published(Node("training_shards", reference))
        if export and store.holds(export):
            return store.root / str(export.notes.folder)
        raise SettingsError(f"{reference} has no whole export. `corpusmill run` writes one.")
    folders = export_folders(store, match["name"])
    for folder in reversed(folders):
        if match["key"] and folder.name.endswith(f"-{match['key'][:KEY_LENGTH]}"):
            return folder
        if match["number"] and export_number(folder) == int(match["number"]):
            return folder
    names = ", ".join(folder.name for folder in folders) or "none"
    raise SettingsError(f"There is no export {reference}. That mixture has these: {names}.")


def manifest_of(store: Store, export: Path) -> Version | None:
    """None once `gc` has removed it."""
    return _by_key(store, export.parent.name, export.name.split("-")[1])


def find_manifest(store: Store, reference: str) -> Version:
    if not (match := REFERENCE.fullmatch(reference)):
        return _published(store, reference)
    if match["key"]:
        manifest = _by_key(store, match["name"], match["key"])
    else:
        manifest = manifest_of(store, find_export(store, reference))
    if manifest is None:
        raise SettingsError(
            f"The store does not hold {reference}; `corpusmill gc` removes old versions. "
            f"`corpusmill diff {match['name']}` lists those that are left."
        )
    return manifest


def history(store: Store, name: str) -> list[dict[str, Any]]:
    """The mixture's stored versions, oldest first."""
    published, folders = _published(store, name), export_folders(store, name)
    made = {path.stem: path.stat().st_mtime for path in (store.root / "versions").glob("*.json")}
    versions = map(store.saved, sorted(made, key=made.__getitem__))
    return [
        {
            "version": label(version),
            "made": datetime.fromtimestamp(made[version.key], UTC).strftime("%Y-%m-%d %H:%M UTC"),
            "documents": trained_on(version),
            "tokens": version.counts["drawn_tokens"],
            "exports": [
                export_number(f) for f in folders if f.name.endswith(version.key[:KEY_LENGTH])
            ],
            "published": version.key == published.key,
        }
        for version in versions
        if version and version.node == published.node
    ]


def _published(store: Store, name: str) -> Version:
    nodes = {node.partition: node for node in store.nodes("published", "sampling_manifest")}
    if name in nodes and (manifest := store.published(nodes[name])):
        return manifest
    drawn = ", ".join(nodes) or "none yet"
    raise SettingsError(f"There is no drawn mixture {name}. These are all: {drawn}.")


def _by_key(store: Store, name: str, start: str) -> Version | None:
    versions = (store.version(Path(p).stem) for p in store.records(f"versions/{start}*.json"))
    return next((v for v in versions if v.node == Node("sampling_manifest", name)), None)
