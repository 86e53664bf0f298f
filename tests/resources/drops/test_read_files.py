"""What holds for every format: names, compression, size limits and real samples."""

import bz2
import gzip
import json
import lzma
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from io_managers.errors import MillError
from resources.drops.readers import InputSettings, Row, is_one_document, is_readable, read_rows

SAMPLES = Path(__file__).parents[4] / "shared" / "data" / "formats"
MIB = 1 << 20
LINE = b'{"text": "a"}\n'
COMPRESS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
each_compression = pytest.mark.parametrize("suffix", COMPRESS)
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs ../shared/data")


def test_names_tell_what_is_read():
    rows = ["a.JSONL", "c4.00-of-01.json.gz", "a.jsonl.zstd", "a.warc.wet.gz", "a.snappy.parquet"]
    documents = ["a.txt", "dir/A.MD", "a.txt.gz", "a.PY", "lib/a.d.ts", "src/Makefile"]
    documents += ["a.html", "a.HTM", "a.xhtml.gz"]
    others = ["a.gz", "a.pdf", "jsonl", "a.tar.gz", "a.jsonl.tmp", "a.csv/b", "a.py.gz", ""]
    names = rows + documents + others
    assert list(filter(is_readable, names)) == rows + documents
    assert list(filter(is_one_document, names)) == documents


def test_importing_the_package_loads_no_format_library():
    libraries = {"pyarrow", "fastwarc", "selectolax", "chardet", "xopen"}
    code = f"import sys, resources.drops.readers; assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("stem", ["a b", 'it\'s "x"', "[1]", "*", "k=v", "a::b", "~", "語"])
def test_odd_paths_name_just_that_file(tmp_path, stem):
    folder = tmp_path / stem
    folder.mkdir()
    table = pa.table({"text": ["a"]})
    (folder / "1.jsonl").write_bytes(LINE * 2)
    (folder / f"{stem}.jsonl.gz").write_bytes(gzip.compress(LINE))
    with (folder / f"{stem}.parquet").open("wb") as file:
        pq.write_table(table, file)
    with (folder / f"{stem}.arrow").open("wb") as file, pa.ipc.new_file(file, table.schema) as sink:
        sink.write(table)
    for suffix in ("jsonl.gz", "parquet", "arrow"):
        rows = read_rows(folder / f"{stem}.{suffix}", InputSettings())
        assert list(rows) == [Row(1, None, "a", "{}")]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.arrow", "a.warc", "a.csv", "a.txt"])
def test_a_missing_file_says_so(tmp_path, name):
    with pytest.raises(MillError, match=r"cannot be read: .*No such file"):
        list(read_rows(tmp_path / name, InputSettings()))


@each_compression
def test_every_frame_of_a_compressed_file_is_read(outcomes, suffix):
    compress = COMPRESS[suffix]
    content = compress(LINE + LINE[:5]) + compress(b"") + compress(LINE[5:])
    assert outcomes(f"A.JSONL.{suffix.upper()}", content) == ["a", "a"]


@each_compression
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.ndjson", LINE), ("a.json", LINE), ("a.tsv", b"id\ttext\n1\ta"), ("a.txt", b"a")],
)
def test_any_text_format_may_be_compressed(outcomes, name, content, suffix):
    assert outcomes(f"{name}.{suffix}", COMPRESS[suffix](content)) == ["a"]


@pytest.mark.parametrize(("name", "content"), [("a.jsonl", LINE.decode()), ("a.csv", "text\na\n")])
def test_a_cut_utf16_file_fails(read, name, content):
    encoded = content.encode("utf-16")
    for suffix, cut in (("", encoded[:-1]), (".gz", gzip.compress(encoded)[:-4])):
        with pytest.raises(MillError, match="truncated or corrupt"):
            read(name + suffix, cut)


@each_compression
def test_a_compressed_file_of_no_rows_is_fine(read, suffix):
    assert read(f"a.jsonl.{suffix}", COMPRESS[suffix](b"")) == []


@each_compression
def test_a_compressed_file_cut_anywhere_in_a_frame_fails(read, suffix):
    frame = COMPRESS[suffix](LINE * 3)
    for size in set(range(2 * len(frame))) - {len(frame)}:
        with pytest.raises(MillError, match="truncated or corrupt"):
            read(f"a.jsonl.{suffix}", (frame * 2)[:size])


