"""Cut JSON that is not one row a line into rows, without parsing them.

A streaming parser such as ijson gives up the whole file at one NaN or stray byte, and holds a row
of any size in memory. Counting brackets lets each row stand or fall alone, as in JSON Lines.
"""

import codecs
import io
import re
from collections.abc import Iterator

from resources.drops.readers.rows import MAX_ROW_BYTES
from resources.drops.readers.streams import CHUNK_BYTES, damaged

BROKEN_JSON = "broken JSON"

_SPANS_LINES = re.compile(
    rb"""\s*(
        \[ \s* [{\]]                # an array of objects
      | \[ (?! (?s:.*) \n\{ )       # another array, unless it is a bad first row of JSON Lines
      | \{ \s* [\r\n] \s* "         # an object whose first key is on the next line
      | \{ .* [,{] \r?\n [ \t]+ "   # an object that goes on in an indented line
      | \{ [^\r\n]* \} \r+ \{       # objects parted by bare carriage returns
    )""",
    re.VERBOSE,
)
_TOKEN = re.compile(rb'"[^"]*"?|[\[\]{},]')
_ROW_BORDER = re.compile(rb'\}\s*,?\s*\{\s*"')


def spans_lines(head: bytes) -> bool:
    """Whether a file that starts like this is something other than JSON Lines."""
    return _SPANS_LINES.match(head.removeprefix(codecs.BOM_UTF8)) is not None


def split_values(stream: io.BufferedReader) -> Iterator[bytes]:
    """Yield top-level objects and the items of top-level arrays, cut off past the size limit."""
    value = bytearray()
    for piece, is_last in _pieces(stream):
        if len(value) <= MAX_ROW_BYTES:
            value += piece
        if is_last:
            if whole := bytes(value).removeprefix(codecs.BOM_UTF8).strip():
                yield whole if len(value) <= MAX_ROW_BYTES else bytes(value)
            value.clear()


def check_is_one_row(number: int, broken: bytes) -> None:
    """Fail the file if a stray quote or bracket may have run several rows into this one."""
    if _ROW_BORDER.search(broken):
        raise damaged(f"row {number} is broken JSON, and where it ends cannot be told")


def _pieces(stream: io.BufferedReader) -> Iterator[tuple[bytes, bool]]:
    """Yield the bytes of the rows piece by piece, and whether the piece ends a row."""
    depth, in_array, carry = 0, False, b""  # carry: an open quote, and a pending backslash
    while chunk := stream.read(CHUNK_BYTES):
        masked = (carry + chunk).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        start, shift, token = 0, len(carry), b""
        for match in _TOKEN.finditer(masked):
            token, at = match[0], match.start() - shift
            if depth == 0 and token in (b",", b"]" if in_array else b"["):
                yield chunk[start:at], True
                start, in_array = at + 1, in_array if token == b"," else not in_array
            elif token in (b"{", b"["):
                depth += 1
            elif token in (b"}", b"]") and depth:
                depth -= 1
                if depth == 0:
                    yield chunk[start : at + 1], True
                    start = at + 1
        yield chunk[start:], False
        in_string = token.count(b'"') == 1
        carry = (b'"\\' if token.endswith(b"\\") else b'"') if in_string else b""
    if depth or in_array or carry:
        raise damaged("the JSON ends with a quote or a bracket still open")
    yield b"", True
