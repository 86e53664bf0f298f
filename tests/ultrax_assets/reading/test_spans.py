"""A large file that is read in spans gives the rows of reading it in one go."""

import gzip
import json
import random

import polars as pl
import pytest

from io_managers.errors import MillError
from io_managers.records import Node
from resources.drops.readers import json_rows
from ultrax_assets.reading import spans
from ultrax_assets.steps.raw_documents import ASSET

TEXTS = ["One.", "Zwei, über.", "Three\nlines\nhere.", "Long. " * 90]


def rows(seed, count=120):
    choose = random.Random(seed)
    return [
        {
            "text": choose.choice([*TEXTS, f"Page {n}.", f"Leaf {n}."]),
            "id": choose.choice([None, "a"]),
            "n": n,
        }
        for n in range(count)
    ]


def lines(seed):
    choose, parts = random.Random(seed), ["\ufeff" * (seed % 2)]
    for number, row in enumerate(rows(seed)):
        parts += [json.dumps(row, ensure_ascii=False), choose.choice(["\n", "\r\n", "\n\n"])]
        parts += ['{"text": broken\n'] if number % 40 == 7 else []
    return "".join(parts[: -1 if seed % 3 else None]).encode()


@pytest.fixture
def read(empty, monkeypatch):
    """Reads the drop anew. Gives its tables and counts."""
    empty.drops.mkdir()

    def read(span_bytes, workers=1, resume=False):
        monkeypatch.setattr(spans, "SPAN_BYTES", span_bytes)
        empty.api.configure(empty.drops, {"compute.workers": workers})
        for receipt in () if resume else empty.root.glob("receipts/*"):
            receipt.unlink()
        context = empty.api.context()
        output = ASSET.step(context, "drops").build(context.compute, Node(ASSET.name, "drops"), [])
        tables = output.tables.items()
        found = {name: [r for s in own for r in empty.store.read(s).rows()] for name, own in tables}
        read.shards = len(output.tables["documents"])
        return found, output.counts

    return read


@pytest.mark.parametrize("seed", range(6))
def test_json_lines(empty, read, seed):
    (empty.drops / "a.jsonl").write_bytes(data := lines(seed))
    whole = read(1 << 30)
    assert len({row[0] for row in whole[0]["documents"]}) == 120
    at_a_line = data.index(b"\n", 3000) + seed % 3
    assert read(at_a_line, workers=1 + (seed == 0)) == whole
    assert read.shards > 3


def test_a_row_that_is_longer_than_a_span(empty, read):
    long = [{"text": "Word. " * 500}] * 3
    (empty.drops / "a.jsonl").write_text("\n".join(map(json.dumps, long)))
    assert read(1 << 30) == read(1000)
    assert read.shards == 3


def test_parquet(empty, read):
    pl.DataFrame(rows(0)).write_parquet(empty.drops / "a.parquet", row_group_size=7)
    assert read(1 << 30) == read(1000)
    assert read.shards > 3


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(rows(0), indent=1).encode(),
        lines(0).decode().encode("utf-16"),
        gzip.compress(lines(0), 0),
        lines(0) + b'{"body": "A span without a text."}\n' * 80,
    ],
    ids=["array", "UTF-16", "compressed", "partly rejected"],
)
def test_other_files_are_read_in_one_go(empty, read, data):
    (empty.drops / "a.json").write_bytes(data)
    assert read(1 << 30) == read(1000)
    assert read.shards == 1


def test_a_bad_file_gets_its_usual_error(empty, read):
    (empty.drops / "a.parquet").write_bytes(b"PAR1" * 1000)
    with pytest.raises(MillError, match=r"a\.parquet: truncated or corrupt"):
        read(1000)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(5, "Input/output error")])
def test_a_further_run_reads_only_the_spans_that_are_left(empty, read, monkeypatch, fault):
    (empty.drops / "a.jsonl").write_bytes(lines(0))
    whole, starts, read_span = read(1 << 30), [], json_rows.read_span

    def killed_once(path, settings, span):
        starts.append(span.start)
        if len(starts) == 3:
            raise fault
        return read_span(path, settings, span)

    monkeypatch.setattr(json_rows, "read_span", killed_once)
    with pytest.raises((KeyboardInterrupt, MillError)):
        read(3000)
    assert read(3000, resume=True) == whole
    assert starts[:5] == [0, 3000, 6000, 6000, 9000]
