"""Finds models: a name on the Hugging Face hub, pinned to one commit, or a local folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub.utils.tqdm import tqdm
from pydantic import RootModel

from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError, first_line
from io_managers.store import Store
from resources.drops.checksums import checksums
from resources.drops.listing import SourceFile, stamp_of

Pins = RootModel[dict[str, str]]
PINS = "models/revisions.json"
SMALL_FILES = ("*.json", "*.txt", "*.model", "*.jinja")
MODEL_FILES = (*SMALL_FILES, "*.safetensors")


class _BarIfSlow(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options, delay=2)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Model:
    """`revision` is the hub's commit, or a hash of a local folder's files."""

    name: str
    revision: str

    def folder(self, patterns: Sequence[str] = MODEL_FILES) -> Path:
        """The model's files, downloaded on first use."""
        if Path(self.name).is_absolute():
            return Path(self.name)
        try:
            return Path(
                hub.snapshot_download(
                    self.name,
                    revision=self.revision,
                    allow_patterns=list(patterns),
                    ignore_patterns=["onnx/*", "openvino/*"],
                    tqdm_class=_BarIfSlow,
                )
            )
        except Exception as error:
            raise MillError(f"Cannot download {self.name}: {first_line(error)}") from error


def resolve(name: str, marker: str, store: Store | None = None) -> Model:
    """Finds the model that has the file `marker`. With a store, it keeps its first revision.

    `name@revision` asks for a branch, tag or commit. A store's settings name a folder by its
    absolute path, so there the current folder never stands in for the hub.
    """
    if (folder := Path(name)).is_dir() and (folder.is_absolute() or not store):
        if not (folder / marker).exists():
            raise SettingsError(f"The model folder {name} has no {marker}.")
        return Model(str(folder.absolute()), _folder_revision(folder, store) if store else "")
    repository, _, revision = name.partition("@")
    pins = (store and store.get(PINS, Pins)) or Pins({})
    if name not in pins.root:
        try:
            file = hub.hf_hub_download(repository, marker, revision=revision or None)
        except Exception as error:
            raise SettingsError(
                f"{name} is not a folder, and its {marker} cannot be had from the Hugging Face "
                f"hub: {first_line(error)}"
            ) from error
        pins.root[name] = Path(file).parents[marker.count("/")].name
        if store and store.exists:
            store.put_record(PINS, pins)
    return Model(repository, pins.root[name])


def _folder_revision(folder: Path, store: Store) -> str:
    paths = {path for pattern in MODEL_FILES for path in folder.rglob(pattern)}
    files = [
        SourceFile(path, name, path.stat().st_size, stamp_of(path.stat()))
        for path in paths
        if not (name := path.relative_to(folder).as_posix()).startswith(".")
    ]
    return key_of(checksums(store, f"models/{key_of(str(folder))}", files))
