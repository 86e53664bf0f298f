"""A reader's file, on a disk or in object storage."""

import io
from pathlib import Path
from typing import NamedTuple

from resources.drops.remote import RemoteFile, open_remote

Source = Path | RemoteFile


class Span(NamedTuple):
    """The rows of a file that begin in a range of its bytes. Their numbers follow `rows_before`."""

    start: int
    stop: int
    rows_before: int = 0


def open_raw(path: Source) -> io.RawIOBase:
    return io.FileIO(str(path)) if isinstance(path, Path) else open_remote(path)
