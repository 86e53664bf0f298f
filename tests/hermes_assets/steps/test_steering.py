"""Mixtures that are asked for in a user's own words, on the example drops."""

import json
import re

import pytest
from driver import write_rows

WHOLE = {"tokens": "100%", "keep_top": 1.0}
SKY = [
    "Through a small telescope the rings of Saturn and the four large moons of Jupiter are easy.",
    "A comet grows a tail of dust and gas as its orbit carries it towards the Sun.",
    "Distant galaxies look redder because the universe stretches their light on its way to us.",
]
OVEN = [
    "Knead the dough for ten minutes, let it rise, and bake the loaf in a hot oven.",
    "Simmer the onions in butter, add stock and salt, and serve the soup with bread.",
]
SUBJECTS = """
    SELECT split_part(source_id, '-', 1), sum(manifests.tokens) / sum(sum(manifests.tokens)) OVER ()
    FROM manifests JOIN corpus USING (doc_id) WHERE mixture = '{}' AND split = 'train' GROUP BY 1
"""


def draw(mill, **mixtures):
    return mill.api.run(settings={"mixtures": mixtures}, until="sampling_manifest")


def test_where_selects_what_the_view_corpus_does(mill, tmp_path):
    (tmp_path / "steps.py").write_text("def words(texts): return [len(t.split()) for t in texts]")
    mill.api.configure(settings={"taggers.Words": f"{tmp_path}/steps.py:words"})
    conditions = [
        "tokens >= 150 AND kind = 'prose' -- a comment",
        "text ILIKE '%the%' AND (metadata ->> 'url') LIKE '%1%' AND drop_name <> 'crawl-2026-11'",
        "words > 90 AND duplicate_of IS NULL",
        "quality > (SELECT median(quality) FROM corpus) AND c1 IN (SELECT c1 FROM profiles)",
        "doc_id IN (WITH cut AS (FROM refined WHERE outcome = 'edited') SELECT doc_id FROM cut)",
    ]
    draw(mill, **{f"m{n}": {**WHOLE, "where": where} for n, where in enumerate(conditions)})
    for number, where in enumerate(conditions):
        wanted = mill.rows(f"SELECT doc_id FROM corpus WHERE duplicate_of IS NULL AND ({where}\n)")
        drawn = mill.rows(f"SELECT doc_id FROM manifests WHERE mixture = 'm{number}'")
        assert wanted and sorted(drawn) == sorted(wanted)
    (tmp_path / "steps.py").write_text("def words(texts): return [len(t) // 5 for t in texts]")
    built = mill.api.run(until="sampling_manifest")
    assert "sampling_manifest[m2]" in built and "sampling_manifest[m0]" not in built
    short = mill.value("SELECT min(doc_id) FROM codes WHERE tokens < 150 AND duplicate_of IS NULL")
    assert re.search(r"m0@\w+: not drawn; it is left out by where", mill("explain", short).out)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("tokns > 3", 'Candidate bindings: "tokens"'),
        ("tokens >", "syntax error"),
        ("tokens > 'many'", "many"),
        ("tokens", "not true or false"),
        ("count(*) > 1", "aggregate"),
        ("true) OR (true", "syntax error"),
        ("true; DROP VIEW corpus", "no condition"),
        ("c1 IN (SELECT c1 FROM codes USING SAMPLE 5)", "a sample gives another result"),
        ("year(localtimestamp) > 3", "another result each time"),
        ("columns('c[12]') > 0", "not true or false"),
        ("random() < 0.5", "another result each time"),
        ("text IN (SELECT content FROM read_text('notes.txt'))", "read_text is not one"),
        ("source_id IN (FROM 'ids.csv')", "ids.csv is not one"),
        ("EXISTS (FROM stored.codes)", "stored.codes is not one"),
        ("EXISTS (FROM (WITH \"ids.csv\" AS (SELECT 1) SELECT 1), 'ids.csv')", "ids.csv"),
        ("doc_id IN (SELECT doc_id FROM manifests)", "parts of one mixture"),
    ],
)
def test_a_mistake_in_where_is_reported_before_any_work(empty, monkeypatch, where, message):
    write_rows(empty.drops / "a.jsonl", ["A text."])
    monkeypatch.chdir(empty.folder)
    (empty.folder / "ids.csv").write_text("id\na\n")
    error = empty.run(f"mixtures.default.where={where}", status=2).err
    assert "mixtures.default.where" in error and message in error
    assert not empty.root.exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["parts.a.share=0.7", "parts.b.share=0.2"], "they sum to 0.9"),
        (["parts.a.share=1", "parts.a.tokens=5"], "of the whole mixture"),
        (["parts.a.share=1", "parts.a.wher=x"], "nearest is mixtures.default.parts.a.where"),
        (["like=nowhere.jsonl"], "does not exist"),
        (["topics.sport=-1"], "topics.sport"),
    ],
)
def test_other_mistakes_are_named(empty, settings, message):
    write_rows(empty.drops / "a.jsonl", ["A text."])
    assert message in empty.run(*(f"mixtures.default.{s}" for s in settings), status=2).err


