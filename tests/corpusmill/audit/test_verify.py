import os
import random
import shutil

import polars as pl
import pytest
from driver import TABLES

from io_managers.records import Node

KINDS = (
    *("shards/*", "models/codebook", "exports/default/*", "exports/default/*/*"),
    *("models", "versions", "published/*", "records-backup/published/codebook", "."),
)


def flip(path):
    data = bytearray(path.read_bytes())
    data[random.Random(len(data)).randrange(len(data))] ^= 1
    path.write_bytes(data)


def one_of_each_kind(root):
    """The first published file of each folder, but not a record together with its twin."""
    folders = [folder for kind in KINDS if kind != "." for folder in root.glob(kind)]
    files = [
        min(filter(lambda p: p.is_file(), f.iterdir()), default=None) for f in folders if f.is_dir()
    ]
    twin = root / "records-backup" / "published" / "codebook" / "_.json"
    return [file for file in [*files, root / "format.json"] if file and file != twin]


def test_a_whole_store_passes(finished):
    rows, vectors = (finished.value(f"SELECT count(*) FROM {v}") for v in ("refined", "codes"))
    out = finished("verify", "--full").out
    assert f"3 ledgers, {rows} programs, {vectors} codes, {rows} signatures" in out
    assert "duplicates, 1 manifests, 1 exports" in out


def test_a_read_only_store_is_checked_and_left_as_it_is(mill, monkeypatch):
    def contents():
        return {path: path.stat().st_mtime_ns for path in mill.root.rglob("*")}

    # Permissions do not bind root, who runs the tests in a container.
    monkeypatch.setattr(os, "access", lambda path, mode, **_: (path, mode) != (mill.root, os.W_OK))
    before = contents()
    assert "duplicates, 1 manifests, 1 exports" in mill("verify", "--full").out
    assert contents() == before
    flip(shard := min(mill.root.glob("shards/codes/*")))
    before, result = contents(), mill("verify", status=1)
    assert shard.name in result.out + result.err and "read-only" in result.out + result.err
    assert contents() == before


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["flipped", "deleted"])
def test_each_kind_of_file_is_named_and_restored(mill, harm):
    shutil.rmtree(mill.exports()[0])
    mill.run("mixtures.default.formats=parquet,megatron")
    mill("gc")
    before, (export,) = mill.snapshot(), mill.exports()
    texts, files = pl.read_parquet(export / "parquet"), one_of_each_kind(mill.root)
    assert len(files) > 30
    for file in files:
        harm(file)
    named = {line.split()[0] for line in mill("verify", status=1).out.splitlines()[1:]}
    assert named == {file.relative_to(mill.root).as_posix() for file in files}
    mill.run()
    assert mill.snapshot() == before
    assert mill.exports()[0] == export
    assert pl.read_parquet(mill.exports()[1] / "parquet").equals(texts)
    assert "Nothing is damaged" in mill("verify", "--full").out


def test_only_what_is_damaged_is_rebuilt(mill):
    shard = mill.store.published(Node("refined_corpus", "crawl-2026-10")).shards[0]
    files, receipt = mill.shard_files(), max(mill.root.glob("receipts/*"))
    flip(mill.root / shard.path)
    flip(receipt)
    out = mill("verify", status=1).out
    assert f"{shard.path} of refined_corpus[crawl-2026-10] does not match its checksum" in out
    assert receipt.name in out
    assert all("crawl-2026-10" in node for node in mill.run().built)
    assert {path for path, _ in mill.shard_files().items() - files.items()} == {
        mill.root / shard.path
    }


@pytest.mark.parametrize(
    ("node", "table", "change", "fault"),
    [
        (
            Node("refined_corpus", "crawl-2026-12"),
            "refined",
            {"program": pl.lit("")},
            "its program",
        ),
        (Node("codes", "crawl-2026-12"), "codes", {"c2": 3 - pl.col("c2")}, "the codebook"),
        (Node("sampling_manifest", "default"), "manifest", {"repeats": 2}, "its settings draw"),
        (Node("training_shards", "default"), "export", {"text": pl.lit("x")}, "its manifest"),
    ],
)
def test_the_replay_finds_wrong_rows_with_right_checksums(mill, node, table, change, fault):
    store = mill.store
    version = store.published(node)
    shards = version.tables[table]
    shards[0] = store.write(TABLES[table], store.read(shards[0]).with_columns(**change))
    store.save(version)
    assert fault in mill("verify", status=1).out


def test_what_cannot_be_derived_again_is_lost_and_not_refitted(mill):
    for copy in mill.root.glob("models*/codebook/*"):
        flip(copy)
    flip(mill.root / mill.store.published(Node("raw_documents", "crawl-2026-12")).shards[0].path)
    shutil.rmtree(mill.drops / "crawl-2026-12")
    assert mill("verify", status=1).out.count("It is lost") == 3
    error = mill.run(status=1).err
    assert "Both copies of the codebook are lost" in error
    assert "corpusmill forget crawl-2026-12" in error
    assert not list(mill.root.glob("models/codebook/*"))
