"""WET and WARC files."""

import gzip
import json
import random
import zlib

import brotli
import pytest
from archives import record, response

from io_managers.errors import MillError
from resources.drops.readers import PassedOver, Reject, http_messages, warc
from resources.drops.readers.streams import zstd

PAGE = "<title>T</title><script>var x</script><nav>Home</nav><p>Привет &amp; more</p>"


def test_a_wet_record_gives_its_text_id_and_url(read):
    records = [record("warcinfo", b"about"), record("conversion", "café\n".encode())]
    [row] = read("a.warc.wet.gz", b"".join(map(gzip.compress, records)))
    assert row[:3] == (1, "<urn:uuid:1>", "café\n")
    assert json.loads(row.metadata)["url"] == "http://a.example/"


ZIPPED = gzip.compress(PAGE.encode())
NOISE = random.Random(0).randbytes(5000)
HTML = "Content-Type: text/html\r\n"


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
        response(PAGE.encode(), "Server: names no type"),
        response(PAGE.encode("cp1251"), 'content-type: text/html; CHARSET="cp1251"'),
        record("response", b"HTTP/1.0 200\nA: b\n\n" + PAGE.encode(), "application/http"),
        response(PAGE.encode(), status="100 Continue\r\n\r\nHTTP/1.1 200 OK"),
    ],
    ids=range(10),
)
def test_a_page_gives_its_visible_text(outcomes, page):
    [text] = outcomes("a.warc", record("request", b"GET /") + page + record("metadata", b"x"))
    assert text.split() == ["Home", "Привет", "&", "more"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (response(ZIPPED[:-20], f"{HTML}Content-Encoding: gzip"), "broken HTTP response"),
        (response(b"ff\r\n<p>Cut", f"{HTML}Transfer-Encoding: chunked"), "broken HTTP response"),
        (record("response", b"<p>No head", "application/http"), "broken HTTP response"),
        (response(ZIPPED), "binary content"),
        (response(b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>"), "binary content"),
        (response(NOISE, "Content-Type: text/plain; charset=latin1"), "binary content"),
        (
            response(b"<b>Warning</b>" + NOISE, "Content-Type: text/html;charset=l1"),
            "binary content",
        ),
        (response(b"<div>" * 30_000), "HTML nested too deeply"),
        (response(b"<script>x</script>"), "text is empty"),
        (record("conversion", b"\xff"), "invalid bytes in text encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_record_without_text_is_rejected_alone(outcomes, bad, reason):
    assert outcomes("a.warc", bad + response(b"good")) == [reason, "good"]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (response(b"\x89PNG", "Content-Type: image/png"), "not HTML or plain text"),
        (response(b"p {}", "Content-Type: text/css"), "not HTML or plain text"),
        (response(b"f()", "Content-Type: text/plain", url="http://a/b.js?v=1"), warc.NO_PAGE),
        (response(NOISE, "Server: names no type"), "not HTML or plain text"),
        (response(b"<p>Moved", status="301 Moved"), "HTTP status 301"),
        (response(b"<p>Gone", status="404 Not Found"), "HTTP status 404"),
        (response(b"Allow: /", "Content-Type: text/plain", url="http://a/robots.txt"), None),
        (record("response", b"a. 60 IN A 192.0.2.1", "text/dns", "dns:a.example"), None),
        (
            record("resource", b"A log", url="<metadata://gnu.org/software/wget/warc/wget.log>"),
            None,
        ),
    ],
    ids=range(9),
)
def test_what_is_no_page_is_passed_over(read, other, reason):
    [row] = read("a.warc", other)
    assert isinstance(row, PassedOver) and row == (1, reason or "only for crawlers")


def test_a_huge_page_is_rejected_and_a_huge_film_passed_over(read, monkeypatch):
    monkeypatch.setattr(warc, "MAX_ROW_BYTES", 2 << 20)
    body = b"a" * (3 << 20)
    rows = read(
        "a.warc", response(body) + response(body, "Content-Type: video/mp4") + response(b"b")
    )
    assert list(map(type, rows[:2])) == [Reject, PassedOver] and rows[2].text == "b"


CODINGS = {
    "Transfer-Encoding: chunked": lambda body: b"%x;a=b\r\n%s\r\n0\r\n\r\n" % (len(body), body),
    "Content-Encoding: gzip": lambda body: gzip.compress(body) + b"\r\n",
    "Content-Encoding: X-GZIP, gzip": lambda body: gzip.compress(gzip.compress(body)),
    "Content-Encoding: deflate": zlib.compress,
    "content-encoding: deflate": lambda body: zlib.compress(body, wbits=-15),
    "Content-Encoding: br": lambda body: brotli.compress(body, quality=1),
    "Content-Encoding: zstd": zstd.compress,
}
LONG = " ".join(map(str, range(60_000)))


@pytest.mark.parametrize("header", CODINGS)
def test_a_body_is_read_with_its_coding_or_already_without(outcomes, header):
    bodies = [CODINGS[header](b"<p>Rye"), b"<p>Rye", b"Rye"]
    assert outcomes("a.warc", b"".join(response(b, HTML + header) for b in bodies)) == ["Rye"] * 3


@pytest.mark.parametrize("header", CODINGS)
def test_a_coded_body_may_be_cut_only_if_its_record_says_so(outcomes, header):
    body = CODINGS[header](LONG.encode())[:-500]
    said = response(body, HTML + header, more="WARC-Truncated: length\r\n")
    start, reason = outcomes("a.warc", said + response(body, HTML + header))
    assert LONG.startswith(start) and reason == "broken HTTP response"


@pytest.mark.parametrize("header", list(CODINGS)[3:])
def test_a_body_is_decompressed_only_up_to_the_limit(outcomes, header):
    body = CODINGS[header](b"a" * (http_messages.MAX_ROW_BYTES + 100))
    assert outcomes("a.warc", response(body, HTML + header)) == ["row over 64 MiB"]


def test_header_names_have_any_case_and_a_url_loses_wgets_brackets(read):
    page = response(b"<p>rye", url="<http://a.example/>").lower()
    rows = read("a.warc", page.replace(b"warc/", b"WARC/").replace(b"http/", b"HTTP/") * 2)
    assert [row[:3] for row in rows] == [(n, "<urn:uuid:1>", "rye") for n in (1, 2)]
    assert json.loads(rows[0].metadata)["url"] == "http://a.example/"


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_zstandard_archive_brings_its_dictionary(outcomes, is_compressed):
    records = [response(b"<p>Page %d" % number) for number in range(200)]
    dictionary = zstd.train_dict(records, 1000)
    frame = zstd.compress(dictionary.dict_content) if is_compressed else dictionary.dict_content
    archive = b"\x5d\x2a\x4d\x18" + len(frame).to_bytes(4, "little") + frame
    archive += b"".join(zstd.compress(one, zstd_dict=dictionary) for one in records)
    assert outcomes("a.warc.zst", archive) == [f"Page {number}" for number in range(200)]
    for size in (6, 100, len(archive) - 3):
        with pytest.raises(MillError, match="truncated or corrupt"):
            outcomes("a.warc.zst", archive[:size])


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
