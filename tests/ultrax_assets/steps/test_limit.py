"""`input.limit`: the first documents of each drop."""

import json

from driver import example_texts, write_rows

PAGES = example_texts()[:12]
ROWS = "FROM documents ORDER BY drop_name, source_file, source_row"


def read(driver, *settings):
    return driver.run(*settings, until="raw_documents")


def test_it_takes_the_first_documents_of_each_drop_with_the_ids_of_a_full_read(empty):
    write_rows(empty.drops / "one" / "a.jsonl", [PAGES[0], "", PAGES[1]])
    write_rows(empty.drops / "one" / "b.jsonl", PAGES[2:8])
    write_rows(empty.drops / "two" / "a.jsonl", PAGES[8:10])
    read(empty, "input.limit=4")
    limited = empty.rows(ROWS)
    assert empty.value("SELECT count(*) FROM rejects") == 1
    read(empty, "input.limit=")
    whole = empty.rows(ROWS)
    assert len(whole) == 10
    assert limited == whole[:4] + whole[8:]


def test_files_beyond_it_are_not_read_hashed_or_watched(empty):
    write_rows(empty.drops / "a.jsonl", PAGES[:3])
    (empty.drops / "b.parquet").write_bytes(b"PAR1 cut short")
    read(empty, "input.limit=3")
    assert empty.rows("SELECT source_file FROM files") == [("a.jsonl",)]
    assert list(json.loads(empty.store.whole_record("cache/drops/drops.json"))) == ["a.jsonl"]
    (empty.drops / "b.parquet").write_bytes(b"PAR1 still cut short")
    assert not read(empty).built

    write_rows(empty.drops / "a.jsonl", PAGES[3:6])
    assert read(empty).built == {"raw_documents[drops]"}
    assert [row[0] for row in empty.rows(f"SELECT text {ROWS}")] == PAGES[3:6]
    assert not read(empty).built


def test_it_goes_on_past_a_rejected_text_file_and_no_further(empty):
    empty.drops.mkdir()
    for number, page in enumerate([PAGES[0], "", *PAGES[1:6]]):
        (empty.drops / f"{number}.txt").write_text(page)
    read(empty, "input.limit=3")
    assert [row[0] for row in empty.rows(f"SELECT text {ROWS}")] == PAGES[:3]
    assert empty.value("SELECT count(*) FROM files") == 4


def test_a_bad_file_within_it_fails_the_drop(empty):
    write_rows(empty.drops / "a.jsonl", PAGES[:2])
    (empty.drops / "b.parquet").write_bytes(b"PAR1 cut short")
    assert "b.parquet: truncated" in empty.run("input.limit=3", status=1).err
