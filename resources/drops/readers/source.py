"""A reader's file, on a disk or in object storage."""

import io
from pathlib import Path

from resources.drops.remote import RemoteFile, open_remote

Source = Path | RemoteFile


def open_raw(path: Source) -> io.RawIOBase:
    return io.FileIO(str(path)) if isinstance(path, Path) else open_remote(path)
