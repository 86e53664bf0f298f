"""Finds the drops in a folder or at a URL, and the files of each."""

import os
import re
import stat
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import join

from io_managers.digests import key_of
from resources.drops.readers import InputSettings, is_page, is_source_code
from resources.drops.remote import RemoteFile, is_url, list_files
from resources.drops.sites import beside_the_pages, is_for_browsers, is_site
from resources.drops.source_trees import (
    INSTALLED,
    MANIFEST,
    PASSED_OVER,
    TOOLS,
    holds_data,
    is_beside_the_code,
    is_corpus,
)

PLAIN_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
GIT = {".git", ".gitignore"}
DATA_ONLY = InputSettings(source_files="never")


@dataclass(frozen=True)
class SourceFile:
    path: Path | RemoteFile
    name: str
    size: int
    stamp: str
    source_id: str | None = None
    """For a file of code: its path in the source tree."""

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


@dataclass
class _Folder:
    """All that was found for a drop, before its files are chosen. `name` is "" for loose files."""

    drop: Drop
    name: str = ""
    files: list[SourceFile] = field(default_factory=list)
    broken_links: dict[str, str] = field(default_factory=dict)
    is_clone: bool = False

    @property
    def is_project(self) -> bool:
        return self.is_clone or any(MANIFEST.fullmatch(file.name) for file in self.files)

    @property
    def has_code(self) -> bool:
        return any(is_source_code(file.name) for file in self.files)

    @property
    def by_name(self) -> dict[str, SourceFile]:
        return {file.name: file for file in self.files}

    def holds_data(self, settings: InputSettings) -> bool:
        files = self.by_name
        return is_site(files, self.is_clone) or holds_data(files, self.is_clone, settings)


def partition_key(name: str) -> str:
    """The name itself if it is safe in a path and a URL, else a slug of it with its hash."""
    if PLAIN_KEY.fullmatch(name) and ".." not in name:
        return name
    slug = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "drop"
    return f"{slug}~{key_of(name)[:12]}"


def stamp_of(status: os.stat_result) -> str:
    """Changes whenever the file does, even if its size and modification time are put back."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def find_drops(source: str | Path, store: Path, settings: InputSettings = DATA_ONLY) -> list[Drop]:
    """One drop for each subfolder, and one for the files beside them. Some may hold no file."""
    folders = _listed(str(source)) if is_url(str(source)) else _walked(Path(source), store)
    top = next((folder for folder in folders if not folder.name), _Folder(Drop("")))
    paths = {join(folder.name, file.name): file for folder in folders for file in folder.files}
    is_whole = top.is_project or any(map(is_page, top.by_name))  # Its folders may be its parts.
    parts = beside_the_pages(paths, top.is_clone, settings) if is_whole else set()

    def as_data_set(folder: _Folder) -> Drop:
        if is_whole and (folder is top or not folder.is_clone):
            return _as_data_set(
                folder, {n for n in folder.by_name if join(folder.name, n) in parts}
            )
        return _as_data_set(folder, beside_the_pages(folder.by_name, folder.is_clone, settings))

    if settings.source_files == "never" or not any(folder.has_code for folder in folders):
        return list(map(as_data_set, folders))
    is_forced = settings.source_files == "always"
    own = [join(f.name, name) for f in folders if not f.is_clone for name in f.by_name]
    has_site = is_site(own, top.is_clone)
    has_data = has_site or holds_data(paths, top.is_clone, settings)
    if (top.is_project or top.has_code) and (not has_data or (is_forced and top.is_project)):
        return [_as_source_tree(folder, folder.name) for folder in folders]

    def is_source_tree(folder: _Folder) -> bool:
        is_tools = folder is top or TOOLS.fullmatch(folder.name) or top.is_project
        if has_data and is_tools and not (folder.is_clone and folder is not top):
            return False
        code = filter(is_source_code, folder.by_name)
        if has_site and is_whole and not folder.is_project and all(map(is_for_browsers, code)):
            return False
        return (folder.has_code or folder.is_project) and not folder.holds_data(settings)

    return [
        _as_source_tree(f) if (is_forced and f.has_code) or is_source_tree(f) else as_data_set(f)
        for f in folders
    ]


def _as_data_set(folder: _Folder, not_read: Collection[str]) -> Drop:
    drop = folder.drop
    for file in folder.files:
        if error := folder.broken_links.get(file.name):
            drop.errors.append(error)
        elif is_corpus(file.name) and not (is_source_code(file.name) or file.name in not_read):
            drop.files.append(file)
        elif not PASSED_OVER.fullmatch(file.path.name):
            drop.unread.append(file.name)
    return drop


def _as_source_tree(folder: _Folder, place: str = "") -> Drop:
    """`place` is the folder's own path in the tree. An installed folder is named once, whole."""
    drop, installed = folder.drop, dict[str, None]()
    for file in folder.files:
        path = join(place, file.name)
        if found := INSTALLED.match(path):
            installed[found[0].removeprefix(join(place, ""))] = None
        elif file.name in folder.broken_links or not is_corpus(path) or is_beside_the_code(path):
            drop.unread.append(file.name)
        else:
            drop.files.append(replace(file, source_id=path) if is_source_code(path) else file)
    drop.unread[:0] = installed
    return drop


