import json
import shutil

from driver import example_texts, write_rows

DRAWN = "SELECT doc_id FROM manifests WHERE mixture = '{}'"


def compared(mill, first, second):
    return json.loads(mill("diff", first, second, "--json").out)


def causes(found):
    return [(cause["kind"], cause["name"], cause["a"], cause["b"]) for cause in found["causes"]]


def counted(rows):
    return {row["fate"]: row["documents"] for row in rows}


def test_two_mixtures_differ_by_their_settings_documents_and_buckets(mill):
    mill.run("mixtures.all.keep_top=1.0", "mixtures.all.tokens=100%")
    found = compared(mill, "default", "all")
    assert causes(found) == [("setting", "keep_top", 0.3, 1), ("setting", "tokens", "50%", "100%")]
    a, b = (set(mill.rows(DRAWN.format(name))) for name in ("default", "all"))
    eligible = mill.value("SELECT sum(eligible_documents) FROM pools WHERE mixture = 'default'")
    assert not found["out"] and found["shared"]["documents"] == len(a)
    assert counted(found["in"]) == {"outranked": len(b) - eligible, "not_picked": eligible - len(a)}
    tokens = mill.rows(
        "SELECT c1, sum(tokens) FILTER (mixture = 'default'), sum(tokens) FILTER (mixture = 'all') "
        "FROM manifests GROUP BY c1 ORDER BY c1"
    )
    assert sorted((row["c1"], row["a"], row["b"]) for row in found["buckets"]) == tokens
    _, in_a, in_b = map(sum, zip(*tokens, strict=True))
    moved = sum(abs(x / in_a - y / in_b) for _, x, y in tokens) / 2
    shown = mill("diff", "default", "all").out
    assert f"{moved:.1%} of the mixture moved" in shown
    assert "keep_top 0.3 → 1.0" in shown


def test_two_versions_name_the_drops_and_files_that_changed(mill):
    gone = mill.value(
        "SELECT count(*) FROM manifests JOIN documents USING (doc_id) "
        "WHERE drop_name = 'crawl-2026-12'"
    )
    shutil.rmtree(mill.drops / "crawl-2026-12")
    mill("forget", "crawl-2026-12")
    write_rows(mill.drops / "late" / "a.jsonl", [f"A preface.\n{example_texts()[0]}"])
    with (mill.drops / "crawl-2026-10" / "part-0.jsonl").open("a") as file:
        file.write('{"text": "One more page, added at the end of a file."}\n')
    mill.run()
    found = compared(mill, "default@1", "default")
    assert [cause[:2] for cause in causes(found)] == [
        ("drop", "crawl-2026-12"),
        ("drop", "late"),
        ("file", "crawl-2026-10/part-0.jsonl"),
    ]
    assert counted(found["out"])["absent"] == gone
    assert sum(row["b"] for row in found["drops"]) == found["b"]["tokens"]
    assert "drop late is only in B" in mill("diff", mill.exports()[0], "default@2").out

    old, new = json.loads(mill("diff", "default", "--json").out)
    assert (old["exports"], old["published"], new["published"]) == ([1], False, True)
    assert compared(mill, old["version"], new["version"]) == found
    mill("gc")
    assert "gc` removes old versions" in mill("diff", "default@1", "default", status=2).err


def test_a_refit_is_named_and_buckets_are_not_compared_across_it(mill):
    mill("refit", "--set", "codebook.size=2")
    found = compared(mill, "default@1", "default")
    assert [cause[:2] for cause in causes(found)] == [("model", "codebook"), ("setting", "size")]
    assert found["buckets"] is None
    assert "cannot be compared" in mill("diff", "default@1", "default").out


def test_another_refiner_shows_in_the_texts(empty):
    write_rows(empty.drops / "a.jsonl", example_texts()[:12])
    empty.run("refiner.kind=none", "mixtures.default.keep_top=1.0", "mixtures.default.tokens=100%")
    empty.run("refiner.kind=builtin")
    found = compared(empty, "default@1", "default")
    edited = empty.value("SELECT count(*) FROM refined WHERE outcome = 'edited'")
    assert found["shared"]["other_text"] == edited > 0
    assert ("setting", "refiner", "none") in [cause[:3] for cause in causes(found)]


def test_a_mixture_equals_itself_and_an_unknown_one_is_named(finished):
    assert "0 documents went out, 0 came in" in finished("diff", "default", "default").out
    assert "These are all: default" in finished("diff", "default", "wide", status=2).err
