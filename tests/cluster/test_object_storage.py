"""Drops in a real S3 server, and in a stand-in for the Hugging Face hub."""

import gzip
import hashlib
import io
import json
import random
import shutil
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote

import fsspec
import huggingface_hub
import polars as pl
import pytest
from driver import EXAMPLES, Driver, example_texts, write_rows
from servers import SECRET, in_thread

from io_managers.errors import MillError
from resources.drops import remote
from resources.drops.listing import find_drops
from resources.drops.readers import InputSettings, read_rows

PAGES = example_texts()[:40]
TABLE = pl.DataFrame({"text": PAGES, "id": range(len(PAGES))})


def written(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def wet(text):
    head = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {len(text.encode())}\r\n"
    return f"{head}Content-Type: text/plain\r\n\r\n{text}\r\n\r\n".encode()


FORMATS = {
    "a.jsonl": written(TABLE.write_ndjson),
    "a.json.gz": gzip.compress(written(TABLE.write_ndjson)),
    "a.csv": written(TABLE.write_csv),
    "a.parquet": written(TABLE.write_parquet, row_group_size=16),
    "a.arrow": written(TABLE.write_ipc),
    "a.arrows": written(TABLE.write_ipc_stream),
    "a.wet": b"".join(map(wet, PAGES)),
    "a.txt": "\n".join(PAGES).encode(),
}


def large_table():
    """About 20 MB that do not compress."""
    noise = random.Random(0)
    return pl.DataFrame({"text": [noise.randbytes(2000).hex() for _ in range(10_000)]})


def read(driver, url, *settings, status=0):
    options = [part for setting in settings for part in ("--set", setting)]
    return driver("run", url, "--until", "raw_documents", *options, status=status)


def test_the_main_job_runs_on_a_long_listing_through_a_cut_connection(s3, proxy, empty, tmp_path):
    shutil.copytree(EXAMPLES, empty.drops)
    write_rows(empty.drops / "loose [1] *.jsonl", PAGES[:2])
    write_rows(empty.drops / ".hidden" / "a.jsonl", PAGES[:2])
    (notes := empty.drops / "notes" / "deep").mkdir(parents=True)
    for number in range(1100):
        suffix = "md5" if number % 10 else "txt"  # Most are listed and passed over, to save time.
        (notes / f"{number}.{suffix}").write_text(f"This is note {number}, and it is a short one.")
    files = [path for path in empty.drops.rglob("*") if path.is_file()]
    s3.pipe({f"corpus/{path.relative_to(tmp_path)}": path.read_bytes() for path in files})
    cuts = iter([True, True])
    proxy.cut = lambda name: name == "part-1.jsonl" and next(cuts, False)

    bucket = Driver(tmp_path / "bucket")
    bucket("run", "s3://corpus/drops/")
    empty.run()
    assert bucket.snapshot() == empty.snapshot()
    assert bucket.value("SELECT count(*) FROM documents WHERE drop_name = 'notes'") == 110
    assert proxy.listings == 2 * 2  # Two pages, when the settings are checked and when they run.
    assert len(proxy.downloads) == bucket.value("SELECT count(*) FROM files") + 2  # The two cuts.

    provenance = json.loads((bucket.exports()[0] / "provenance.json").read_text())
    ((loose,),) = [drop["files"] for drop in provenance["drops"] if drop["name"] == "drops"]
    md5 = hashlib.md5((empty.drops / loose["source_file"]).read_bytes()).hexdigest()
    assert loose["checksum"] == f"etag:{md5}"
    stored = [path.read_bytes() for path in bucket.root.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in content for content in stored)

    proxy.reset()
    assert not bucket("run", "s3://corpus/drops").built
    assert not proxy.downloads
    s3.pipe("corpus/drops/crawl-2026-11/part-0.jsonl", FORMATS["a.jsonl"])
    assert read(bucket, "s3://corpus/drops").built == {"raw_documents[crawl-2026-11]"}
    assert proxy.downloads == [("part-0.jsonl", len(FORMATS["a.jsonl"]))]


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_reads_as_from_disk_and_never_short(s3, proxy, tmp_path, monkeypatch, name):
    def rows(source):
        (drop,) = find_drops(source, tmp_path / "store")
        return drop.name, list(read_rows(drop.files[0].path, InputSettings()))

    monkeypatch.setattr(remote, "BLOCK_BYTES", 4000)
    (tmp_path / name).write_bytes(FORMATS[name])
    s3.pipe(url := f"s3://corpus/formats/{name}", FORMATS[name])
    assert rows(url) == rows(tmp_path / name)

    blocks = len(proxy.downloads)
    proxy.cut, proxy.admits_it = lambda _: len(proxy.downloads) == blocks + blocks // 2, True
    with pytest.raises(MillError, match=r"^cannot be read: the server sent"):
        rows(url)


def test_a_connection_that_is_always_cut_fails_its_drop_alone(s3, proxy, empty):
    s3.pipe({f"corpus/cut/{name}/{name}.jsonl": FORMATS["a.jsonl"] for name in ("bad", "good")})
    proxy.cut = lambda name: name == "bad.jsonl"
    assert "bad.jsonl: cannot be read" in read(empty, "s3://corpus/cut", status=1).err
    assert empty.rows("SELECT DISTINCT drop_name FROM documents") == [("good",)]
    proxy.reset()
    assert read(empty, "s3://corpus/cut").built == {"raw_documents[bad]"}


def test_an_object_that_is_replaced_while_it_is_read_fails_its_drop(s3, proxy, empty):
    def replace(name):
        s3.pipe("corpus/moving/a.jsonl", FORMATS["a.jsonl"].upper())

    s3.pipe("corpus/moving/a.jsonl", FORMATS["a.jsonl"])
    proxy.cut = replace
    assert "changed while it was being read" in read(empty, "s3://corpus/moving", status=1).err


def test_a_limit_fetches_only_the_start_of_the_first_file(s3, proxy, empty):
    table = large_table()
    files = {
        "parquet/{}.parquet": written(table.write_parquet, row_group_size=1000),
        "json/{}.jsonl": written(table.write_ndjson),
    }
    s3.pipe({f"corpus/large/{name.format(n)}": data for name, data in files.items() for n in "ab"})
    read(empty, "s3://corpus/large", "input.limit=100")
    texts = empty.rows("SELECT text FROM documents ORDER BY drop_name, source_row")
    assert texts == 2 * table[:100].rows()
    assert {name for name, _ in proxy.downloads} == {"a.jsonl", "a.parquet"}
    assert sum(size for _, size in proxy.downloads) < 4 * remote.BLOCK_BYTES  # Of 120 MB.


def test_a_drop_in_a_bucket_is_settled_by_its_marker(s3, proxy, tmp_path):
    def is_settled():
        (drop,) = find_drops("s3://corpus/arriving", tmp_path)
        return drop.is_settled(drop.changed_at + 10, 60)

    s3.pipe("corpus/arriving/one/a.jsonl", FORMATS["a.jsonl"])
    assert not is_settled()
    s3.pipe("corpus/arriving/one/_SUCCESS", b"")
    assert is_settled()


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://key:hunter2@corpus/drops", "no user, password or query"),
        ("s3://key:hunter2/more@corpus/drops", "no user, password or query"),
        ("s3://corpus/drops?signature=hunter2", "no user, password or query"),
        ("https://hunter2@127.0.0.1/drops", "s3://, gs:// or hf://"),
        ("s3://corpus/nothing", "s3://corpus/nothing does not exist"),
        ("s3://no-bucket/drops", "s3://no-bucket/drops does not exist"),
    ],
)
def test_a_bad_url_is_refused_without_repeating_a_secret(proxy, empty, url, message):
    for arguments in ([url], ["--set", f"drops={url}"]):
        err = empty("run", *arguments, status=2).err
        assert message in err
        assert "hunter2" not in err
    assert not empty.store.exists


