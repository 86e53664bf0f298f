import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from driver import example_texts, write_rows
from synthetic import plain_pools
from transformers import AutoTokenizer

from corpusmill.orchestration.instance import open_instance

HOSTILE = "\x1b]0;title\x07\x9b31m [bold]"


def explained(mill, *arguments):
    return json.loads(mill("explain", *arguments, "--json").out)


def fates(mill, doc_id):
    (facts,) = explained(mill, doc_id)
    return {mixture["mixture"]: mixture for mixture in facts["mixtures"]}


def test_a_document_without_an_id_is_found_by_its_file(empty):
    (empty.drops / "site").mkdir(parents=True)
    (empty.drops / "site" / "tides.html").write_text("<p>The tide turns twice a day.")
    empty.run(until="raw_documents")
    (facts,) = explained(empty, "tides.html")
    assert facts["doc_id"] == empty.value("SELECT doc_id FROM documents")


@pytest.fixture(scope="module")
def varied(finished, tmp_path_factory):
    """Mixtures of each kind, with a held-out split and an excluded document."""
    mill = finished.copy_to(tmp_path_factory.mktemp("varied"))
    codebook = json.loads((mill.exports()[0] / "provenance.json").read_text())["codebook"]
    (mill.folder / "w.json").write_text(json.dumps({"codebook": codebook, "weights": {"0": 1}}))
    (mill.folder / "exclude.txt").write_text("cooking-017\n")
    mill.run(
        *("set_aside.held_out=0.1", f"set_aside.exclude={mill.folder / 'exclude.txt'}"),
        *("mixtures.fine.min_pool=10", f"mixtures.fine.outer={mill.folder / 'w.json'}"),
        *("mixtures.fine.tokens=250%", "mixtures.fine.draw=replacement"),
        *("mixtures.fine.seed=3", "mixtures.fine.formats=megatron"),
    )
    return mill


def test_a_document_is_traced_from_its_row_to_its_runs(finished):
    doc_id, source_id, program, text, c1 = finished.rows(
        "SELECT doc_id, source_id, program, r.text, c1 FROM documents JOIN refined r "
        "USING (doc_id) JOIN manifests USING (doc_id) WHERE outcome = 'edited' "
        "ORDER BY source_file DESC, doc_id"
    )[0]
    (facts,) = explained(finished, source_id)
    source = facts["source"]
    file = finished.drops / source["drop_name"] / source["source_file"]
    row = json.loads(file.read_text().split("\n")[source["source_row"] - 1])
    assert (row["id"], row["text"]) == (source_id, source["text"])
    assert (facts["doc_id"], facts["code"]["c1"]) == (doc_id, c1)
    assert (facts["refinement"]["program"], facts["refinement"]["text"]) == (program, text)
    keywords = finished.value(f"SELECT keywords FROM profiles WHERE level = 'L1' AND c1 = {c1}")
    assert facts["code"]["keywords"]["L1"] == keywords

    shown = finished("explain", doc_id, "--full").out
    gone = set(row["text"].split("\n")) - set(text.split("\n"))
    assert gone and all(f" - {line}" in shown for line in gone)
    with open_instance(finished.store) as instance:
        for step in [*facts["steps"], *facts["mixtures"][0]["steps"]]:
            built = {stats.step_key for stats in instance.get_run_step_stats(step["run_id"])}
            assert step["step"].split("[")[0] in built
            assert f"/runs/{step['run_id']}" in shown


def test_ranks_and_reasons_agree_with_a_plain_ranking(varied):
    rows = varied.rows(
        "SELECT doc_id, c1, c2, c3, quality, source_id, hex(text_hash) >= 'E666666666666666', "
        "concat(kind, language, tokens >= 128, tokens >= 256) "
        "FROM stored.codes JOIN documents USING (doc_id) JOIN attributes USING (doc_id) "
        "ANTI JOIN duplicates USING (doc_id) ORDER BY doc_id"
    )
    names = ["doc_id", "c1", "c2", "c3", "quality", "source_id", "held_out", "lane"]
    codes = pl.DataFrame(rows, names, orient="row")
    candidates = codes.filter(~pl.col("held_out"), pl.col("source_id") != "cooking-017")
    drawn = dict(varied.rows("SELECT doc_id, repeats FROM manifests WHERE mixture = 'fine'"))
    seen = set()
    pools = [
        p for lane in candidates.partition_by("lane") for p in plain_pools(lane, "auto", 0.3, 10)
    ]
    for pool, members, eligible in sorted(pools, key=lambda pool: pool[0])[::4]:
        for place in {len(eligible), min(len(eligible) + 1, len(members))}:
            doc_id = members[place - 1]["doc_id"]
            told = fates(varied, doc_id)["fine"]
            assert (told["rank"], told["pool"]["documents"]) == (place, len(members))
            assert told["pool"]["code"] == ".".join(map(str, pool))
            assert told["text_repeats"] == drawn.get(doc_id, 0)
            by_rank = "no_weight" if pool[0] else "drawn" if doc_id in drawn else "not_picked"
            assert told["fate"] == ("outranked" if place > len(eligible) else by_rank)
            seen.add(told["fate"])
    assert seen > {"outranked", "no_weight"}
    assert fates(varied, "cooking-017")["default"]["fate"] == "excluded"
    held = codes.filter("held_out", pl.col("source_id") != "cooking-017")["doc_id"][0]
    assert fates(varied, held)["default"]["fate"] == "held_out"


