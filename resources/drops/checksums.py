"""Checksums of files outside the store. A file's size and times only cache its hash.

A remote file is never hashed. The tag that its listing gives stands in, under its own name.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydantic import RootModel

from io_managers.digests import checksum
from io_managers.errors import MillError
from io_managers.store import Store
from resources.drops.listing import SourceFile
from resources.progress import advance

Cache = RootModel[dict[str, tuple[str, str]]]


def known_checksums(store: Store, group: str, files: Sequence[SourceFile]) -> dict[str, str]:
    """The checksums, by file name, that can be had without reading a file."""
    entries = _cached(store, group)
    return {file.name: file.stamp for file in files if not isinstance(file.path, Path)} | {
        file.name: entry[1]
        for file in files
        if (entry := entries.get(file.name)) and entry[0] == file.stamp
    }


def checksums(store: Store, group: str, files: Sequence[SourceFile]) -> dict[str, str]:
    """The checksums of all the files, by name. Only new and touched ones are read."""
    known = known_checksums(store, group, files)
    if fresh := [file for file in files if file.name not in known]:
        with ThreadPoolExecutor(4) as threads:
            for file, content in zip(fresh, threads.map(_checksum, fresh), strict=True):
                known[file.name] = content
                advance(file.size)
        if store.exists:
            entries = _cached(store, group) | {f.name: (f.stamp, known[f.name]) for f in fresh}
            store.put_record(f"cache/{group}.json", Cache(entries))
    return known


def _cached(store: Store, group: str) -> dict[str, tuple[str, str]]:
    cache = store.get(f"cache/{group}.json", Cache)
    return cache.root if cache else {}


def _checksum(file: SourceFile) -> str:
    assert isinstance(file.path, Path)
    try:
        return checksum(file.path)
    except OSError as error:
        raise MillError(f"{file.name}: {error.strerror}") from error
