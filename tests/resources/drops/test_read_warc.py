"""WET and WARC files."""

import gzip
import json

import pytest

from io_managers.errors import MillError

PAGE = "<title>T</title><script>var x</script><nav>Home</nav><p>Привет &amp; more</p>"


def record(kind, block, media_type="text/plain"):
    head = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:uuid:1>\r\n"
        f"WARC-Target-URI: http://a.example/\r\nContent-Type: {media_type}\r\n"
        f"Content-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def response(body, headers="Content-Type: text/html", status="200 OK"):
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    return record("response", block, "application/http; msgtype=response")


def test_a_wet_record_gives_its_text_id_and_url(read):
    records = [record("warcinfo", b"about"), record("conversion", "café\n".encode())]
    [row] = read("a.warc.wet.gz", b"".join(map(gzip.compress, records)))
    assert row[:3] == (1, "<urn:uuid:1>", "café\n")
    assert json.loads(row.metadata)["url"] == "http://a.example/"


ZIPPED = gzip.compress(PAGE.encode())


@pytest.mark.parametrize(
    "page",
    [
        response(PAGE.encode()),
        response(PAGE.encode("cp1251"), "Content-Type: Text/HTML; charset=windows-1251"),
        response(('<meta charset="koi8-r">' + PAGE).encode("koi8_r")),
        response(PAGE.encode(), "Content-Type: text/html; charset=nonsense"),
        response(
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(ZIPPED), ZIPPED),
            "Content-Type: text/html\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked",
        ),
        record("resource", PAGE.encode(), "text/html"),
    ],
    ids=["utf-8", "header charset", "meta charset", "unknown charset", "chunked gzip", "resource"],
)
def test_a_page_gives_its_visible_text(outcomes, page):
    [text] = outcomes("a.warc", record("request", b"GET /") + page + record("metadata", b"x"))
    assert text.split() == ["Home", "Привет", "&", "more"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (response(b"\x89PNG", "Content-Type: image/png"), "not HTML or plain text"),
        (response(b"Gone", status="404 Not Found"), "HTTP status is not success"),
        (response(b"not zipped at all", "Content-Encoding: gzip"), "broken HTTP response"),
        (response(b"<script>x</script>"), "text is empty"),
        (record("conversion", b"\xff"), "invalid bytes in text encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_record_without_text_is_rejected_alone(outcomes, bad, reason):
    assert outcomes("a.warc", bad + response(b"good")) == [reason, "good"]


def test_an_archive_cut_anywhere_in_a_record_fails(read):
    first, last = record("conversion", b"first"), response(b"last")
    for size in range(1, len(last) - 4):
        with pytest.raises(MillError, match="truncated or corrupt"):
            read("a.warc", first + last[:size])


def test_a_cut_gzip_member_fails_the_archive(read):
    with pytest.raises(MillError, match="truncated or corrupt"):
        read("a.warc.gz", gzip.compress(record("conversion", b"text"))[:-9])


def test_a_file_that_is_no_archive_fails(read):
    with pytest.raises(MillError, match="truncated or corrupt"):
        read("a.warc", "<html>Access denied</html>\n")