def _file_drop_name(name: str) -> str:
    return name.split(".")[0] or name


def _loose_drop_name(name: str, folders: Collection[str]) -> str:
    return f"{name} (loose files)" if name in folders else name


def _listed(url: str) -> list[_Folder]:
    files, name = list_files(url), url.rpartition("/")[2]
    if list(files) == [""]:
        files, name = {name: files[""]}, _file_drop_name(name)
    folders = {path.partition("/")[0] for path in files if "/" in path}
    found: dict[str, _Folder] = {}
    for path, file in files.items():
        *above, last = path.split("/")
        own = above.pop(0) if above and not above[0].startswith(".") else ""
        if own not in found:
            found[own] = _Folder(Drop(own or _loose_drop_name(name, folders)), own)
        found[own].is_clone |= [*above, last][0] in GIT
        if last and not any(folder.startswith(".") for folder in above):
            listed = SourceFile(file, "/".join([*above, last]), file.size, file.tag)
            _add_file(found[own], listed, file.changed_at)
    return list(found.values())


def _walked(source: Path, store: Path) -> list[_Folder]:
    """Unlike a listing, a folder may have links, and parts that cannot be read."""
    if not source.exists():
        return []
    if not source.is_dir():
        return [_gather(_file_drop_name(source.name), source.parent, [source], store)]
    entries = sorted(source.iterdir())
    folders = [path for path in entries if path.is_dir() and not path.name.startswith(".")]
    loose = [path for path in entries if not path.is_dir() or path.name in GIT]
    return [
        _gather(_loose_drop_name(source.name, [f.name for f in folders]), source, loose, store),
        *(_gather(folder.name, folder, [folder], store) for folder in folders),
    ]


def _gather(name: str, base: Path, paths: list[Path], store: Path) -> _Folder:
    folder = _Folder(Drop(_printable(name)), _printable(name) if paths == [base] else "")
    visited = {store.resolve()}  # A link may lead back up, or to the store.
    waiting, start = paths[::-1], len(base.parts)
    while waiting:
        path = waiting.pop()
        relative = _printable("/".join(path.parts[start:]) or ".")
        hidden = path.name.startswith(".") and path != base
        folder.is_clone |= relative in GIT
        try:
            status = path.stat()
            if not stat.S_ISDIR(status.st_mode):
                file = SourceFile(path, relative, status.st_size, stamp_of(status))
                _add_file(folder, file, status.st_ctime, stat.S_ISREG(status.st_mode))
            elif not hidden and (real := path.resolve()) not in visited:
                visited.add(real)
                waiting += sorted(path.iterdir(), key=lambda entry: entry.name, reverse=True)
        except OSError as error:
            if hidden:
                continue
            if os.path.islink(path) and not os.path.exists(path):  # It may stand for missing data.
                folder.files.append(SourceFile(path, relative, 0, ""))
                folder.broken_links[relative] = f"{relative}: {error.strerror}"
            else:
                folder.drop.errors.append(f"{relative}: {error.strerror}")
    return folder


def _add_file(
    folder: _Folder, file: SourceFile, changed_at: float, is_regular: bool = True
) -> None:
    drop = folder.drop
    # Hidden files count as activity: rsync copies under a hidden name.
    drop.changed_at = max(drop.changed_at, changed_at)
    if file.name == "_SUCCESS":
        drop.marked_done_at = changed_at
    if file.path.name.startswith("."):
        return
    if is_regular:
        folder.files.append(file)
    else:
        drop.unread.append(file.name)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
