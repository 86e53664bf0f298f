"""Faults that concern a whole drop. Those of a single file are in tests/resources/drops."""

import gzip
import json
import os
import shutil

import polars as pl
import pytest
from driver import DATA, Driver, example_texts, needs_data, write_rows

from resources.drops.listing import find_drops, partition_key

PAGES = example_texts()[:12]


def read(driver, *settings, status=0):
    return driver.run(*settings, until="refined_corpus", status=status)


def test_each_subfolder_is_a_drop_and_loose_files_are_one_more(empty):
    write_rows(empty.drops / "loose.jsonl", PAGES[:1])
    write_rows(empty.drops / "one" / "deep" / "a.jsonl", PAGES[1:3])
    write_rows(empty.drops / "one" / ".hidden.jsonl", PAGES[3:4])
    for name in ("_SUCCESS", "README.md", "a.jsonl.sha256", "scan.pdf"):
        (empty.drops / "one" / name).write_text("x")
    summary = read(empty).out
    files = empty.rows("SELECT drop_name, source_file, count(*) FROM documents GROUP BY ALL")
    assert sorted(files) == [("drops", "loose.jsonl", 1), ("one", "deep/a.jsonl", 2)]
    assert "one/scan.pdf" in summary
    assert "README" not in summary


def test_one_bad_row_is_rejected_with_its_place(empty):
    write_rows(path := empty.drops / "a.jsonl", PAGES[:3])
    path.write_bytes(path.read_bytes() + b'{"text": "cut\n{"text": "\\ud800 stays"}\n')
    read(empty)
    assert [row[:3] for row in empty.rows("FROM rejects")] == [("drops", "a.jsonl", 4)]
    assert empty.value("SELECT text FROM documents WHERE source_row = 5") == "\ufffd stays"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.jsonl.gz", gzip.compress(json.dumps({"text": PAGES[0]}).encode())[:-20], "truncated"),
        ("b.jsonl", b'{"body": "words"}\n', "input.text_column"),
        ("b.jsonl", b'{"text": ""}\n{"text": ""}\n{"text": "words"}\n', "text is empty"),
    ],
)
def test_a_bad_file_fails_its_drop_alone(empty, name, content, cause):
    write_rows(empty.drops / "good" / "a.jsonl", PAGES[:2])
    write_rows(empty.drops / "bad" / "a.jsonl", PAGES[2:4])
    (empty.drops / "bad" / name).write_bytes(content)
    error = read(empty, status=1).err
    assert name in error
    assert cause in error
    assert empty.rows("SELECT DISTINCT drop_name FROM documents") == [("good",)]


def test_a_bad_file_is_not_taken_for_ctrl_c(empty):
    write_rows(empty.drops / "bad" / "Interrupts.jsonl", [{"body": "words"}])
    write_rows(empty.drops / "good" / "a.jsonl", PAGES[:2])
    assert "Interrupts.jsonl: no text field" in read(empty, status=1).err
    assert empty.value("SELECT count(*) FROM refined") == 2


def test_a_drop_that_fails_after_a_change_of_refiner_is_left_out(empty):
    for drop, pages in {"a": PAGES[:6], "b": PAGES[6:]}.items():
        rows = [{"text": page, "e": [1, number]} for number, page in enumerate(pages)]
        write_rows(empty.drops / drop / "x.jsonl", rows)
    gone = "404 Not Found\nThe page could not be found."  # Its missing vector matters if it stays.
    write_rows(empty.drops / "b" / "y.jsonl", [gone])
    empty.run("encoder.kind=column", "encoder.column=e", "mixtures.default.keep_top=1.0")
    result = empty.run("refiner.kind=none", status=1)
    assert "embeddings[b] failed" in result.err
    assert "Covers 1 of 2 drops, without b" in result.out
    export = empty.exports()[-1]
    provenance = json.loads((export / "provenance.json").read_text())
    assert provenance["steps"]["op_programs"]["refiner"] == "none"
    assert [drop["name"] for drop in provenance["drops"]] == ["a"]
    assert set(pl.read_parquet(export / "parquet")["text"]) <= set(PAGES[:6])


def test_a_mixture_says_which_drops_it_lacks_until_they_are_mended(empty):
    write_rows(empty.drops / "good" / "a.jsonl", PAGES[:6])
    write_rows(empty.drops / "bad" / "a.jsonl", [{"body": "words"}])
    assert "Covers 1 of 2 drops, without bad" in empty.run(status=1).out
    provenance = json.loads((empty.exports()[0] / "provenance.json").read_text())
    assert [drop["name"] for drop in provenance["drops"]] == ["good"]
    write_rows(empty.drops / "bad" / "a.jsonl", PAGES[6:])
    assert "Covers" not in empty.run().out


def test_a_changed_drop_that_fails_keeps_its_last_good_version(mill):
    before = mill.snapshot()
    (mill.drops / "crawl-2026-11" / "more.parquet").write_bytes(b"PAR1 cut short")
    assert "last good version of crawl-2026-11" in mill.run(status=1).out
    assert mill.snapshot() == before
    mill("refit", "--set", "codebook.size=2", status=1)
    assert len(mill.rows("FROM codes")) == len(before["codes"])


