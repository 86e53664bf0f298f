"""Find a table's header: the first line that, under some delimiter, names the text column."""

import csv
import io
from itertools import islice
from typing import NamedTuple, TextIO

from resources.drops.readers.fields import WHOLE_ROW, distinct, missing_column, text_name
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.streams import CHUNK_BYTES

SEARCHED_LINES = 20
DELIMITERS = "\t,;|"
NO_DELIMITER = "\ud800"  # in no decoded text: a table of one column need not quote its commas


class Header(NamedTuple):
    line: int
    names: list[str]
    delimiter: str
    is_spaced: bool
    """Whether a space follows each delimiter, as in a typed file."""


def find_header(stream: TextIO, settings: InputSettings) -> Header | None:
    """Read up to the header's end. None means that the file is blank.

    Lines above the header must be narrower, lest a row that says "text" be taken for it.
    """
    if settings.text_column == WHOLE_ROW:
        return _without_header(stream.read(CHUNK_BYTES))
    above: list[Header] = []
    for number, line in enumerate(iter(lambda: stream.readline(CHUNK_BYTES), ""), 1):
        options = (_as_header(number, line, delimiter) for delimiter in DELIMITERS)
        header = max(options, key=lambda h: (_has_text(h, settings), _width(h), len(h.names)))
        if _has_text(header, settings) and all(_width(h) < _width(header) for h in above):
            return header
        if _width(header):
            above.append(header)
        if len(above) == SEARCHED_LINES:
            break
    if above:
        raise missing_column("text", settings.text_column, above[0].names)
    return None


def _without_header(start: str) -> Header:
    """No name shows a header then, and MMLU's files have none. So every line is a row."""

    def widths(delimiter: str) -> list[int]:
        rows = filter(None, csv.reader(io.StringIO(start, newline=""), delimiter=delimiter))
        return sorted(map(len, islice(rows, SEARCHED_LINES))) or [1]

    middle = {d: (found := widths(d))[(len(found) - 1) // 2] for d in DELIMITERS}
    delimiter = "\t" if middle["\t"] > 1 else max(middle, key=middle.__getitem__)
    names = [f"column {number + 1}" for number in range(widths(delimiter)[-1])]
    return Header(0, names, delimiter, False)


def _as_header(number: int, line: str, delimiter: str) -> Header:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = [cell.strip().encode(errors="replace").decode() for cell in cells]
    if len(names) < 2:
        return Header(number, names, NO_DELIMITER, False)
    return Header(number, names, delimiter, line.count(f"{delimiter} ") >= len(names) - 1)


def _has_text(header: Header, settings: InputSettings) -> bool:
    return text_name(tuple(header.names), settings) in distinct(header.names)


def _width(header: Header) -> int:
    return sum(map(bool, header.names))
