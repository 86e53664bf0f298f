"""Keeps a fitted model twice, since it cannot be derived again once the corpus has moved on."""

from io_managers.digests import digest
from io_managers.errors import MillError
from io_managers.records import Output, Shard, Version
from io_managers.store import Store

COPIES = ("models", "models-backup")


def freeze(store: Store, asset: str, data: bytes, rows: int) -> Output:
    content = digest(data).hex()
    copies = [
        Shard(path=f"{folder}/{asset}/{content}.safetensors", checksum=content, rows=rows)
        for folder in COPIES
    ]
    for copy in copies:
        store.put(copy.path, data)
    return Output(tables={asset: copies[:1], "backup": copies[1:]})


def model_id(version: Version) -> str:
    return version.shards[0].checksum


def thaw(store: Store, version: Version) -> bytes:
    """The model's bytes, from the first copy that is whole."""
    for copy in version.shards:
        path = store.root / copy.path
        if path.exists() and digest(data := path.read_bytes()).hex() == copy.checksum:
            return data
    raise MillError(
        f"Both copies of the {version.node.asset} are lost. Restore {version.shards[0].path} "
        "from a backup, or make a new one with `corpusmill refit`."
    )


def mend(store: Store, version: Version) -> Version:
    data = thaw(store, version)
    for copy in version.shards:
        store.put(copy.path, data)
    return version
