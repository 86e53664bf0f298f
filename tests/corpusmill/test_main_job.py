import json
import subprocess
import sys

import dagster as dg
import datasets
from driver import example_texts, write_rows
from transformers import AutoTokenizer

from corpusmill.engine.graph import ASSETS
from corpusmill.orchestration.instance import open_instance
from ultrax_assets import apply_program

OLD_CODES = "FROM codes SEMI JOIN (FROM documents WHERE drop_name LIKE 'crawl%') USING (doc_id)"
NEW_PAGES = [f"{text}\nIt was written again for a second site." for text in example_texts()[:20]]


def test_the_ledger_balances(finished):
    lines = sum(len(file.read_bytes().splitlines()) for file in finished.drops.rglob("*.jsonl"))
    documents = finished.value("SELECT count(DISTINCT doc_id) FROM documents")
    assert lines == documents + finished.value("SELECT count(*) FROM rejects")
    assert documents == finished.value("SELECT count(*) FROM refined JOIN documents USING (doc_id)")
    left = finished.rows("SELECT doc_id FROM refined WHERE outcome <> 'removed' ORDER BY 1")
    assert left == finished.rows("SELECT doc_id FROM codes ORDER BY 1")


def test_programs_replay_and_tokens_are_the_tokenizers(finished):
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    rows = finished.rows(
        "SELECT d.text, program, r.text, tokens FROM documents d JOIN refined r USING (doc_id) "
        "WHERE outcome <> 'removed'"
    )
    for raw, program, text, tokens in rows:
        assert apply_program(raw, program).text == text
        assert tokens == len(tokenizer(text)["input_ids"]) + 1


def test_the_smallest_id_stands_for_each_text(finished):
    rows = finished.rows(
        "SELECT doc_id, duplicate_of, min(doc_id) OVER (PARTITION BY text) "
        "FROM codes JOIN refined USING (doc_id)"
    )
    assert any(duplicate_of for _, duplicate_of, _ in rows)
    assert all(of == (None if doc_id == first else first) for doc_id, of, first in rows)


def test_buckets_count_the_distinct_documents_of_each_prefix(finished):
    for level, code in {"L1": "c1", "L12": "c1, c2", "L123": "c1, c2, c3"}.items():
        counted = f"SELECT {code}, count(*), sum(tokens) FROM codes WHERE duplicate_of IS NULL"
        stored = f"SELECT {code}, documents, tokens FROM buckets WHERE level = '{level}'"
        assert sorted(finished.rows(stored)) == sorted(finished.rows(f"{counted} GROUP BY ALL"))


def test_datasets_opens_the_export_and_finds_the_manifest_shuffled(finished, tmp_path):
    (folder,) = finished.exports()
    exported = datasets.load_dataset(str(folder), split="train", cache_dir=str(tmp_path))
    drawn = finished.rows("SELECT doc_id, text FROM manifests JOIN refined USING (doc_id)")
    rows = list(zip(exported["doc_id"], exported["text"], strict=True))
    assert sorted(rows) == sorted(drawn)
    assert rows != sorted(rows)


def test_a_second_run_does_nothing(mill):
    result = mill.run()
    assert not result.built
    assert str(mill.exports()[0]) in result.out
    assert "Nothing is due" in mill("status").out


def test_a_new_drop_moves_no_old_code(mill):
    codes = sorted(mill.rows(OLD_CODES))
    write_rows(mill.drops / "late" / "a.jsonl", [f"A preface.\n{page}" for page in NEW_PAGES])
    built = mill.run().built
    assert not any("crawl" in node or node == "codebook" for node in built)
    assert [row[:5] for row in sorted(mill.rows(OLD_CODES))] == [row[:5] for row in codes]
    assert mill.value("SELECT count(*) FROM codes") > len(codes)
    assert len(mill.exports()) == 2


