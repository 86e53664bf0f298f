"""Web archives: Common Crawl's WET (extracted text) and WARC (HTTP responses).

A page yields all its visible text, as in a WET file: boilerplate is the refiner's job. Records that
only describe the crawl (warcinfo, request, metadata, revisit) are not rows.
"""

from collections.abc import Iterator

from fastwarc.warc import ArchiveIterator, WarcRecord
from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

from resources.drops.readers.rows import MAX_ROW_BYTES, TOO_LARGE, Reject, Row, make_row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source
from resources.drops.readers.streams import damaged, open_bytes

CRAWL_NOTES = {"warcinfo", "request", "metadata", "revisit"}
HTML_TYPES = {"text/html", "application/xhtml+xml"}
FIELD_NAMES = {"WARC-Target-URI": "url", "WARC-Date": "date"}


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    with open_bytes(path) as stream:
        try:
            number = 0
            for record in ArchiveIterator(stream, parse_http=False, stream_detect=False):
                block = _block(record)
                if record.headers.get("WARC-Type") not in CRAWL_NOTES:
                    number += 1
                    yield _row(number, record, block)
        except OSError as error:
            raise damaged(error) from error


def _block(record: WarcRecord) -> bytes | None:
    """A record's content, or None if it is too large. FastWARC does not mind a short one."""
    size = record.content_length
    block = record.reader.read() if size <= MAX_ROW_BYTES else None
    found = record.consume() if block is None else len(block)
    if found != size or not record.headers.get("Content-Length"):
        raise damaged("a WARC record is cut short")
    return block


def _row(number: int, record: WarcRecord, block: bytes | None) -> Row | Reject:
    if block is None:
        return Reject(number, TOO_LARGE)
    fields = {FIELD_NAMES.get(name, name): value for name, value in record.headers}
    source_id = fields.pop("WARC-Record-ID", None)
    media_type = record.headers.get("Content-Type")
    if not record.is_http and media_type == "text/plain":
        return make_row(number, source_id, block, fields)
    charset = None
    if record.is_http:
        try:
            record.set_bytes_content(block)
            record.parse_http(auto_decode="all")
            block = record.reader.read(MAX_ROW_BYTES + 1)
        except OSError:
            return Reject(number, "broken HTTP response")
        if len(block) > MAX_ROW_BYTES:
            return Reject(number, TOO_LARGE)
        if (record.http_headers.status_code or 0) // 100 != 2:
            return Reject(number, "HTTP status is not success")
        media_type = record.http_content_type
        charset = map_encoding_to_html5(record.http_charset or "", fallback_utf8=False)
    media_type = media_type or record.headers.get("WARC-Identified-Payload-Type") or ""
    media_type = media_type.partition(";")[0].strip().lower()
    if media_type not in HTML_TYPES and media_type != "text/plain":
        return Reject(number, "not HTML or plain text")
    text = bytes_to_str(block, charset or detect_encoding(block, from_html_meta=True) or "utf-8")
    if media_type in HTML_TYPES:
        text = extract_plain_text(text, list_bullets=False, alt_texts=False)
    return make_row(number, source_id, text, fields)
