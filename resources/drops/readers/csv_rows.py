"""CSV and TSV. Every value stays a string, and a row's number is the line on which it starts."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import TextIO

from io_managers.errors import MillError
from resources.drops.readers.csv_header import Header, find_header
from resources.drops.readers.decoding import WRONG_ENCODING, find_encoding, has_bad_bytes, open_text
from resources.drops.readers.fields import Record, distinct, to_rows
from resources.drops.readers.rows import MAX_ROW_BYTES, TOO_LARGE, Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source

_DELIMITER_HINT = re.compile(r'"?sep=.\W*')  # Excel's optional first line
_HALF_QUOTED_CELL = re.compile(r'(^|\t)"(?!([^"\t]|"")*+"(\t|\r|$))')


class _RowTooLargeError(Exception):
    pass


class _Lines:
    """A file's lines for `csv.reader`, with a count of lines and a bound on each row's size."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.number, self.is_at_line_start = stream, 0, True
        self.start_row()

    def start_row(self) -> int:
        self.size = self.quotes = 0
        return self.number + 1

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._read()
        if not line:
            raise StopIteration
        if self.size <= MAX_ROW_BYTES:
            return line
        while line and (self.quotes % 2 or not self.is_at_line_start):
            line = self._read()
        raise _RowTooLargeError

    def _read(self) -> str:
        line = self.stream.readline(MAX_ROW_BYTES + 1)
        self.number += self.is_at_line_start
        self.is_at_line_start = line.endswith(("\r", "\n"))
        self.size += len(line)
        self.quotes += line.count('"')
        return line


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    csv.field_size_limit(max(MAX_ROW_BYTES, csv.field_size_limit()))
    encoding = find_encoding(path, settings)
    with open_text(path, encoding) as stream:
        header = find_header(stream, settings)
        if header is None:
            return
        is_quoted = header.delimiter != "\t" or not _is_plain_tsv(stream, len(header.names))
    with open_text(path, encoding) as stream:
        yield from to_rows(_records(_Lines(stream), header, is_quoted), settings)


def _is_plain_tsv(stream: TextIO, columns: int) -> bool:
    """Whether quotes are ordinary characters: each line is a full row, and some would not parse."""
    is_half_quoted = False
    while line := stream.readline(MAX_ROW_BYTES):
        if line.strip() and line.count("\t") != columns - 1:
            return False
        is_half_quoted = is_half_quoted or _HALF_QUOTED_CELL.search(line) is not None
    return is_half_quoted


def _records(lines: _Lines, header: Header, is_quoted: bool) -> Iterator[Record]:
    for number, line in enumerate(islice(lines, header.line), 1):
        if number < header.line and re.search(r"\w", line) and not _DELIMITER_HINT.fullmatch(line):
            yield number, "line above the header"
    keys = distinct(header.names)
    reader = csv.reader(
        lines,
        delimiter=header.delimiter,
        skipinitialspace=header.is_spaced,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
    )
    while True:
        number = lines.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except (csv.Error, _RowTooLargeError) as error:
            is_large = isinstance(error, _RowTooLargeError)
            if lines.quotes % 2 or (lines.number > number and not is_large):
                raise MillError(
                    f"the row on line {number} has a quote that is not closed, so where it ends "
                    'cannot be told; close it, and write a quote inside a field as ""'
                ) from error
            yield number, TOO_LARGE if is_large else "stray quote"
        else:
            if any(map(str.strip, cells)):
                yield number, _fields(cells, header.names, keys)


def _fields(cells: list[str], names: list[str], keys: list[str]) -> dict[str, str] | str:
    """A row's fields, or the reason to reject it. Cells missing at the end count as empty."""
    if any(map(has_bad_bytes, cells)):
        return WRONG_ENCODING
    if any(map(str.strip, cells[len(names) :])):
        return "more cells than the header"
    if [cell.strip("\ufeff ") for cell in cells] == names:
        return "repeated header"
    columns = zip_longest(names, keys, cells[: len(names)], fillvalue="")
    return {key: cell for name, key, cell in columns if name or cell}
