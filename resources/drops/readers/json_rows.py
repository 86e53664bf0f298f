"""JSON Lines, one JSON array, or pretty-printed objects. The content tells which, not the name.

msgspec parses about 1 GB/s and, unlike orjson, can leave every number as it was written. A row that
it refuses is mended and tried once more, to save those with NaN, Infinity, a lone surrogate, a huge
integer or a comma at the end.
"""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
import pyarrow as pa

from io_managers.errors import MillError
from resources.drops.readers.fields import Record, to_rows
from resources.drops.readers.json_split import (
    BROKEN_JSON,
    check_is_one_row,
    spans_lines,
    split_values,
)
from resources.drops.readers.rows import BAD_BYTES, MAX_ROW_BYTES, TOO_LARGE, Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source, Span
from resources.drops.readers.streams import CHUNK_BYTES, open_bytes, open_stored

_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode
# msgspec refuses an integer of over 4,300 digits. This suffix makes it a float for a moment.
_AS_FLOAT = "E-0000"
_decode_mended = msgspec.json.Decoder(
    float_hook=lambda number: msgspec.Raw(number.removesuffix(_AS_FLOAT))
).decode
# Strings are matched first, so that only numbers outside them are captured.
_ODD_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)|(?<![\d.])(\d{4000,}+)(?![.eE])')
# Escaped backslashes and whole pairs are matched first, so that only a lone half is captured.
_SURROGATE = re.compile(r"\\(?i:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f][\da-f]{2}))")
_PLAIN_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{[^\0]")  # Neither compressed nor UTF-16.


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    with open_bytes(path) as stream:
        utf8 = _as_utf8(stream)
        records = _values(utf8) if spans_lines(utf8.peek()) else _lines(utf8)
        yield from to_rows(records, settings)


def read_span(path: Source, settings: InputSettings, span: Span) -> Iterator[Row | Reject]:
    with open_stored(path) as stream:
        if span.start:
            stream.seek(span.start - 1)
            _skip_rest(stream, stream.read(1))
        yield from to_rows(_lines(stream, span), settings)


def count_rows(path: Source, span: Span) -> int:
    with open_stored(path) as stream:
        head = stream.read(CHUNK_BYTES)
        if not _PLAIN_START.match(head) or spans_lines(head):
            raise MillError("it is not plain JSON Lines")
        stream.seek(first := max(span.start - 1, 0))
        starts = range(first, span.stop - 1, CHUNK_BYTES)
        chunks = (stream.read(min(CHUNK_BYTES, span.stop - 1 - start)) for start in starts)
        return (not span.start) + sum(chunk.count(b"\n") for chunk in chunks)


def _as_utf8(stream: io.BufferedReader) -> io.BufferedReader:
    encoding = json.detect_encoding(stream.peek())
    if encoding.startswith("utf-8"):
        return stream
    utf8 = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
    return io.BufferedReader(utf8, CHUNK_BYTES)


def _skip_rest(stream: io.BufferedReader, line: bytes) -> None:
    while line and not line.endswith(b"\n"):
        line = stream.readline(CHUNK_BYTES)


def _lines(stream: io.BufferedReader, span: Span | None = None) -> Iterator[Record]:
    for number in count(span.rows_before + 1 if span else 1):
        if (span and stream.tell() >= span.stop) or not (
            line := stream.readline(MAX_ROW_BYTES + 1)
        ):
            return
        if len(line) > MAX_ROW_BYTES:
            _skip_rest(stream, line)
            yield number, TOO_LARGE
            continue
        fields = _parse(line)
        if fields != BROKEN_JSON or line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, fields


def _values(stream: io.BufferedReader) -> Iterator[Record]:
    for number, value in enumerate(split_values(stream), 1):
        fields = TOO_LARGE if len(value) > MAX_ROW_BYTES else _parse(value)
        if fields == BROKEN_JSON:
            check_is_one_row(number, value)
        yield number, fields


def _parse(row: bytes) -> dict[str, Any] | str:
    """A row's fields, or the reason to reject it."""
    try:
        value = _decode(row)
    except (ValueError, RecursionError):
        try:
            value = _decode_mended(_mended(row.decode("utf-8-sig")))
        except UnicodeDecodeError:
            return BAD_BYTES
        except (ValueError, RecursionError):
            return BROKEN_JSON
    return value if isinstance(value, dict) else "not a JSON object"


def _mended(row: str) -> str:
    row = _SURROGATE.sub(lambda m: "\ufffd" if m[1] else m[0], row)
    row = _ODD_NUMBER.sub(lambda m: "null" if m[1] else m[0] + _AS_FLOAT if m[2] else m[0], row)
    return row.rstrip().removesuffix(",")
