"""Finds the stored files that are missing, or whose bytes have changed."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from io_managers.digests import checksum
from io_managers.errors import MillError
from io_managers.folder import TWINNED, copies
from io_managers.records import Shard, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.progress import advance, track

SINGLE = ("receipts/*.json", "attempts/*/*.json", "cache/*/*.json")
MISSING, CHANGED = "is missing", "does not match its checksum"


class Damage(NamedTuple):
    """A record has no `version`. One that is `lost` has no whole copy, and is left in place."""

    path: str
    fault: str
    version: Version | None = None
    lost: bool = False


def damaged_records(store: Store) -> Iterator[Damage]:
    for record in (path for pattern in (*TWINNED, *SINGLE) for path in store.records(pattern)):
        both = copies(record)
        broken = [copy for copy in both if not store.whole_record(copy)]
        for copy in broken:
            fault = CHANGED if (store.root / copy).exists() else MISSING
            yield Damage(copy, fault, lost=len(broken) > 1)


def known_versions(store: Store) -> tuple[list[Version], list[Damage]]:
    """The published versions with their lineage, as far as their records can be read."""
    versions: dict[str, Version] = {}
    lost = []
    for node in store.nodes("published"):
        try:
            if (version := store.published(node)) and version.key not in versions:
                versions |= {each.key: each for each in store.lineage([version])}
        except MillError as error:
            lost.append(Damage(f"The lineage of {node}", f"is broken: {error}"[:-1], lost=True))
    return list(versions.values()), lost


def damaged_shards(compute: Compute, versions: Sequence[Version]) -> Iterator[Damage]:
    store = compute.store

    def fault_of(shard: Shard) -> str | None:
        try:
            return CHANGED if checksum(store.root / shard.path) != shard.checksum else None
        except OSError as error:
            return MISSING if isinstance(error, FileNotFoundError) else f"is unreadable: {error}"

    published_last = sorted(versions, key=lambda version: store.published(version.node) == version)
    owners = {shard.path: (shard, v) for v in published_last for shard in v.shards}
    with track("checksums", len(owners), "files"), ThreadPoolExecutor(compute.workers) as threads:
        faults = threads.map(fault_of, (shard for shard, _ in owners.values()))
        for (shard, version), fault in zip(owners.values(), faults, strict=True):
            advance(1)
            if fault:
                yield Damage(shard.path, fault, version)
