import shutil

from driver import example_texts, write_rows

DROPS = "SELECT DISTINCT drop_name FROM documents ORDER BY 1"


def test_a_vanished_drop_stays_until_it_is_forgotten(mill):
    before = mill.snapshot()
    assert "Move them away" in mill("forget", "crawl-2026-12", status=2).err
    shutil.rmtree(mill.drops / "crawl-2026-12")
    assert "corpusmill forget crawl-2026-12" in mill.run().out
    assert mill.snapshot() == before

    mill("forget", "crawl-2026-12")
    assert not mill.rows("FROM manifests ANTI JOIN documents USING (doc_id)")
    assert "codebook" not in mill.run().built
    assert mill.rows(DROPS) == [("crawl-2026-10",), ("crawl-2026-11",)]
    assert mill.rows("FROM manifests")
    mill("gc")
    assert len(list(mill.root.glob("shards/documents/*"))) == 4
    assert "no drop named" in mill("forget", "crawl-2026-12", status=2).err


def test_gc_removes_only_what_nothing_published_needs(mill):
    write_rows(mill.drops / "crawl-2026-12" / "part-0.jsonl", example_texts()[:5])
    mill.run()
    rows, files = mill.snapshot(), mill.shard_files()
    mill("gc")
    assert set(mill.shard_files()) < set(files)
    assert len(mill.exports()) == 2
    newest = mill.exports()[-1]
    mill("gc", "--keep", "0")
    assert mill.exports() == [newest]
    assert mill.snapshot() == rows
    assert not mill.run().built


def test_a_deleted_export_is_written_again(mill):
    shutil.rmtree(mill.exports()[0])
    assert mill.run().built == {"training_shards[default]"}


def test_until_stops_after_the_asset(empty):
    write_rows(empty.drops / "a.jsonl", example_texts()[:5])
    assert empty.run(until="op_programs").built == {"raw_documents[drops]", "op_programs[drops]"}
    assert len(empty.rows("FROM documents")) == 5
    assert not empty.rows("FROM refined")
    assert "raw_documents" in empty("run", "--until", "nothing", status=2).err
