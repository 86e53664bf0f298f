"""HTML: a file of one page, and the pages that archives and tables hold.

A page gives all its visible text, as in a WET file: boilerplate is the refiner's job.
"""

from collections.abc import Iterator
from typing import Any

from resources.drops.pages.visible import TooDeep, visible_text
from resources.drops.readers.charsets import decode_page, narrowed
from resources.drops.readers.rows import (
    BAD_BYTES,
    BINARY,
    MAX_ROW_BYTES,
    TOO_LARGE,
    Reject,
    Row,
    make_row,
)
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.sniffing import is_binary
from resources.drops.readers.source import Source
from resources.drops.readers.streams import CHUNK_BYTES, open_bytes

TOO_DEEP = "HTML nested too deeply"


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    with open_bytes(path) as stream:
        body = stream.read(CHUNK_BYTES)  # Asking for 64 MiB would allocate them for every file.
        body += stream.read(MAX_ROW_BYTES) if len(body) == CHUNK_BYTES else b""
    yield page_row(1, None, body, {}, settings.encoding)


def page_row(
    number: int, source_id: Any, page: Any, others: dict[str, Any], undeclared: str | None = None
) -> Row | Reject:
    """Like `make_row`, for HTML. Bytes are in the encoding that they declare, or `undeclared`."""
    if isinstance(page, bytes):
        page = body_text(number, page, "", undeclared)
    if isinstance(page, Reject):
        return page
    if not isinstance(page, str):
        return make_row(number, source_id, page, others)
    try:
        text, layout = visible_text(page.lstrip("\ufeff"))
    except TooDeep:
        return Reject(number, TOO_DEEP)
    row = make_row(number, source_id, text, others)
    return row._replace(layout=layout) if isinstance(row, Row) else row


def body_text(number: int, body: bytes, label: str, undeclared: str | None) -> str | Reject:
    """The bytes of a page or of a plain text, decoded."""
    if len(body) > MAX_ROW_BYTES:
        return Reject(number, TOO_LARGE)
    if is_binary(body := narrowed(body, label)):
        return Reject(number, BINARY)
    text = decode_page(body, label, undeclared)
    return Reject(number, BAD_BYTES) if text is None else text.replace("\0", "")
