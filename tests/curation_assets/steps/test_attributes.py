"""Taggers, and the views `attributes` and `corpus`."""

import polars as pl
import pytest
from driver import example_texts, write_rows

PAGES = example_texts()[:12]
STEPS = """
import numpy as np

def words(texts):
    return np.array([len(text.split()) for text in texts])

def asks(texts):
    return ["?" in text for text in texts]

def first(texts):
    return [text.split()[0] for text in texts]

def rare(texts):
    return [0.5 if "HALF" in text else 1 if "ODD" in text else None for text in texts]

def rare_name(texts):
    return ["odd" if "ODD" in text else None for text in texts]

def raises(texts):
    return [1 / ("ODD" not in text) for text in texts]

def mixes(texts):
    return ["many" if "ODD" in text else 1 for text in texts]

def lists(texts):
    return [[] if "ODD" in text else 1 for text in texts]
"""


def tag(driver, *names, **options):
    (file := driver.folder / "steps.py").write_text(STEPS)
    return driver.run(*(f"taggers.{name}={file}:{name}" for name in names), **options)


@pytest.fixture
def two_drops(empty):
    write_rows(empty.drops / "a" / "x.jsonl", PAGES[:6])
    write_rows(empty.drops / "b" / "x.jsonl", [*PAGES[6:9], "An ODD page.", "A HALF page."])
    return empty


def test_corpus_has_all_of_each_document_that_was_not_removed(finished):
    rows = finished.api.sql("FROM corpus ORDER BY doc_id")
    joined = finished.api.sql(
        "SELECT doc_id, drop_name, source_id, metadata, r.text, r.tokens, c1, c2, c3, quality, "
        "duplicate_of FROM documents JOIN refined r USING (doc_id) JOIN codes USING (doc_id) "
        "ORDER BY doc_id"
    )
    labels = finished.api.sql("FROM attributes ORDER BY doc_id")
    assert labels.columns == ["doc_id", "language", "kind", "benchmark"]
    assert rows.equals(joined.with_columns(labels))


def test_a_tagger_is_a_typed_column_and_redoes_nothing_else(mill):
    assert {node.split("[")[0] for node in tag(mill, "words", "asks", "first").built} == {
        "attributes"
    }
    rows = mill.api.sql("SELECT text, words, asks, first FROM corpus")
    assert rows.dtypes == [pl.String, pl.Int64, pl.Boolean, pl.String]
    assert rows.rows() == [(t, len(t.split()), "?" in t, t.split()[0]) for t in rows["text"]]
    doc_id, words = mill.rows("SELECT doc_id, words FROM attributes LIMIT 1")[0]
    assert f'"benchmark":null,"words":{words},' in mill("explain", doc_id).out
    mill.run("taggers.asks=")
    assert mill.api.sql("FROM attributes").columns[4:] == ["words", "first"]


def test_shards_of_nulls_and_of_whole_numbers_join_the_others(two_drops):
    two_drops.api.configure(two_drops.drops, {"input.shard_rows": 1})
    tag(two_drops, "rare", "rare_name")
    rows = two_drops.api.sql("SELECT rare, rare_name FROM corpus WHERE rare > 0 ORDER BY rare")
    assert rows.rows() == [(0.5, None), (1.0, "odd")]
    assert "it gave both numbers and strings" in tag(two_drops, "mixes", status=1).err


def test_a_fault_fails_its_drop_until_it_is_mended(two_drops):
    for name, message in [
        ("raises", "it raised ZeroDivisionError"),
        ("mixes", "it gave str there, after numbers"),
        ("lists", "it gave list, and not a bool"),
    ]:
        result = tag(two_drops, name, status=1)
        doc_id = two_drops.value("SELECT doc_id FROM documents WHERE text LIKE '%ODD%'")
        assert f"{name} (steps.py:{name}) failed on document {doc_id}: {message}" in result.err
        assert "Covers 1 of 2 drops, without b" in result.out
        two_drops.api.configure(settings={f"taggers.{name}": None})
    assert "Covers" not in two_drops.run().out


def test_new_documents_that_cannot_be_tagged_enter_no_mixture(two_drops):
    write_rows(two_drops.drops / "b" / "x.jsonl", PAGES[6:9])
    tag(two_drops, "raises")
    write_rows(two_drops.drops / "b" / "y.jsonl", ["An ODD page."])
    assert "Covers 1 of 2 drops, without b" in two_drops.run(status=1).out


@pytest.mark.parametrize("name", ["Text", "language", "a-b"])
def test_a_name_that_sql_could_not_use_is_refused(finished, name):
    assert f"taggers.{name}" in finished.run(f"taggers.{name}=steps.py:words", status=2).err