def test_removed_and_duplicate_documents_say_so(finished):
    removed = finished.value("SELECT min(doc_id) FROM refined WHERE outcome = 'removed'")
    assert "removed by refinement" in finished("explain", removed).out
    copy, original = finished.rows("SELECT doc_id, duplicate_of FROM duplicates")[0]
    told, own = (fates(finished, doc_id)["default"] for doc_id in (copy, original))
    assert (told["fate"], told["duplicate_of"]) == ("duplicate", original)
    assert (told["text_fate"], told["rank"]) == (own["fate"], own["rank"])


def test_a_changed_exclusion_list_is_not_passed_off_as_the_old_one(varied, tmp_path):
    mill = varied.copy_to(tmp_path)
    (tmp_path / "exclude.txt").write_text("another\n")
    told = fates(mill, "cooking-017")["default"]
    assert (told["fate"], told["rank"]) == ("unknown", None)


def test_an_offset_finds_the_token_that_megatron_holds_there(varied):
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    ids = np.fromfile(varied.exports("fine")[0] / "megatron" / "tokens.bin", "<u2")
    ends = np.flatnonzero(ids == tokenizer.eos_token_id)
    for offset in (0, ends[0], ends[0] + 1, len(ids) // 2, len(ids) - 1):
        (facts,) = explained(varied, "--mixture", "fine", "--token", offset)
        token = facts["token"]
        assert token["row"] == np.searchsorted(ends, offset)
        assert (token["text"] or tokenizer.eos_token) == tokenizer.decode(ids[offset])
        start = offset - token["position"]
        assert tokenizer.decode(ids[start : ends[token["row"]]]) == facts["refinement"]["text"]
    past = varied("explain", "--mixture", "fine", "--token", len(ids), status=2)
    assert f"last offset is {len(ids) - 1:,}" in past.err
    assert "default, fine" in varied("explain", "--token", 0, status=2).err


def test_an_offset_into_an_older_export_still_works_after_gc(varied, tmp_path):
    mill = varied.copy_to(tmp_path)
    rows = pl.read_parquet(mill.exports()[0] / "parquet")
    arguments = ("--token", rows["tokens"][:7].sum(), "--mixture")
    (before,) = explained(mill, *arguments, "default@1")
    assert (before["doc_id"], before["token"]["position"]) == (rows["doc_id"][7], 0)
    assert [mixture["fate"] for mixture in before["mixtures"]] == ["drawn"]
    mill("gc")
    after = mill("explain", *arguments, mill.exports()[0])
    assert rows["doc_id"][7] in after.out
    assert "removed this export's lineage" in after.err


def test_a_shared_source_id_gives_each_document_and_escapes_stay_text(empty):
    rows = [{"id": HOSTILE, "text": f"{text}\n{HOSTILE}"} for text in example_texts()[:3]]
    write_rows(empty.drops / HOSTILE / "a.jsonl", rows)
    empty.run(until="raw_documents")
    assert "Not refined yet" in empty("explain", HOSTILE).out
    empty.run(until="refined_corpus")
    assert [facts["source"]["source_row"] for facts in explained(empty, HOSTILE)] == [1, 2, 3]
    shown = empty("explain", HOSTILE, "--most", 2, "--full")
    assert "3 documents have that id" in shown.err
    assert "(2 of 2)" in shown.out and "\\x9b31m [bold]" in shown.out
    assert not {"\x1b", "\x07", "\x9b"} & set(shown.out + empty("explain", HOSTILE, "--json").out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing\udcff"], "No document has"),
        ([], "Give either"),
        (["x", "--token", 1], "Give either"),
        (["--token", 1, "--mixture", "*"], "These are all: default"),
        (["--token", 1, "--mixture", "default@9"], "has these: 0001-"),
    ],
)
def test_wrong_usage_is_named(finished, arguments, message):
    assert message in finished("explain", *arguments, status=2).err


def test_it_imports_neither_torch_nor_dagster(finished):
    script = (
        "import sys; from corpusmill.cli import app\n"
        "app(['explain', '--token', '9', '--store', sys.argv[1]], standalone_mode=False)\n"
        "assert not {'torch', 'transformers', 'dagster'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, finished.root]).returncode == 0
