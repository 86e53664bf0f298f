"""An export in many parts is the same as one in a single part, and resumes."""

import hashlib

import polars as pl
import pytest
from driver import Driver, example_texts, write_rows

from hermes_assets.export import parts, scatter

FORMATS = ["parquet", "jsonl", "megatron", "npy", "nanotron"]
SETTINGS = {
    "refiner.kind": "none",
    "input.shard_rows": 3,
    "mixtures.default": {"keep_top": 1.0, "tokens": "250%", "max_repeats": 3, "formats": FORMATS},
}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    driver = Driver(tmp_path_factory.mktemp("drawn"))
    write_rows(driver.drops / "a.jsonl", example_texts()[:30])
    driver.api.run(driver.drops, SETTINGS, until="sampling_manifest")
    return driver


@pytest.fixture(scope="module")
def single(drawn, tmp_path_factory):
    driver = drawn.copy_to(tmp_path_factory.mktemp("single"))
    driver.run(until="training_shards")
    return driver


def assert_same_export(driver, single):
    (many,), (one,) = driver.exports(), single.exports()
    assert len(list(many.glob("parquet/*"))) > 10 and len(list(one.glob("parquet/*"))) == 1
    assert pl.read_parquet(many / "parquet").equals(pl.read_parquet(one / "parquet"))
    for pattern in ("jsonl/*", "megatron/*", "npy/*", "nanotron/*"):
        a, b = (b"".join(f.read_bytes() for f in sorted(own.glob(pattern))) for own in (many, one))
        assert a == b, pattern
    assert not [*driver.root.glob("shards/scattered/*"), *driver.root.glob("shards/export_parts/*")]


def test_the_rows_are_in_the_order_of_their_lots(single):
    def lot(doc_id, use):
        return hashlib.md5(f"export:0:{doc_id}:{use}".encode()).digest()[::-1]

    listed = single.rows("SELECT doc_id, repeats FROM manifests")
    uses = sorted((lot(doc_id, use), doc_id) for doc_id, n in listed for use in range(n))
    rows = pl.read_parquet(single.exports()[0] / "parquet")
    assert rows["doc_id"].to_list() == [doc_id for _, doc_id in uses]


def test_workers_write_the_same_export_in_many_parts(drawn, single, tmp_path, monkeypatch):
    monkeypatch.setattr(scatter, "PART_TOKENS", 500)  # Some parts are then empty.
    (driver := drawn.copy_to(tmp_path)).run("compute.workers=2", until="training_shards")
    assert_same_export(driver, single)
    assert "Nothing is damaged" in driver("verify", "--full").out


def test_an_export_goes_on_from_its_finished_parts(drawn, single, tmp_path, monkeypatch):
    driver, write, begun = drawn.copy_to(tmp_path), parts._write_part, []

    def fail_once(store, scattered, part, *others):
        begun.append(part)
        if begun == [0, 1, 2, 3]:
            raise OSError("The volume went away.")
        return write(store, scattered, part, *others)

    monkeypatch.setattr(scatter, "PART_TOKENS", 500)
    monkeypatch.setattr(parts, "_write_part", fail_once)
    driver.run("compute.workers=1", until="training_shards", status=1)
    driver("gc")
    monkeypatch.setattr(scatter, "_scatter", lambda *_: pytest.fail("It scattered again."))
    driver.run(until="training_shards")
    assert begun[:6] == [0, 1, 2, 3, 3, 4]
    assert_same_export(driver, single)