def test_a_mixture_setting_recomputes_that_mixture_alone(mill):
    mill.run("mixtures.wide.keep_top=1.0")
    built = mill.run("mixtures.wide.tokens=5000").built
    assert built == {"sampling_manifest[wide]", "training_shards[wide]", "report"}
    drawn, longest = mill.rows(
        "SELECT sum(tokens * repeats), max(tokens) FROM manifests WHERE mixture = 'wide'"
    )[0]
    assert 5000 <= drawn < 5000 + longest
    mill.run("mixtures.wide=")
    assert mill.rows("SELECT DISTINCT mixture FROM manifests") == [("default",)]


def test_an_inserted_row_recomputes_its_file_alone_and_moves_no_id(mill):
    ids, files = set(mill.rows("SELECT doc_id FROM documents")), mill.shard_files()
    changed = mill.drops / "crawl-2026-10" / "part-1.jsonl"
    changed.write_text(json.dumps({"text": NEW_PAGES[0]}) + "\n" + changed.read_text())
    mill.run()
    assert len(set(mill.rows("SELECT doc_id FROM documents")) - ids) == 1
    new = [path.parent.name for path, _ in mill.shard_files().items() - files.items()]
    assert [new.count(table) for table in ("documents", "refined", "embeddings")] == [1, 1, 1]


def test_a_changed_codebook_setting_asks_for_a_refit_by_name(mill):
    assert "corpusmill refit" in mill.run("codebook.size=2", status=2).err
    assert mill.value("SELECT max(c1) FROM codes") == 3
    assert not any(node.startswith("embeddings") for node in mill("refit").built)
    assert mill.rows("SELECT DISTINCT c1 FROM codes ORDER BY 1") == [(0,), (1,)]
    assert mill.value("SELECT max(c1) FROM manifests") == 1


def test_a_lost_copy_of_the_codebook_is_restored_and_never_refitted(mill):
    first, second = sorted(mill.root.glob("models*/codebook/*"))
    first.unlink()
    mill.run()
    assert first.read_bytes() == second.read_bytes()
    first.unlink()
    second.unlink()
    assert "corpusmill refit" in mill.run(status=1).err


def test_scores_can_come_from_a_nested_column_and_must_be_there(empty):
    rows = [{"text": f"Page {n}.", "meta": {"score": n}} for n in range(10)]
    write_rows(empty.drops / "a.jsonl", rows)
    settings = ("refiner.kind=none", "quality.kind=column", "mixtures.default.tokens=100%")
    assert "missing for 10 of 10" in empty.run(*settings, "quality.column=score", status=1).err
    empty.run("quality.column=meta.score")
    drawn = empty.rows("SELECT quality FROM manifests JOIN codes USING (doc_id) ORDER BY 1")
    assert drawn == [(7,), (8,), (9,)]


def test_dagster_has_every_run_with_its_checks(finished):
    with open_instance(finished.store) as instance:
        assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS}
        assert len(instance.get_materialized_partitions(dg.AssetKey("codes"))) == 3
        event = instance.get_latest_materialization_event(dg.AssetKey("refined_corpus"))
        assert "\n-" in event.asset_materialization.metadata["sample edits"].value
        key = dg.AssetCheckKey(dg.AssetKey("sampling_manifest"), "budget_is_met")
        assert instance.get_latest_asset_check_evaluation_record(key).evaluation.passed


def test_the_definitions_load_without_a_store(empty):
    defs = empty.api.definitions()
    dg.Definitions.validate_loadable(defs)
    specs = defs.resolve_all_asset_specs()
    assert {spec.key.path[-1] for spec in specs} == set(ASSETS)
    assert all(spec.description and "dagster/column_schema" in spec.metadata for spec in specs)


def test_sql_and_status_import_neither_torch_nor_dagster(finished):
    script = (
        "import sys; from corpusmill.cli import app\n"
        "for command in (['sql', 'FROM buckets'], ['status']):\n"
        "    app([*command, '--store', sys.argv[1]], standalone_mode=False)\n"
        "assert not {'torch', 'transformers', 'dagster'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, finished.root]).returncode == 0
