"""Text and Markdown files: one document each, without an id."""

from collections.abc import Iterator

from resources.drops.readers.decoding import WRONG_ENCODING, find_encoding, has_bad_bytes, open_text
from resources.drops.readers.rows import MAX_ROW_BYTES, TOO_LARGE, Reject, Row, make_row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source

SMALL = 1 << 16


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    yield text_row(read_text(path, settings))


def read_text(path: Source, settings: InputSettings) -> str:
    with open_text(path, find_encoding(path, settings)) as stream:
        stream.reconfigure(newline=None)  # CRLF becomes LF
        text = stream.read(SMALL)  # Asking for 64 MiB at once would allocate them for every file.
        return text + stream.read(MAX_ROW_BYTES) if len(text) == SMALL else text


def text_row(text: str) -> Row | Reject:
    if len(text) > MAX_ROW_BYTES:
        return Reject(1, TOO_LARGE)
    return Reject(1, WRONG_ENCODING) if has_bad_bytes(text) else make_row(1, None, text, {})