def test_wrong_credentials_are_a_plain_error(proxy, empty, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    process = empty.start("run", "s3://corpus/drops")
    _, err = process.communicate()
    assert process.returncode == 2
    assert err.startswith("Cannot read s3://corpus/drops: The request signature")


def test_a_missing_extra_is_named(empty, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    assert "pip install '.[s3]'" in empty("run", "s3://corpus/drops", status=2).err


class Hub(BaseHTTPRequestHandler):
    """Answers for one data set, whose files are `server.files`."""

    def do_GET(self):
        path = unquote(self.path.partition("?")[0])
        if "/resolve/" in path:
            name = path.split("/", 6)[6]
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.server.sent += last + 1 - first
            self._answer(self.server.files[name][first : last + 1])
        elif "/tree/" in path:
            self._describe(self.server.files)
        else:
            self._answer(b'{"id": "someone/web"}')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._describe(json.loads(body)["paths"] if body[0] == "{" else parse_qs(body)["paths"])

    def _describe(self, names):
        entries = [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in self.server.files.items()
            if name in names
        ]
        self._answer(json.dumps(entries).encode())

    def _answer(self, body):
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.parametrize("revision", ["", "@v1"])
def test_a_trial_on_the_hub_reads_the_start_of_one_file(empty, monkeypatch, revision):
    table, url = large_table(), f"hf://datasets/someone/web{revision}/sample/10BT"
    write_rows(empty.drops / "a.jsonl", PAGES[:1])
    read(empty, empty.drops)  # Pins the models, which the stand-in does not have.
    with in_thread(ThreadingHTTPServer(("127.0.0.1", 0), Hub)) as hub:
        data = written(table.write_parquet, row_group_size=1000)
        hub.files, hub.sent = {f"sample/10BT/{n}.parquet": data for n in range(2)}, 0
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": endpoint})
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        read(empty, url, f"drops={url}", "input.limit=100")
        assert not read(empty, url).built
    query = "SELECT text FROM documents WHERE drop_name = '10BT' ORDER BY source_row"
    assert empty.rows(query) == table[:100].rows()
    assert hub.sent < 3 * remote.BLOCK_BYTES  # The first block, and the footer.
    checksum = empty.value("SELECT checksum FROM files WHERE drop_name = '10BT'")
    assert checksum == f"git-blob:{hashlib.sha1(data).hexdigest()}"
