"""Web archives: Common Crawl's WET (extracted text) and WARC (HTTP responses).

A record is a line "WARC/1.x", headers, a blank line, and a block of `Content-Length` bytes.
FastWARC's iterator finds that header only in this spelling, so the records are cut here. Those that
only describe the crawl (warcinfo, request, metadata, revisit) are not rows.
"""

import io
import re
from collections.abc import Iterator

from fastwarc.warc import HeaderMap

from resources.drops.readers.html_page import body_text, page_row
from resources.drops.readers.http_messages import (
    MAX_HEAD_BYTES,
    decoded_body,
    read_head,
    response_head,
)
from resources.drops.readers.rows import (
    BINARY,
    MAX_ROW_BYTES,
    TOO_LARGE,
    PassedOver,
    Reject,
    Row,
    make_row,
)
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.sniffing import is_binary, is_markup
from resources.drops.readers.source import Source
from resources.drops.readers.streams import CHUNK_BYTES, damaged, open_bytes

CRAWL_NOTES = {"warcinfo", "request", "metadata", "revisit"}
TEXT_TYPES = {"text/html", "application/xhtml+xml", "text/plain"}
FIELD_NAMES = {"warc-target-uri": "url", "warc-date": "date", "warc-record-id": "id"}
BROKEN = "broken HTTP response"
NO_PAGE = "not HTML or plain text"

_FOR_CRAWLERS = re.compile(r"(metadata|dns|whois):|\w+://[^/]+/robots\.txt$")
_ASSET = re.compile(r"\w+://[^/]+/[^?]*\.(css|m?js)(\?|$)")  # Some are served as plain text.
_CHARSET = re.compile(r"charset\s*=[\s\"']*([\w:.-]+)", re.IGNORECASE)


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    with open_bytes(path) as stream:
        number = 0
        for head, block, is_too_large in _records(stream):
            if (head.get("WARC-Type") or "").lower() not in CRAWL_NOTES:
                number += 1
                yield _row(number, head, block, is_too_large, settings)


def _records(stream: io.BufferedReader) -> Iterator[tuple[HeaderMap, bytes, bool]]:
    """Of a block that is too large, only the start is kept, which tells what it is."""
    while line := stream.readline(MAX_HEAD_BYTES):
        if line.isspace():
            continue
        if not line.startswith(b"WARC/"):
            raise damaged("no WARC record starts where one should")
        head = read_head(stream, line)
        if head is None or not re.fullmatch("[0-9]{1,18}", head.get("Content-Length") or ""):
            raise damaged("a WARC record is cut short, or has no length")
        size = int(head["Content-Length"])
        block = stream.read(size if size <= MAX_ROW_BYTES else CHUNK_BYTES)
        left = size - len(block)
        while left and (skipped := len(stream.read(min(left, CHUNK_BYTES)))):
            left -= skipped
        if left:
            raise damaged("a WARC record is cut short")
        yield head, block, size > MAX_ROW_BYTES


def _row(
    number: int, head: HeaderMap, block: bytes, is_too_large: bool, settings: InputSettings
) -> Row | Reject:
    fields = {FIELD_NAMES.get(name.lower(), name): value for name, value in head}
    source_id = fields.pop("id", None)
    if (url := fields.get("url", "")).startswith("<"):  # As wget writes it.
        url = fields["url"] = url[1:].removesuffix(">")
    if _FOR_CRAWLERS.match(url):
        return PassedOver(number, "only for crawlers")
    content_type, http, stream = head.get("Content-Type") or "", None, io.BytesIO(block)
    if content_type.lower().startswith("application/http"):
        if (http := response_head(stream)) is None:
            return Reject(number, BROKEN)
        if (status := http.status_code or 0) // 100 != 2 or status == 204:
            return PassedOver(number, f"HTTP status {status}")
        content_type = http.get("Content-Type") or ""
    media_type = _media_type(content_type or head.get("WARC-Identified-Payload-Type") or "")
    if media_type not in {"", *TEXT_TYPES} or (media_type == "text/plain" and _ASSET.match(url)):
        return PassedOver(number, NO_PAGE)
    if is_too_large:
        return Reject(number, TOO_LARGE)
    if media_type == "text/plain" and head.get("WARC-Type") == "conversion":
        return (
            Reject(number, BINARY)
            if is_binary(block)
            else make_row(number, source_id, block, fields)
        )
    body = block if http is None else decoded_body(stream.read(), http, "WARC-Truncated" in head)
    if body is None:
        return Reject(number, BROKEN)
    charset = _CHARSET.search(content_type)
    text = body_text(number, body, charset[1] if charset else "", settings.encoding)
    if not media_type and (isinstance(text, Reject) or not is_markup(text)):
        return PassedOver(number, NO_PAGE)
    if isinstance(text, Reject):
        return text
    return (make_row if media_type == "text/plain" else page_row)(number, source_id, text, fields)


def _media_type(content_type: str) -> str:
    return re.split(r"[;,\s]", content_type.strip().lower(), maxsplit=1)[0]
