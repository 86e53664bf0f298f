"""What differs in the making of two manifests: drops, models and settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from corpusmill.engine.graph import ASSETS, ORDER
from corpusmill.engine.planner import RECIPE_WORDS
from io_managers.records import Version
from io_managers.store import Store
from resources.models.frozen import model_id


def causes(store: Store, first: Version, second: Version) -> list[dict[str, Any]]:
    """In the order of the pipeline. A side that lacks the drop, model or setting has None."""
    a, b = _making(store, first), _making(store, second)
    return [
        {"kind": kind, "asset": asset, "name": name, "a": a.get(key), "b": b.get(key)}
        for key in sorted({*a, *b}, key=lambda key: (ORDER[key[1]], key))
        for kind, asset, name in [key]
        if a.get(key) != b.get(key) and not (kind == "file" and _drop_differs(key, a, b))
    ]


Making = dict[tuple[str, str, str], Any]


def _making(store: Store, manifest: Version) -> Making:
    found: Making = {}
    for version in store.lineage([manifest]):
        asset, settings = version.node.asset, {**version.recipe, **version.about}
        if asset == "raw_documents":
            drop, settings = version.about["name"], {"input": version.recipe["input"]}
            found["drop", asset, drop] = True
            for file, checksum in store.table(version, "files")["source_file", "checksum"].rows():
                found["file", asset, f"{drop}/{file}"] = checksum
        if ASSETS[asset].frozen:
            found["model", asset, asset] = model_id(version)
        found |= {("setting", asset, name): value for name, value in _flat(settings)}
    return found


def _drop_differs(file: tuple[str, str, str], a: Making, b: Making) -> bool:
    drop = ("drop", file[1], file[2].split("/")[0])
    return a.get(drop) != b.get(drop)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + RECIPE_WORDS.get(name, name), value