@each_compression
@pytest.mark.parametrize("size", [10, 30_000])
def test_a_damaged_later_frame_fails_the_file(read, suffix, size):
    frame = COMPRESS[suffix](json.dumps({"text": random.Random(0).randbytes(size).hex()}).encode())
    with pytest.raises(MillError, match="truncated or corrupt"):
        read(f"a.jsonl.{suffix}", frame + b"?" + frame[1:])


def test_zstandard_with_the_piles_long_window_is_read(outcomes):
    header = b"\x28\xb5\x2f\xfd\x00" + bytes([(31 - 10) << 3])  # a window of 2**31 bytes
    raw_last_block = (len(LINE) << 3 | 1).to_bytes(3, "little") + LINE
    assert outcomes("a.jsonl.zst", header + raw_last_block) == ["a"]


WET = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.jsonl", b'{"text": "', b'"}\n' + LINE),
        ("a.json", b'[{"text": "', b'"},' + LINE + b"]"),
        ("a.csv", b'id,text\n1,"', b'\n2,inside"\n3,a'),
        ("a.wet", WET % (300 * MIB), b"\r\n\r\n" + WET % 1 + b"a\r\n\r\n"),
    ],
    ids=["jsonl", "json", "csv", "wet"],
)
def test_a_row_over_64_mib_is_rejected_without_being_held(outcomes, name, before, after):
    compress = COMPRESS["zst"]
    content = compress(before) + compress(b"x" * MIB) * 300 + compress(after)
    tracemalloc.start()
    try:
        assert outcomes(f"{name}.zst", content) == ["row over 64 MiB", "a"]
        assert tracemalloc.get_traced_memory()[1] < 220 * MIB
    finally:
        tracemalloc.stop()


def test_the_size_limit_counts_bytes(outcomes):
    assert outcomes("a.txt", "😀" * (16 * MIB + 1)) == ["row over 64 MiB"]


@pytest.mark.parametrize("text", ["word " * 2_000_000, "a line of 20 letters\n" * 500_000], ids=len)
def test_a_document_of_10_mb_is_read_whole(outcomes, text):
    assert outcomes("a.jsonl", json.dumps({"text": text})) == [text]
    assert outcomes("a.json", json.dumps([{"text": text}])) == [text]
    assert outcomes("a.csv", f'id,text\n1,"{text}"') == [text]


def test_one_huge_row_group_is_not_held_in_memory(tmp_path):
    path = tmp_path / "a.parquet"
    texts = pa.array(f"{n} " + "x" * 4000 for n in range(25_000))
    pq.write_table(pa.table({"text": texts}), path, compression="none")
    assert pq.read_metadata(path).num_row_groups == 1
    before = pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for _ in read_rows(path, InputSettings())]
    assert len(held) == 25_000
    assert max(held) < 25 * MIB


@needs_samples
def test_real_samples_read_without_settings_or_rejects():
    paths = [path for path in SAMPLES.rglob("*") if path.is_file()]
    assert paths
    for path in paths:
        assert {type(row) for row in read_rows(path, InputSettings())} == {Row}, path


@needs_samples
@pytest.mark.parametrize(("pattern", "reader"), [("*.json*", "json"), ("*.parquet", "parquet")])
def test_real_samples_give_the_texts_that_duckdb_finds(pattern, reader):
    for path in SAMPLES.rglob(pattern):
        query = f"select columns('^(text|raw_content|contents)$') from read_{reader}(?)"
        expected = duckdb.execute(query, [str(path)]).fetchall()
        assert [(row.text,) for row in read_rows(path, InputSettings())] == expected, path


@needs_samples
def test_a_real_warc_gives_the_words_of_its_wet_file():
    [page], [wet] = (
        read_rows(SAMPLES / "commoncrawl" / f"whirlwind.{suffix}.gz", InputSettings())
        for suffix in ("warc", "warc.wet")
    )
    words = set(wet.text.split())
    assert len(words & set(page.text.split())) > 0.8 * len(words)
