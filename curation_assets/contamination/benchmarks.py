"""The files that `set_aside.benchmarks` names."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from curation_assets.contamination.items import read_items
from curation_assets.contamination.matching import RUN, Index, index_items
from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.drops.checksums import checksums
from resources.drops.listing import DATA_ONLY, SourceFile
from resources.drops.samples import files_at
from resources.progress import log


class Benchmarks(NamedTuple):
    """A file's `name` is what the column `benchmark` shows."""

    files: tuple[SourceFile, ...]
    checksums: dict[str, str]

    @classmethod
    def at(cls, paths: Sequence[str], store: Store) -> Self:
        """Refuses what the first row of each file shows to be wrong."""
        paths = list(dict.fromkeys(paths))
        names_collide = len({Path(path).name for path in paths}) < len(paths)
        files = []
        for path in paths:
            found, unread = files_at("set_aside.benchmarks", path, store, DATA_ONLY)
            _warn_of(path, tuple(unread))
            base = os.path.commonpath(paths) if names_collide else Path(path).parent
            for file in found:
                name = Path(str(file.path)).relative_to(base).as_posix()
                files.append(SourceFile(file.path, name, file.size, file.stamp))
                _check_start(files[-1])
        return cls(tuple(files), checksums(store, f"benchmarks/{key_of(paths)}", files))

    def load(self) -> Index:
        return _index(self.files)


@lru_cache
def _warn_of(path: str, unread: tuple[str, ...]) -> None:
    if unread:
        names = ", ".join(unread[:5]) + ", …" * (len(unread) > 5)
        log.warning(f"{path} has files of no known format. Their items are not looked for: {names}")


@lru_cache(maxsize=4096)
def _check_start(file: SourceFile) -> None:
    if not next(read_items(file), None):
        raise SettingsError(f"Setting set_aside.benchmarks: {file.name} holds no text.")


@lru_cache(maxsize=1)
def _index(files: tuple[SourceFile, ...]) -> Index:
    items = {file.name: list(read_items(file)) for file in files}
    index = index_items(items)
    for name, own in items.items():
        if lost := len(own) - index.passages.filter(benchmark=name)["item"].n_unique():
            log.warning(
                f"{name}: {lost:,} of its {len(own):,} items cannot be looked for. They have "
                f"under {RUN} words, or only stock phrases."
            )
    return index
