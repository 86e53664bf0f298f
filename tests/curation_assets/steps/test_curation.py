"""Near-duplicates and benchmarks, from the drops to the export and the audits."""

import json
import re

import polars as pl
import pytest
from driver import TABLES, Driver, example_texts, write_rows

from corpusmill.engine.planner import Planner
from curation_assets.contamination.items import Item
from curation_assets.contamination.matching import index_items
from curation_assets.steps.attributes import find_runs
from hermes_assets.quality import column
from io_managers.records import Node

PAGES = sorted(example_texts(), key=len)[-40:]
QUESTION = (
    "A cooper makes 14 barrels in a week and sells all but 3 of them at the spring fair. How many "
    "barrels has she sold there after 6 weeks of such work?"
)
EVERYTHING = ("mixtures.default.keep_top=1", "mixtures.default.tokens=100%")


def row(name, text, score=1):
    return {"id": name, "text": text, "score": score}


@pytest.fixture(scope="module")
def curated(tmp_path_factory):
    """Each of the first 20 pages has a better twin in the other drop."""
    driver = Driver(tmp_path_factory.mktemp("curated"))
    first = [row(f"page-{n}", page, n) for n, page in enumerate(PAGES[:-1])]
    write_rows(driver.drops / "a" / "x.jsonl", [*first, row("leak", f"{PAGES[-1]}\n{QUESTION}")])
    twins = [row(f"twin-{n}", f"{page} Zebras agree.", 99) for n, page in enumerate(PAGES[:20])]
    write_rows(driver.drops / "b" / "x.jsonl", [*twins, row("copy", PAGES[0], -1)])
    write_rows(driver.folder / "exam.jsonl", [{"question": "One?"}, {"question": QUESTION.upper()}])
    driver.result = driver.run(
        *(*EVERYTHING, "refiner.kind=none", "quality.kind=column", "quality.column=score"),
        f"set_aside.benchmarks={driver.folder / 'exam.jsonl'}",
    )
    return driver


@pytest.fixture
def changed(curated, tmp_path):
    return curated.copy_to(tmp_path)


def drawn(driver):
    return set(pl.read_parquet(driver.exports()[-1] / "parquet")["source_id"])


def test_the_export_has_the_best_of_each_group_and_no_test_item(curated):
    assert drawn(curated) == {f"twin-{n}" if n < 20 else f"page-{n}" for n in range(39)}
    rows = curated.rows(
        "SELECT own.source_id, kept.source_id, similarity FROM duplicates JOIN documents own "
        "USING (doc_id) JOIN documents kept ON kept.doc_id = duplicate_of"
    )
    expected = {f"page-{n}": f"twin-{n}" for n in range(20)} | {"copy": "twin-0"}
    assert {own: kept for own, kept, _ in rows} == expected
    assert all(0.9 < similarity < 1 for _, _, similarity in rows)
    assert curated.rows(
        "SELECT source_id, benchmark, language, kind FROM corpus WHERE benchmark NOT NULL"
    ) == [("leak", "exam.jsonl", "en", "prose")]


def test_the_summary_the_card_and_the_funnel_count_each_rule(curated):
    card = (curated.exports()[-1] / "README.md").read_text()
    for rule, ids in {
        "exact copies": "copy",
        "near-duplicates": "page-1?[0-9]",
        "benchmark items": "leak",
    }.items():
        ((documents, tokens),) = curated.rows(
            f"SELECT count(*), sum(tokens) FROM corpus WHERE source_id ~ '^{ids}$'"
        )
        assert re.search(rf"{rule} +{documents} +{tokens:,} ", curated.result.out)
        assert f"| {rule} | {documents} | {tokens:,} |" in card
    funnel = curated.store.table(curated.store.published(Node("report")), "funnel")
    assert funnel["stage", "documents", "less"].rows()[3:] == [
        ("without copies", 60, 1),
        ("distinct", 40, 20),
        ("decontaminated", 39, 1),
        ("eligible", 39, 0),
        ("drawn", 39, None),
    ]
    assert funnel["tokens"][-2] == funnel["tokens"][-1]
    assert "less 20 near-duplicates" in (curated.root / "report.html").read_text()