def test_repeated_ids_and_rows_stay_separate_documents(empty):
    rows = [{"id": 7, "text": PAGES[0]}] * 2 + [{"id": "007", "text": PAGES[1]}]
    for drop in ("a", "b"):
        write_rows(
            empty.drops / drop / "x.jsonl", [*rows, {"id": 1344800117571260417, "text": "x"}]
        )
    empty.run("refiner.kind=none")
    joined = "FROM documents JOIN refined USING (doc_id) JOIN codes USING (doc_id)"
    ids = empty.rows(f"SELECT source_id, count(*) {joined} GROUP BY ALL ORDER BY ALL")
    assert ids == [("007", 2), ("1344800117571260417", 2), ("7", 4)]
    assert empty.value("SELECT sum(documents) FROM buckets WHERE level = 'L1'") == 3


def test_one_document_among_empty_files_and_removed_pages_makes_a_mixture(empty):
    write_rows(empty.drops / "a" / "one.jsonl", PAGES[:1])
    write_rows(empty.drops / "a" / "gone.jsonl", ["404 Not Found\nThe page could not be found."])
    write_rows(empty.drops / "a" / "none.jsonl", [])
    write_rows(empty.drops / "b" / "none.jsonl", [])
    empty.run()
    assert empty.value("SELECT count(*) FROM refined WHERE outcome = 'removed'") == 1
    assert empty.value("SELECT count(*) FROM manifests") == 1


def test_a_fixed_codebook_size_needs_enough_distinct_documents(empty):
    write_rows(empty.drops / "a.jsonl", PAGES[:2] * 5)
    assert "there are 2" in empty.run("codebook.size=4", status=1).err
    empty.run("codebook.size=auto")


def test_odd_characters_in_any_path_read_only_those_files(tmp_path):
    odd = 'it\'s [1] * k=v "名"'
    driver = Driver(tmp_path / odd)
    write_rows(driver.drops / odd / f"{odd}.jsonl", PAGES[:4])
    write_rows(driver.drops / "1" / "[a].jsonl", PAGES[4:6])
    write_rows(driver.drops / "1" / "a.jsonl", PAGES[6:7])
    driver.run("mixtures.default.formats=parquet,megatron")
    files = driver.rows("SELECT drop_name, source_file, count(*) FROM documents GROUP BY ALL")
    assert sorted(files) == [("1", "[a].jsonl", 2), ("1", "a.jsonl", 1), (odd, f"{odd}.jsonl", 4)]


def test_partition_keys_are_safe_and_never_collide():
    names = ["a b", "a-b", "a/b", "../x", "..", "名", "字", "a|b", "x" * 200, "x" * 201, "_"]
    keys = list(map(partition_key, names))
    assert len(set(keys)) == len(names)
    assert all(key.isascii() and not set(key) & set("/| ") and ".." not in key for key in keys)


def test_small_text_files_share_a_shard_and_an_empty_one_is_a_reject(empty):
    empty.drops.mkdir()
    for number, page in enumerate([*PAGES, ""]):
        (empty.drops / f"{number}.txt").write_text(page)
    read(empty)
    assert empty.value("SELECT count(*) FROM documents") == len(PAGES)
    assert empty.rows("SELECT source_file FROM rejects") == [("12.txt",)]
    assert len(list(empty.root.glob("shards/documents/*"))) == 1


def test_source_files_come_through_whole_and_are_found_by_their_path(empty):
    text = "404 Not Found\nThe page could not be found."  # The refiner removes this as a page.
    (empty.drops / "src").mkdir(parents=True)
    for name in ("package.json", "src/a.sh", "src/b.txt", "src/c.sh"):
        (empty.drops / name).write_text(text)
    read(empty)
    query = (
        "SELECT source_id, outcome FROM documents JOIN refined USING (doc_id) ORDER BY source_file"
    )
    assert empty.rows(query) == [("src/a.sh", "kept"), (None, "removed"), ("src/c.sh", "kept")]
    assert not read(empty, "input.source_files=always").built
    read(empty, "input.source_files=never")
    assert empty.rows("SELECT source_file FROM documents") == [("b.txt",)]


def test_huge_documents_pass_through_every_stage(empty):
    sentence = "A plain sentence, which goes on. "
    write_rows(empty.drops / "a.jsonl", [sentence * 310_000, "It is one short line.\n" * 500_000])
    empty.run("mixtures.default.keep_top=1.0", "mixtures.default.tokens=100%")
    assert empty.value("SELECT min(length(text)) FROM refined JOIN manifests USING (doc_id)") > 1e7


def test_an_edit_that_keeps_size_and_time_is_noticed(empty):
    write_rows(path := empty.drops / "a.jsonl", ["The first text."])
    read(empty)
    status = path.stat()
    write_rows(path, ["The other text."])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    read(empty)
    assert empty.value("SELECT text FROM documents") == "The other text."


def test_a_drop_is_settled_by_its_marker_or_by_time(empty):
    def settled(quiet_seconds):
        (_, drop) = find_drops(empty.drops, empty.root)
        return drop.is_settled(drop.changed_at + 10, quiet_seconds)

    write_rows(empty.drops / "a" / "x.jsonl", PAGES)
    assert settled(5)
    assert not settled(60)
    (empty.drops / "a" / "_SUCCESS").touch()
    assert settled(60)


@needs_data
def test_every_public_sample_format_reads_with_no_settings(empty):
    shutil.copytree(DATA / "formats", empty.drops)
    assert "Not read" not in read(empty).out
    assert empty.rows("SELECT drop_name, source_file FROM files ORDER BY ALL") == empty.rows(
        "SELECT DISTINCT drop_name, source_file FROM documents ORDER BY ALL"
    )
