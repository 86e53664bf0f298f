import html
import json
import re
from collections import Counter
from xml.etree import ElementTree

import matplotlib
import polars as pl
import pytest
from driver import example_texts, write_rows
from transformers import AutoTokenizer

from corpusmill.report import bucket_map, charts
from io_managers.records import Node


def page(mill):
    return (mill.root / "report.html").read_text()


def map_data(mill):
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
    buckets = map_data(finished)["buckets"]
    rounded = [(*row[:3], pytest.approx(row[3], rel=1e-3)) for row in sorted(expected)]
    assert sorted(tuple(bucket[:4]) for bucket in buckets) == rounded
    codes = dict(finished.rows("SELECT doc_id, concat_ws('.', c1, c2, c3, '') FROM codes"))
    for name, *_, examples, _ in buckets:
        assert examples
        assert all(codes[example].startswith(f"{name}.") for example in examples)


def test_refinement_is_told_as_it_happened(finished):
    pairs = finished.rows("SELECT d.text, r.text FROM documents d JOIN refined r USING (doc_id)")
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    before = sum(len(tokenizer(raw)["input_ids"]) + 1 for raw, _ in pairs)
    after = finished.value("SELECT sum(tokens) FROM refined")
    assert f"from {before:,} to {after:,} tokens" in page(finished)
    assert sum(map(int, re.findall(r"\nbefore: (\d+)", page(finished)))) == len(pairs)
    cuts = (Counter(raw.split("\n")) - Counter(text.split("\n")) for raw, text in pairs)
    gone = Counter(line for cut in cuts for line in cut)
    listed = re.findall(r'dir="auto">([^<]*)<td class="n">(\d+)', page(finished))
    assert len(listed) == 15
    assert all(gone[html.unescape(line)] == int(count) for line, count in listed)


@pytest.mark.filterwarnings("error")
def test_charts_keep_names_as_text_and_ignore_the_users_matplotlibrc():
    names = [r"$\oops$", '"><b>&amp;', "数据 हिन्दी"]
    lengths = {"from": [8], "before": [1], "after": [0]}
    tiles = pl.DataFrame({"id": ["0"], "keywords": [["$a$", "$a$s", "<i>"]]})
    by_l1 = pl.DataFrame({"c1": [0], "tokens": [9], "target_tokens": [0], "drawn_tokens": [0]})
    levels = pl.DataFrame({"level": ["L1"], "met_p10": [1], "met_median": [1], "met_p90": [1]})
    drifts = pl.DataFrame(
        {"drop_name": names, "in_sample": True, "bucket_shift": 0.1, "error_ratio": None},
        schema_overrides={"error_ratio": pl.Float64},
    )
    drawn = charts.draw(lengths, {"m": by_l1}, tiles, levels, drifts)
    svg = ElementTree.fromstring(drawn["error"])
    assert {*names, "n/a"} <= set(svg.itertext())
    assert [rect.get("data-tip") for rect in svg.findall("{*}rect")] == [f"{n} n/a" for n in names]
    assert "$a$, <i>" in ElementTree.fromstring(drawn["mixtures"]["m"][0]).itertext()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "red"}):
        assert charts.draw(lengths, {"m": by_l1}, tiles, levels, drifts) == drawn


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
    assert map_data(empty)["corpus"]["documents"] == 1


def test_the_map_keeps_to_its_allowance_and_orphans_nothing(mill, monkeypatch):
    monkeypatch.setattr(bucket_map, "ALLOWANCE", {"L1": 3000, "L12": 3000, "L123": 1000})
    (mill.root / "report.html").unlink()
    mill("report")
    buckets = map_data(mill)["buckets"]
    names = pl.Series([bucket[0] for bucket in buckets])
    assert len(json.dumps(buckets, ensure_ascii=False, separators=",:").encode()) <= 7001
    assert set(names.str.count_matches(r"\.")) == {0, 1, 2}
    assert set(names.str.replace(r"\.\d+$", "")) <= set(names)
