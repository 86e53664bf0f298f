"""What readers yield, and the tests that a document of any format has to pass."""

from typing import Any, NamedTuple

import msgspec

MAX_ROW_BYTES = 64 << 20

TOO_LARGE = "row over 64 MiB"
BAD_BYTES = "invalid bytes in text encoding"
BINARY = "binary content"

_encode = msgspec.json.Encoder(decimal_format="number").encode


class Row(NamedTuple):
    """A document. `number` counts from 1; `metadata` is a JSON object of all other fields."""

    number: int
    source_id: str | None
    text: str
    metadata: str
    layout: str | None = None
    """For an HTML page: where each line of the text stood in it, as JSON."""


class Reject(NamedTuple):
    """A row that is no document. `reason` is fixed for each kind of fault, so it can be counted."""

    number: int
    reason: str


class PassedOver(Reject):
    """A record that was never meant to be a document, such as a crawl's image. It is no fault."""


def make_row(number: int, source_id: Any, text: Any, others: dict[str, Any]) -> Row | Reject:
    """Build a row from values as a parser gave them, or say why they are no document."""
    if isinstance(text, bytes):
        try:
            text = text.decode()
        except UnicodeDecodeError:
            return Reject(number, BAD_BYTES)
    if not isinstance(text, str):
        return Reject(number, "text is null" if text is None else "text is not a string")
    if not text or text.isspace():
        return Reject(number, "text is blank" if text else "text is empty")
    metadata = _encode(others)
    room = MAX_ROW_BYTES - len(metadata)
    if 4 * len(text) > room and len(text.encode()) > room:  # a character takes at most 4 bytes
        return Reject(number, TOO_LARGE)
    return Row(number, _spell(source_id) or None, text, metadata.decode())


def _spell(source_id: Any) -> str | None:
    """An id as text: numbers keep their digits, and bytes that are not text become hex."""
    if source_id is None or isinstance(source_id, str):
        return source_id
    if isinstance(source_id, bytes):
        text = source_id.decode(errors="surrogateescape")
        return text if text.isprintable() else source_id.hex()
    spelling = _encode(source_id).decode().strip('"')
    return None if spelling == "null" else spelling  # NaN stands for a missing id
