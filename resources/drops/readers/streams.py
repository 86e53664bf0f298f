"""Open a file as decompressed bytes, failing loudly where it is cut short or damaged."""

import io
import sys
from bz2 import BZ2File
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAFile
from typing import Any

from xopen import xopen

from io_managers.errors import MillError
from resources.drops.readers.source import Source, open_raw

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["CHUNK_BYTES", "damaged", "open_bytes", "open_stored", "zstd"]

CHUNK_BYTES = 1 << 20
DICTIONARY_FRAME = (0x184D2A5D).to_bytes(4, "little")
ZSTD_FRAME = (0xFD2FB528).to_bytes(4, "little")
MAX_DICTIONARY_BYTES = 32 << 20


def damaged(cause: object) -> MillError:
    """The error for a file whose container is broken, unless the disk or the network failed."""
    if isinstance(cause, OSError) and cause.errno:
        return MillError(f"cannot be read: {cause.strerror}")
    return MillError(f"truncated or corrupt: {cause}")


class _Watched(io.BufferedReader):
    """A file that knows whether it was read to its end."""

    is_exhausted = False

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.is_exhausted = not data
        return data


class _Checked(io.RawIOBase):
    """Gives the faults of all decompressors, each with its own exception class, one error."""

    def __init__(self, file: _Watched, decompressed: Any) -> None:
        self.file, self.decompressed = file, decompressed

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return int(self.decompressed.tell())

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self.decompressed.readinto(buffer)
        except Exception as error:
            raise damaged(error) from error
        if size == 0:
            self._check_end()
        return size

    def _check_end(self) -> None:
        """bz2 and xz stop quietly at a damaged later stream, and gzip accepts an empty file."""
        if isinstance(self.decompressed, BZ2File | LZMAFile) and not self.file.is_exhausted:
            raise damaged("unreadable data follows a compressed stream")
        if self.decompressed is not self.file and not self.file.tell():
            raise damaged("a compressed file of 0 bytes")


@contextmanager
def open_bytes(path: Source) -> Iterator[io.BufferedReader]:
    """The file's content. `peek()` gives its first `CHUNK_BYTES`."""
    with _Watched(open_raw(path)) as file, _decompressed(file) as decompressed:
        yield io.BufferedReader(_Checked(file, decompressed), CHUNK_BYTES)


def open_stored(path: Source) -> io.BufferedReader:
    """The file's own bytes, in which one can seek."""
    return _Watched(open_raw(path), CHUNK_BYTES)


def _decompressed(file: _Watched) -> Any:
    """A .warc.zst may start with a skippable frame: 4 bytes of magic, 4 of size, then the
    dictionary of all later frames, which may be compressed itself."""
    if not file.peek().startswith(DICTIONARY_FRAME):
        return xopen(file, "rb", threads=0)
    size = int.from_bytes(file.read(8)[4:], "little")
    content = file.read(min(size, MAX_DICTIONARY_BYTES))
    try:
        if content.startswith(ZSTD_FRAME):
            content = zstd.ZstdDecompressor().decompress(content, MAX_DICTIONARY_BYTES)
        return zstd.open(file, zstd_dict=zstd.ZstdDict(content))
    except (zstd.ZstdError, ValueError) as error:
        raise damaged(error) from error