def test_explain_shows_the_twins_words_and_the_item(curated):
    told = curated("explain", "page-3").out
    assert re.search(r"Similarity 0\.9\d to \w+ \(twin-3\) in drop b, which is kept", told)
    assert "Learn more [-Zebras agree.-]…" in told
    told = curated("explain", "leak").out
    assert f"100% of this passage, from row 2 of exam.jsonl\n  {QUESTION.upper()}" in told
    (facts,) = json.loads(curated("explain", "leak", "--json").out)
    assert facts["mixtures"][0]["fate"] == "benchmark"


def test_held_out_and_excluded_cover_the_whole_group(changed):
    (file := changed.folder / "exclude.txt").write_text("copy\npage-1\n")
    changed.run("set_aside.held_out=0.3", f"set_aside.exclude={file}", until="sampling_manifest")
    met = "source_id IN ('copy', 'page-1', 'leak') OR sha256(text) >= 'b333333333333333'"
    groups = changed.rows(
        f"SELECT bool_or({met}), bool_or(repeats NOT NULL) FROM corpus "
        "LEFT JOIN manifests USING (doc_id) GROUP BY coalesce(duplicate_of, doc_id)"
    )
    assert {*groups} == {(True, False), (False, True)}


def test_a_new_benchmark_or_threshold_redoes_only_its_own_work(changed):
    write_rows(file := changed.folder / "other.jsonl", [{"text": PAGES[30]}])
    before = changed.shard_files()
    changed.api.run(settings={"set_aside.benchmarks": [file], "set_aside.near_duplicates": 1})
    new = {path.parent.name for path in changed.shard_files().keys() - before.keys()}
    assert not new & {"refined", "embeddings", "codes", "signatures", "labels"}
    assert {"leak", "page-3", "twin-3"} <= drawn(changed)
    assert not {"page-30", "copy"} & drawn(changed)


def test_a_drop_whose_new_documents_fail_stands_with_its_old_labels(changed, monkeypatch):
    old = drawn(changed)
    write_rows(changed.drops / "a" / "x.jsonl", [row("new", PAGES[25])])
    monkeypatch.setattr(column, "read_scores", lambda *_: 1 / 0)
    assert "last good version of a" in changed.run(status=1).out
    assert drawn(changed) == old
    changed("gc")
    hold = lambda node, attempt: attempt and attempt.error  # noqa: E731
    assert Planner(changed.api.context(), hold).plan(["training_shards"])[-1].status == "current"


@pytest.mark.parametrize(
    ("node", "table", "change"),
    [
        (Node("signatures", "a"), "signatures", {"band_3": 0}),
        (Node("attributes", "a"), "labels", {"language": pl.lit("de")}),
        (Node("attributes", "a"), "attributes", {"benchmark": None}),
        (Node("attributes", "a"), "benchmark_runs", {"run": 0}),
        (Node("attributes", "a"), "benchmark_matches", {"item_row": 1}),
        (Node("duplicates"), "duplicates", {"similarity": 1}),
    ],
)
def test_verify_replays_the_new_tables(changed, node, table, change):
    store, version = changed.store, changed.store.published(node)
    shards = version.tables[table]
    shards[0] = store.write(TABLES[table], store.read(shards[0]).with_columns(**change))
    store.save(version)
    assert f"{shards[0].path} of {node} " in changed("verify", status=1).out


def test_verify_finds_nothing_in_whole_tables(curated):
    assert "61 signatures, 61 labels, 1 benchmark matches, 21 duplicates" in curated("verify").out


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("set_aside.near_duplicates=true", "a number from 0.5 to 1, or false"),
        ("set_aside.near_duplicates=80", "a number from 0.5 to 1, or false"),
        ("set_aside.benchmarks=nowhere.jsonl", "nowhere.jsonl does not exist"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(curated, assignment, message):
    assert message in curated.run(assignment, status=2).err


def test_an_item_that_refinement_has_cut_in_half_is_found():
    raw = pl.DataFrame({"text": [QUESTION, QUESTION]})
    refined = pl.DataFrame(
        {"doc_id": ["a", "b"], "outcome": ["edited", "removed"], "text": [QUESTION[:50], ""]}
    )
    wanted = index_items({"exam": [Item(1, QUESTION, [], [])]}).wanted
    assert find_runs(wanted, refined, raw)[0]["doc_id"].to_list() == ["a"] * len(wanted)
