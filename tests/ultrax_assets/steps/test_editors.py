"""A user's own editors, and what taggers share with them."""

import json
import subprocess

import pytest
from driver import COMMAND, example_texts, write_rows

from ultrax_assets import apply_program

PAGES = example_texts()[:12]
STEPS = """
from pathlib import Path

from beside import WORD

Path(__file__).with_name("imported").touch()

def shout(texts):
    return [text.replace(" the ", WORD) for text in texts]

def sign(texts):
    return (f"{text}\\r\\nHas THE: {'THE' in text}" for text in texts)

def drop_adverts(texts):
    return [" " if "ADVERT" in text else text for text in texts]

def raises(texts):
    return [text if "ADVERT" not in text else float(text) for text in texts]

def exits(texts):
    raise SystemExit(3)

def filters(texts):
    return [text for text in texts if "ADVERT" not in text]

def gives_none(texts):
    return [None if "ADVERT" in text else text for text in texts]

def gives_half_a_character(texts):
    return [text.replace("ADVERT", "\\ud800") for text in texts]

def forgets_to_return(texts):
    pass

def only_crowds_fail(texts):
    return texts[:4]
"""


@pytest.fixture
def steps(empty):
    write_rows(empty.drops / "a" / "x.jsonl", [*PAGES[:5], "An ADVERT for soap.", *PAGES[5:7]])
    write_rows(empty.drops / "b" / "x.jsonl", PAGES[7:11])
    (empty.folder / "beside.py").write_text("WORD = ' THE '")
    (file := empty.folder / "steps.py").write_text(STEPS)
    return file


def edit(driver, file, *names, until="refined_corpus", status=0):
    return driver.run(*(f"editors.{n}={file}:{n}" for n in names), until=until, status=status)


def test_editors_run_in_order_and_their_change_is_in_the_program(empty, steps, monkeypatch):
    edit(empty, steps)
    before = dict(empty.rows("SELECT doc_id, text FROM refined"))
    monkeypatch.chdir(steps.parent)
    result = edit(empty, steps.name, "shout", "drop_adverts", "sign", until=None)
    assert not any(node.startswith("op_programs") for node in result.built)
    rows = empty.rows(
        "SELECT doc_id, d.text, program, r.text, outcome "
        "FROM documents d JOIN refined r USING (doc_id)"
    )
    for doc_id, raw, program, text, outcome in rows:
        shouted = before[doc_id].replace(" the ", " THE ")
        gone = "ADVERT" in raw or not shouted
        assert text == ("" if gone else f"{shouted}\nHas THE: {'THE' in shouted}")
        assert apply_program(raw, program) == (text, program, ())
        assert outcome == ("removed" if gone else "edited")
    assert "then shout, then drop_adverts, then sign" in empty("explain", rows[0][0]).out
    assert "Nothing is damaged" in empty("verify", "--full").out
    provenance = json.loads((empty.exports()[0] / "provenance.json").read_text())
    assert len(provenance["steps"]["refined_corpus"]["editors"]) == 3


def test_the_files_content_is_part_of_the_key(empty, steps):
    edit(empty, steps, "sign")
    steps.touch()
    assert not edit(empty, steps).built
    steps.write_text(STEPS.replace("Has THE", "Signed"))
    assert edit(empty, steps).built == {"refined_corpus[a]", "refined_corpus[b]"}
    assert not empty.rows("FROM refined WHERE text LIKE '%Has THE%'")


def test_only_building_imports_the_file(empty, steps):
    edit(empty, steps, "shout", until=None)
    (mark := steps.with_name("imported")).unlink()
    doc_id = empty.value("SELECT min(doc_id) FROM manifests")
    for command in (["sql", "FROM refined"], ["status"], ["explain", doc_id], ["verify"], ["run"]):
        subprocess.run([COMMAND, *command, "--store", empty.root], check=True, capture_output=True)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("raises", "it raised ValueError at line 18.\n  could not convert"),
        ("filters", "it returned 7 results for 8 texts"),
        ("gives_none", "it gave NoneType, and not a text"),
        ("gives_half_a_character", "it gave a text with a lone surrogate"),
    ],
)
def test_a_fault_fails_its_drop_and_names_the_function_and_the_document(
    empty, steps, name, message
):
    error = edit(empty, steps, name, status=1).err
    doc_id = empty.value("SELECT doc_id FROM documents WHERE text LIKE '%ADVERT%'")
    assert f"editors.{name} (steps.py:{name}) failed on document {doc_id}: {message}" in error
    assert empty.value("SELECT count(*) FROM refined") == 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("exits", "it raised SystemExit"),
        ("forgets_to_return", "it returned NoneType, and not a list"),
        ("only_crowds_fail", "failed: it returned 4 results for 8 texts"),
    ],
)
def test_other_faults_are_named_too(empty, steps, name, message):
    assert message in edit(empty, steps, name, status=1).err


@pytest.mark.parametrize(
    ("source", "reference", "status", "message"),
    [
        ("def f(t): return t", "steps.py", 2, "a file and a function"),
        ("def f(t): return t", "other.py:f", 2, "does not exist"),
        ("def f(t): return t", "steps.py:g", 2, "defines no g"),
        ("def f(t) return t", "steps.py:f", 2, "line 1"),
        ("import no_such_thing\ndef f(t): return t", "steps.py:f", 1, "No module named"),
    ],
)
def test_a_wrong_file_is_named(empty, steps, source, reference, status, message):
    steps.write_text(source)
    assert message in empty.run(f"editors.e={steps.parent / reference}", status=status).err
    assert empty.store.exists == (status == 1)
