"""Read one corpus file as a stream of rows and rejects.

A file's name picks its format. Each format is a module with one function, `read`, imported only
when such a file is read. A bad row becomes a `Reject`; a bad file raises `MillError`.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath

from io_managers.errors import MillError
from resources.drops.readers.rows import Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source

__all__ = ["InputSettings", "Reject", "Row", "is_one_document", "is_readable", "read_rows"]

COMPRESSIONS = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}
FORMATS = {
    ".jsonl": "json_rows",
    ".ndjson": "json_rows",
    ".json": "json_rows",
    ".parquet": "parquet",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".wet": "warc",
    ".warc": "warc",
    ".csv": "csv_rows",
    ".tsv": "csv_rows",
    ".txt": "plain_text",
    ".md": "plain_text",
}


def _format(name: str) -> str | None:
    path = PurePath(name.lower())
    if path.suffix in COMPRESSIONS:
        path = path.with_suffix("")
    return FORMATS.get(path.suffix)


def is_readable(name: str) -> bool:
    """Whether a file of this name has a reader."""
    return _format(name) is not None


def is_one_document(name: str) -> bool:
    """Whether a file of this name is a single document."""
    return _format(name) == "plain_text"


def read_rows(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    """Yield every row of the file, in order, in bounded memory.

    `MillError` may come after any number of rows, even after the last: publish nothing earlier.
    """
    module = _format(path.name)
    if module is None:
        raise MillError(f"unknown kind of file; the known ones end in {', '.join(FORMATS)}")
    try:
        yield from import_module(f"{__name__}.{module}").read(path, settings)
    except UnicodeError as error:
        raise MillError(f"truncated or corrupt: {error}") from error
    except OSError as error:
        raise MillError(f"cannot be read: {error.strerror or error}") from error
