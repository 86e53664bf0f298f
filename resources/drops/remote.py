"""Files in object storage, listed and streamed through fsspec. It finds its own credentials."""

import errno
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, cast

from io_managers.errors import SettingsError, first_line

EXTRAS = {"s3": "s3", "gs": "gcs", "hf": None}
"""The schemes that are read, each with the extra that it needs."""

TAGS = {
    "md5Hash": "md5-base64",
    "generation": "generation",
    "ETag": "etag",
    "blob_id": "git-blob",
    "xet_hash": "xet",
}
"""What a listing may say of a file's content, best first, and our name for it."""

BLOCK_BYTES = 4 << 20


def is_url(source: str) -> bool:
    return re.match(r"[\w:+-]+://", source) is not None


def checked_url(url: str) -> str:
    """No message repeats the URL, which may hold a secret."""
    scheme, _, path = url.partition("://")
    if scheme not in EXTRAS:
        raise SettingsError("Drops are a local path, or a URL with s3://, gs:// or hf://.")
    if re.search(r"^[^/]*[:@]|\?", path):
        raise SettingsError(
            "The URL of the drops must hold no user, password or query. Put credentials in the "
            "environment."
        )
    if not path.partition("/")[0]:
        raise SettingsError(f"The URL of the drops names no bucket after {scheme}://.")
    return url.rstrip("/")


@dataclass(frozen=True, eq=False)  # So blocks are cached for one listing's file, and no longer.
class RemoteFile:
    """`tag` changes with the content, and says what it is, as in `etag:9b2cf535`."""

    url: str
    size: int
    tag: str
    changed_at: float

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_unchanged(self) -> bool:
        with _as_os_error():
            system, path = _locate(self.url)
            system.invalidate_cache(path)
            now = _described(self.url, system.info(path))
        return (now.size, now.tag) == (self.size, self.tag)


def list_files(url: str) -> dict[str, RemoteFile]:
    """All files below the URL by relative name, in the order of a walk. A file's own name is ""."""
    with _as_os_error():
        system, root = _locate(url)
        system.invalidate_cache()
        try:
            found = system.find(root, detail=True)
        except FileNotFoundError:
            return {}
    files = {}
    for path in sorted(found, key=lambda path: path.split("/")):
        below = path.removeprefix(root)
        if not below.endswith("/"):  # Some tools leave an empty object for a folder.
            files[below.removeprefix("/")] = _described(url + below, found[path])
    return files


def open_remote(file: RemoteFile) -> io.RawIOBase:
    """Fetches only the blocks that are read. The client tries again after a cut connection."""
    from fsspec.spec import AbstractBufferedFile

    stream = AbstractBufferedFile(None, file.url, size=file.size, cache_type="none")
    stream.name, stream.cache = file.name, _blocks(file)
    return cast(io.RawIOBase, stream)


@lru_cache(maxsize=1)  # A text file is opened up to three times.
def _blocks(file: RemoteFile) -> Any:
    """The cache takes a short block for a whole one, so each is checked on its way in."""
    from fsspec.caching import BlockCache

    with _as_os_error():
        system, path = _locate(file.url)
        handle = system.open(path, "rb", cache_type="none")

    def fetch(start: int, end: int) -> bytes:
        size = min(end, file.size) - start
        with _as_os_error():
            handle.seek(start)
            data: bytes = handle.read(size)
            if len(data) != size:
                raise OSError(f"the server sent {len(data):,} bytes where {size:,} were due")
        return data

    return BlockCache(BLOCK_BYTES, fetch, file.size, maxblocks=8)  # Parquet's columns interleave.


def _locate(url: str) -> tuple[Any, str]:
    import fsspec

    scheme = url.partition("://")[0]
    try:
        system, path = fsspec.url_to_fs(url)
    except ImportError as error:
        raise SettingsError(
            f"Drops at {scheme}:// need an extra. In corpusmill's folder, run: "
            f"pip install '.[{EXTRAS[scheme]}]'"
        ) from error
    return system, path


def _described(url: str, info: dict[str, Any]) -> RemoteFile:
    tags = (f"{name}:{info[key]}".replace('"', "") for key, name in TAGS.items() if info.get(key))
    if (tag := next(tags, None)) is None:
        raise OSError(errno.EIO, "the listing has nothing by which to notice a changed file")
    time = info.get("LastModified") or info.get("mtime")
    return RemoteFile(url, info["size"], tag, time.timestamp() if isinstance(time, datetime) else 0)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Each client has its own exceptions, and may quote a signed URL in them."""
    try:
        yield
    except SettingsError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        if isinstance(error, FileNotFoundError):
            reason = "No such file"
        raise OSError(errno.EIO, re.sub(r"\?[^\s'\"]+|(?<=://)\S*@", "", reason)) from error
