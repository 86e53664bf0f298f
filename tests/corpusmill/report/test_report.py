import html
import json
import re
from collections import Counter

import polars as pl
import pytest
from driver import example_texts, write_rows
from transformers import AutoTokenizer

from corpusmill.report import bucket_map
from io_managers.records import Node


def page(mill):
    return (mill.root / "report.html").read_text()


def charts(mill):
    return json.loads(re.search(r'application/json">(.*?)</script>', page(mill))[1])


def test_the_funnel_counts_what_the_views_hold(finished):
    funnel = finished.store.table(finished.store.published(Node("report")), "funnel")
    sources = {
        "refined": "refined WHERE outcome <> 'removed'",
        "distinct": "codes WHERE duplicate_of IS NULL",
        "drawn": "manifests",
    }
    for stage, source in sources.items():
        counted = finished.rows(f"SELECT count(*), sum(tokens) FROM {source}")
        assert funnel.filter(stage=stage)["documents", "tokens"].rows() == counted
        assert f"{counted[0][1]:,}" in page(finished)
    rows = finished.value("SELECT count(*) + (SELECT count(*) FROM rejects) FROM documents")
    assert funnel["documents"][0] == rows
    assert funnel["documents"].is_sorted(descending=True)


def test_the_map_has_every_bucket_of_a_small_corpus_with_its_quality(finished):
    expected = finished.rows(
        "SELECT concat_ws('.', c1, c2, c3), count(*), sum(tokens), avg(quality) "
        "FROM codes WHERE duplicate_of IS NULL GROUP BY ROLLUP (c1, c2, c3) HAVING c1 NOT NULL"
    )
    buckets = charts(finished)["buckets"]
    rounded = [(*row[:3], pytest.approx(row[3], rel=1e-3)) for row in sorted(expected)]
    assert sorted(tuple(bucket[:4]) for bucket in buckets) == rounded
    codes = dict(finished.rows("SELECT doc_id, concat_ws('.', c1, c2, c3, '') FROM codes"))
    for name, *_, examples, _ in buckets:
        assert examples
        assert all(codes[example].startswith(f"{name}.") for example in examples)


def test_refinement_is_told_as_it_happened(finished):
    pairs = finished.rows("SELECT d.text, r.text FROM documents d JOIN refined r USING (doc_id)")
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    lengths = charts(finished)["lengths"]
    assert lengths["tokens_before"] == sum(len(tokenizer(raw)["input_ids"]) + 1 for raw, _ in pairs)
    assert lengths["tokens_after"] == finished.value("SELECT sum(tokens) FROM refined")
    assert sum(lengths["before"]) == len(pairs)
    gone = Counter(line for raw, text in pairs for line in {*raw.split("\n")} - {*text.split("\n")})
    listed = re.findall(r'dir="auto">([^<]*)<td class="n">(\d+)', page(finished))
    assert len(listed) == 15
    assert all(gone[html.unescape(line)] == int(count) for line, count in listed)


def test_a_failing_mixture_does_not_block_it_and_a_changed_back_setting_shows(mill):
    first = page(mill)
    result = mill.run("mixtures.default.tokens=1B", status=1)
    assert "report" in result.built
    assert f"Report: {mill.root / 'report.html'}" in result.out
    assert "Not drawn" in page(mill)
    assert mill.run(status=1).built == {"sampling_manifest[default]", "training_shards[default]"}
    mill.run("mixtures.default.tokens=50%")
    assert page(mill) == first


def test_the_command_builds_the_report_and_nothing_else(mill, tmp_path):
    first = page(mill)
    assert not mill("report").built
    write_rows(mill.drops / "late" / "a.jsonl", example_texts()[:3])
    (mill.root / "report.html").unlink()
    result = mill("report", "--output", tmp_path / "copy.html")
    assert result.built == {"report"}
    assert result.out.strip() == str(tmp_path / "copy.html")
    assert (tmp_path / "copy.html").read_text() == first
    assert "No such file" in mill("report", "--output", tmp_path / "a" / "b.html", status=1).err


def test_the_command_says_what_a_young_store_lacks(empty):
    write_rows(empty.drops / "a.jsonl", ["One page."])
    empty.run(until="raw_documents")
    assert "needs prefix_buckets" in empty("report", status=1).err
    empty.run()
    assert charts(empty)["corpus"]["documents"] == 1


def test_the_map_keeps_to_its_allowance_and_orphans_nothing(mill, monkeypatch):
    monkeypatch.setattr(bucket_map, "ALLOWANCE", {"L1": 3000, "L12": 3000, "L123": 1000})
    (mill.root / "report.html").unlink()
    mill("report")
    buckets = charts(mill)["buckets"]
    names = pl.Series([bucket[0] for bucket in buckets])
    assert len(json.dumps(buckets, ensure_ascii=False, separators=",:").encode()) <= 7001
    assert set(names.str.count_matches(r"\.")) == {0, 1, 2}
    assert set(names.str.replace(r"\.\d+$", "")) <= set(names)
