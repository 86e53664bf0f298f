"""The head of an HTTP message or a WARC record, and a body without its transfer codings.

Many crawlers store a body decoded, and leave its headers as they were. So a coding is undone only
if the body has it.
"""

import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import brotli
from fastwarc.stream_io import ChunkedReader
from fastwarc.warc import HeaderMap

from resources.drops.readers.rows import MAX_ROW_BYTES
from resources.drops.readers.sniffing import is_binary
from resources.drops.readers.streams import zstd

MAX_HEAD_BYTES = 1 << 20
PIECE_BYTES = 4096  # Of a chunked body that is cut short, the last piece is lost.

_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+[ \t]*(;.*)?\r?\n")


def read_head(stream: BinaryIO, first_line: bytes) -> HeaderMap | None:
    """Reads up to the blank line, or gives None. FastWARC alone would insist on CRLF."""
    lines, room = [first_line.rstrip()], MAX_HEAD_BYTES
    while (line := stream.readline(room)) not in (b"\r\n", b"\n"):
        if not line:
            return None
        lines.append(line.rstrip())
        room -= len(line)
    head = HeaderMap()
    head.parse(io.BytesIO(b"\r\n".join([*lines, b"\r\n"])))
    return head


def response_head(stream: BinaryIO) -> HeaderMap | None:
    """The head of the final response, after any "100 Continue"."""
    while (line := stream.readline(MAX_HEAD_BYTES)).startswith(b"HTTP/"):
        head = read_head(stream, line)
        if head is None or not head.status_code:
            break
        if head.status_code >= 200 or head.status_code == 101:
            return head
    return None


def decoded_body(body: bytes, head: HeaderMap, is_cut: bool) -> bytes | None:
    """None if it is broken. If the crawler says that it `is_cut`, its start will do."""
    named = (*head.get_multiple("Content-Encoding"), *head.get_multiple("Transfer-Encoding"))
    for coding in reversed(re.findall(r"[\w-]+", " ".join(named).lower())):
        if coding == "chunked" and _CHUNK_SIZE.match(body):
            content, is_whole = _joined(body)
        elif coding in _DECOMPRESSORS:
            content, is_whole = _decompressed(body, _DECOMPRESSORS[coding])
            if not (is_whole or is_binary(body)):
                continue
        else:
            continue
        if not (is_whole or (is_cut and content)):
            return None
        body = content
    return body


def _joined(body: bytes) -> tuple[bytes, bool]:
    pieces: list[bytes] = []
    try:
        pieces.extend(iter(partial(ChunkedReader(io.BytesIO(body)).read, PIECE_BYTES), b""))
    except OSError:
        return b"".join(pieces), False
    return b"".join(pieces), True


Decompressor = Callable[[bytes], tuple[bytes, bool]]
"""Gives at most a little over `MAX_ROW_BYTES`, and whether the stream came to its end."""


def _decompressed(body: bytes, decompress: Decompressor) -> tuple[bytes, bool]:
    with suppress(zlib.error, brotli.error, zstd.ZstdError):
        content, is_whole = decompress(body)
        return content, is_whole or len(content) > MAX_ROW_BYTES
    return b"", False


def _inflate(body: bytes) -> tuple[bytes, bool]:
    """Servers send gzip, zlib or bare deflate under either name. The last has no checksum."""
    is_bare = not body.startswith(b"\x1f\x8b") and (
        int.from_bytes(body[:2]) % 31 or int.from_bytes(body[:1]) & 15 != zlib.DEFLATED
    )
    stream = zlib.decompressobj(-zlib.MAX_WBITS if is_bare else 32 + zlib.MAX_WBITS)
    content = stream.decompress(body, MAX_ROW_BYTES + 1)
    return content, stream.eof and not (is_bare and stream.unused_data.strip())


def _brotli(body: bytes) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    return stream.process(body, output_buffer_limit=MAX_ROW_BYTES + 1), stream.is_finished()


def _zstd(body: bytes) -> tuple[bytes, bool]:
    stream = zstd.ZstdDecompressor()
    return stream.decompress(body, MAX_ROW_BYTES + 1), stream.eof


_DECOMPRESSORS: dict[str, Decompressor] = {
    **dict.fromkeys(("gzip", "x-gzip", "deflate"), _inflate),
    "br": _brotli,
    "zstd": _zstd,
}
