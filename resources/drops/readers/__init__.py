"""Read one corpus file as a stream of rows and rejects.

A file's name picks its format. Each format is a module with one function, `read`, imported only
when such a file is read. A bad row becomes a `Reject`; a bad file raises `MillError`.
A format that can be read from the middle also has `read_span` and `count_rows`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from posixpath import basename, splitext
from types import ModuleType

from io_managers.errors import MillError
from resources.drops.readers.rows import PassedOver, Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source, Span

__all__ = [
    "InputSettings",
    "PassedOver",
    "Reject",
    "Row",
    "Span",
    "count_rows",
    "has_spans",
    "is_one_document",
    "is_page",
    "is_readable",
    "is_source_code",
    "read_rows",
]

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
    ".html": "html_page",
    ".htm": "html_page",
    ".xhtml": "html_page",
}
SOURCE_CODE = re.compile(
    r"(gnu)?makefile|dockerfile|rakefile|gemfile|.+\.("
    r"py|pyi|pyx|[cm]?js|jsx|[cm]?ts|tsx|vue|svelte|css|scss|less|php|rb|pl|pm|lua|tcl|r|jl"
    r"|c|h|cc|cpp|cxx|hh|hpp|hxx|tcc|cu|cuh|m|mm|s|asm|rs|go|zig|nim|swift|dart|f|f90|f95|pas"
    r"|java|kt|kts|scala|groovy|gradle|cs|fs|vb|hs|ml|mli|ex|exs|erl|clj|cljs|lisp|el|scm"
    r"|sh|bash|zsh|ps1|bat|sql|proto|sol|tf|cmake|mk)",
    re.DOTALL,
)


@lru_cache(maxsize=1 << 16)  # A listing asks several times about each file.
def _format(name: str) -> str | None:
    name = basename(name).lower()
    stem, suffix = splitext(name)
    if suffix in COMPRESSIONS:
        return FORMATS.get(splitext(stem)[1])
    return "source_code" if SOURCE_CODE.fullmatch(name) else FORMATS.get(suffix)


def is_readable(name: str) -> bool:
    """Whether a file of this name has a reader."""
    return _format(name) is not None


def is_one_document(name: str) -> bool:
    """Whether a file of this name is a single document."""
    return _format(name) in ("plain_text", "html_page", "source_code")


def is_page(name: str) -> bool:
    """Whether a file of this name is an HTML page."""
    return _format(name) == "html_page"


def is_source_code(name: str) -> bool:
    """Whether a file of this name is in a programming language."""
    return _format(name) == "source_code"


def has_spans(name: str) -> bool:
    """Whether a file of this name may be readable from the middle."""
    return FORMATS.get(splitext(name.lower())[1]) in ("json_rows", "parquet")


def count_rows(path: Source, span: Span) -> int:
    """How many row numbers the span takes. `MillError` says that the file cannot be read so."""
    with _reader(path) as reader:
        return int(reader.count_rows(path, span))


def read_rows(
    path: Source, settings: InputSettings, span: Span | None = None
) -> Iterator[Row | Reject]:
    """Yield every row of the file, or of a span of it, in order, in bounded memory.

    `MillError` may come after any number of rows, even after the last: publish nothing earlier.
    """
    with _reader(path) as reader:
        yield from reader.read_span(path, settings, span) if span else reader.read(path, settings)


@contextmanager
def _reader(path: Source) -> Iterator[ModuleType]:
    module = _format(path.name)
    if module is None:
        raise MillError(f"unknown kind of file; the known ones end in {', '.join(FORMATS)}")
    try:
        yield import_module(f"{__name__}.{module}")
    except UnicodeError as error:
        raise MillError(f"truncated or corrupt: {error}") from error
    except OSError as error:
        raise MillError(f"cannot be read: {error.strerror or error}") from error
