"""Open CSV and text files, which do not declare their encoding, as text."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager

import chardet

from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source
from resources.drops.readers.streams import CHUNK_BYTES, open_bytes

WRONG_ENCODING = "invalid bytes; if the file is not UTF-8, set input.encoding"

SAMPLE_BYTES = 64 << 10
EXCEL_CODE_PAGES = [
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "mac_roman"),
]


@contextmanager
def open_text(path: Source, encoding: str) -> Iterator[io.TextIOWrapper]:
    """The file's text, with line ends as they are. `has_bad_bytes` finds what did not decode."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")


def has_bad_bytes(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def find_encoding(path: Source, settings: InputSettings) -> str:
    """Unicode if the file is marked so or is mostly UTF-8; else the set encoding, or cp1252.

    chardet takes UTF-8 with one stray byte for a code page, and mixes up code pages in short texts.
    So it is only asked to confirm cp1252. If it does not, the rows that are not UTF-8 are rejected.
    """
    with open_bytes(path) as stream:
        marked = json.detect_encoding(stream.peek()[:4])
        if marked != "utf-8":
            return marked
        sample = b""
        while len(sample) < SAMPLE_BYTES and (line := stream.readline(CHUNK_BYTES)):
            if not line.isascii():
                sample += line
    valid = sample.decode(errors="ignore")
    non_ascii_characters = len(valid) - len(valid.encode("ascii", "ignore"))
    if non_ascii_characters >= len(sample) - len(valid.encode()):
        return "utf-8"
    if settings.encoding:
        return settings.encoding
    guess = chardet.detect(sample, include_encodings=EXCEL_CODE_PAGES)["encoding"] or "utf-8"
    is_western = sample.decode(guess, "replace") == sample.decode("cp1252", "replace")
    return "cp1252" if is_western else "utf-8"
