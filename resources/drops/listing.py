"""Finds the drops in a folder or at a URL, and the files of each."""

import os
import re
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from io_managers.digests import key_of
from resources.drops.readers import is_readable
from resources.drops.remote import RemoteFile, is_url, list_files

PLAIN_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
PASSED_OVER = re.compile(
    r"_SUCCESS|readme(\.(md|txt|rst))?|.*\.(md5|sha\d+|crc)(sum)?(\.txt)?"
    r"|(md5|sha\d+|check)sums?(\.txt)?",
    re.IGNORECASE | re.DOTALL,
)
NOT_CORPUS = re.compile(r"(dataset_infos?|dataset_dict|state)\.json|LICENSE\.(txt|md)")


@dataclass(frozen=True)
class SourceFile:
    path: Path | RemoteFile
    name: str
    size: int
    stamp: str

    def is_unchanged(self) -> bool:
        if isinstance(self.path, RemoteFile):
            return self.path.is_unchanged()
        return self.path.exists() and stamp_of(self.path.stat()) == self.stamp


@dataclass
class Drop:
    name: str
    files: list[SourceFile] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    changed_at: float = 0.0
    marked_done_at: float = 0.0

    @property
    def key(self) -> str:
        return partition_key(self.name)

    @property
    def cache(self) -> str:
        """The name under which the store caches its files' checksums."""
        return f"drops/{self.key}"

    def is_settled(self, now: float, quiet_seconds: float) -> bool:
        """Whether copying is over: `_SUCCESS` came last, or nothing has changed for a while."""
        return self.marked_done_at >= self.changed_at or now - self.changed_at >= quiet_seconds


def partition_key(name: str) -> str:
    """The name itself if it is safe in a path and a URL, else a slug of it with its hash."""
    if PLAIN_KEY.fullmatch(name) and ".." not in name:
        return name
    slug = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "drop"
    return f"{slug}~{key_of(name)[:12]}"


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever the file does, even if its size and modification time are put back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def find_drops(source: str | Path, store: Path) -> list[Drop]:
    """One drop for each subfolder, and one for the files beside them. Some may hold no file."""
    return _listed(str(source)) if is_url(str(source)) else _walked(Path(source), store)


def _file_drop_name(name: str) -> str:
    return name.split(".")[0] or name


def _loose_drop_name(name: str, folders: Collection[str]) -> str:
    return f"{name} (loose files)" if name in folders else name


def _listed(url: str) -> list[Drop]:
    files, name = list_files(url), url.rpartition("/")[2]
    if list(files) == [""]:
        files, name = {name: files[""]}, _file_drop_name(name)
    folders = {path.partition("/")[0] for path in files if "/" in path}
    drops: dict[str, Drop] = {}
    for path, file in files.items():
        *above, last = path.split("/")
        if last and not any(folder.startswith(".") for folder in above):
            own = above.pop(0) if above else _loose_drop_name(name, folders)
            found = SourceFile(file, "/".join([*above, last]), file.size, file.tag)
            _add_file(drops.setdefault(own, Drop(own)), found, file.changed_at)
    return list(drops.values())


def _walked(source: Path, store: Path) -> list[Drop]:
    """Unlike a listing, a folder may have links, and parts that cannot be read."""
    if not source.exists():
        return []
    if not source.is_dir():
        return [_gather(_file_drop_name(source.name), source.parent, [source], store)]
    entries = sorted(source.iterdir())
    folders = [path for path in entries if path.is_dir() and not path.name.startswith(".")]
    loose = [path for path in entries if not path.is_dir()]
    return [
        _gather(_loose_drop_name(source.name, [f.name for f in folders]), source, loose, store),
        *(_gather(folder.name, folder, [folder], store) for folder in folders),
    ]


def _gather(name: str, base: Path, paths: list[Path], store: Path) -> Drop:
    drop = Drop(_printable(name))
    visited = {store.resolve()}  # A link may lead back up, or to the store.
    waiting = paths[::-1]
    while waiting:
        path = waiting.pop()
        relative = _printable(path.relative_to(base).as_posix())
        hidden = path.name.startswith(".") and path != base
        try:
            status = path.stat()
            if not stat.S_ISDIR(status.st_mode):
                file = SourceFile(path, relative, status.st_size, stamp_of(status))
                _add_file(drop, file, status.st_ctime, stat.S_ISREG(status.st_mode))
            elif not hidden and path.resolve() not in visited:
                visited.add(path.resolve())
                waiting += sorted(path.iterdir(), reverse=True)
        except OSError as error:
            if not hidden:
                drop.errors.append(f"{relative}: {error.strerror}")
    return drop


def _add_file(drop: Drop, file: SourceFile, changed_at: float, is_regular: bool = True) -> None:
    # Hidden files count as activity: rsync copies under a hidden name.
    drop.changed_at = max(drop.changed_at, changed_at)
    if file.name == "_SUCCESS":
        drop.marked_done_at = changed_at
    name = file.path.name
    if name.startswith(".") or PASSED_OVER.fullmatch(name):
        return
    if is_regular and is_readable(name) and not NOT_CORPUS.fullmatch(name):
        drop.files.append(file)
    else:
        drop.unread.append(file.name)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
