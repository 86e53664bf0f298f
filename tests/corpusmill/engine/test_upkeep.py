import shutil

import dagster as dg
from driver import example_texts, write_rows

from corpusmill.orchestration.instance import open_instance
from hermes_assets.proxy import doremi
from io_managers.errors import MillError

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


SECRET = "Quillfeather Zanzibar"
SECRETS = [f"{SECRET} keeps {text}" for text in example_texts()[:40]]


def test_after_a_takedown_no_file_holds_the_text(mill):
    """The mixture returns to its first manifest, beside a failing drop and a removed mixture."""
    (first,) = mill.exports()
    write_rows(mill.drops / "broken" / "a.jsonl", [{"body": "words"}])
    write_rows(mill.drops / "secret" / "a.jsonl", SECRETS)
    mill.run("mixtures.all.keep_top=1.0", "mixtures.all.tokens=100%", status=1)
    places = {name.split("/")[0] for name in mill.files_holding(SECRET)}
    assert places == {"shards", "exports", "dagster", "report.html"}

    shutil.rmtree(mill.drops / "secret")
    mill("forget", "secret")
    mill.run("mixtures.all=", status=1)
    mill("gc", "--keep", "1")
    assert not mill.files_holding(SECRET)
    assert mill.exports() == [first]
    assert "Nothing is damaged" in mill("verify").out
    with open_instance(mill.store) as instance:
        for asset in ("raw_documents", "codes"):
            assert len(instance.get_materialized_partitions(dg.AssetKey(asset))) == 3
        assert instance.get_latest_materialization_event(dg.AssetKey("training_shards"))


def test_text_that_is_taken_out_of_a_drop_leaves_the_store_too(mill):
    write_rows(file := mill.drops / "crawl-2026-12" / "a.jsonl", SECRETS)
    mill.run()
    file.unlink()
    mill.run()
    mill("gc", "--keep", "1")
    assert not mill.files_holding(SECRET)


def test_gc_without_a_run_after_forget_leaves_no_text_either(empty):
    write_rows(empty.drops / "secret" / "a.jsonl", SECRETS)
    empty.run()
    shutil.rmtree(empty.drops / "secret")
    empty("forget", "secret")
    empty("gc", "--keep", "1")
    assert not empty.files_holding(SECRET)


def test_gc_keeps_dagsters_history_while_no_document_leaves(mill):
    mill.run("mixtures.default.seed=1")
    with open_instance(mill.store) as instance:
        runs = instance.get_run_ids()
        mill("gc", "--keep", "1")
        assert instance.get_run_ids() == runs


def test_gc_keeps_the_work_of_a_failed_step_until_its_drop_is_gone(empty):
    for drop, pages in {"first": example_texts()[:5], "second": SECRETS}.items():
        write_rows(empty.drops / drop / "a.jsonl", pages)
        write_rows(empty.drops / drop / "b.jsonl", [{"body": "words"}])
    for _ in range(2):
        empty.run("compute.workers=1", status=1)
        empty("gc")
        assert len(empty.shard_files()) == 2
    shutil.rmtree(empty.drops / "second")
    empty.run(status=1)
    empty("gc")
    assert len(empty.shard_files()) == 1
    assert not empty.files_holding(SECRET)


def test_gc_removes_a_checkpoint_once_no_run_could_go_on_from_it(mill, monkeypatch):
    def die(*_):
        raise MillError("It broke off.")

    monkeypatch.setattr(doremi, "updated", die)
    mill.run("proxy.size=tiny", "proxy.tokens=9000", until="doremi_weights", status=1)
    saved = list(mill.root.glob("checkpoints/*"))
    (mill.root / "checkpoints" / "stray.safetensors").touch()
    mill("gc")
    assert list(mill.root.glob("checkpoints/*")) == saved != []
    mill.api.configure(settings={"proxy.tokens": 8000})
    mill("gc")
    assert not list(mill.root.glob("checkpoints/*"))


def test_a_deleted_export_is_written_again(mill):
    shutil.rmtree(mill.exports()[0])
    assert mill.run().built == {"training_shards[default]"}


def test_until_stops_after_the_asset(empty):
    write_rows(empty.drops / "a.jsonl", example_texts()[:5])
    assert empty.run(until="op_programs").built == {"raw_documents[drops]", "op_programs[drops]"}
    assert len(empty.rows("FROM documents")) == 5
    assert not empty.rows("FROM refined")
    assert "raw_documents" in empty("run", "--until", "nothing", status=2).err