def test_phrases_and_examples_steer_the_draw_before_and_after_a_refit(mill, tmp_path):
    write_rows(sky := tmp_path / "sky.jsonl", SKY)
    write_rows(both := tmp_path / "both.jsonl", SKY + OVEN)
    draw(
        mill,
        plain=WHOLE,
        steered={"tokens": 3000, "topics": {"astronomy": 3, "cooking": 0}},
        sky={"tokens": 2000, "like": sky, "validation": 300},
        coded={"tokens": 2000, "like": sky, "closeness": "codes"},
        both={"tokens": 3000, "like": both},
    )
    for _ in range(2):
        plain, steered, like, coded, mixed = (
            dict(mill.rows(SUBJECTS.format(name)))
            for name in ("plain", "steered", "sky", "coded", "both")
        )
        assert steered["astronomy"] > 1.8 * plain["astronomy"]
        assert steered.get("cooking", 0) < 0.4 * plain["cooking"]
        assert like["astronomy"] > 0.9 and coded["astronomy"] > 0.7
        assert min(mixed["astronomy"], mixed["cooking"]) > 0.2
        if not _:
            mill.api.refit("codebook", settings={"codebook.seed": 1})
    status = mill("status").out
    assert re.search(r"'astronomy' x 3 matched \d+ documents. Their share went from .* to", status)
    assert "measured from the" in status
    apart = mill.value("SELECT min(doc_id) FROM manifests WHERE split = 'validation'")
    sky.unlink()
    assert re.search(r"in the validation split\n.* by closeness", mill("explain", apart).out)


def test_search_lists_what_lies_nearest(finished):
    found = json.loads(finished("search", "stars", "and", "planets", "--json", "--most=3").out)
    assert [row["source_id"].split("-")[0] for row in found["documents"]] == ["astronomy"] * 3
    assert found["buckets"][0]["c1"] == found["documents"][0]["c1"]
    assert found["documents"][0]["doc_id"] in finished("search", "stars and planets").out


def test_a_dry_run_shows_what_the_run_then_draws_and_changes_nothing(mill):
    parts = "{long = {share = 0.8, where = 'tokens > 120'}, any = {share = 0.2}}"
    options = [f"--set=mixtures.default.parts={parts}", "--set=mixtures.default.tokens=4000"]
    before = set(mill.root.rglob("*.*")), (mill.root / "corpusmill.toml").read_text()
    preview = mill("run", "--dry-run", *options).out
    too_much = mill("run", "--dry-run", *options, "--set=mixtures.default.tokens=1M", status=1)
    assert "The most it can give" in too_much.err
    assert before == (set(mill.root.rglob("*.*")), (mill.root / "corpusmill.toml").read_text())
    table = preview[preview.index("\nby ") :]
    assert all(f"\n{facet} " in table for facet in ("part", "drop", "language", "kind"))
    assert table in mill("run", *options).out
    mill.api.configure(settings={"mixtures.default.parts": {"only": {"share": 1}}})
    assert list(mill.api.context().settings.mixtures["default"].parts) == ["only"]
