import json

import pytest
from driver import ROOT, write_rows

from corpusmill.engine import settings_file
from io_managers.records import Node
from resources.models.frozen import model_id

EVERYTHING = ("mixtures.default.keep_top=1.0", "mixtures.default.tokens=100%")


def test_weights_come_from_a_file_of_this_codebook(mill, tmp_path):
    file, codebook = tmp_path / "weights.json", model_id(mill.store.published(Node("codebook")))
    file.write_text(json.dumps({"codebook": codebook, "weights": {"1": 3, "2": 1}}))
    mill.run(f"mixtures.default.outer={file}", "mixtures.default.tokens=2000")
    assert mill.rows("SELECT sum(quota_tokens) FROM pools GROUP BY c1 ORDER BY c1") == [
        (0,),
        (1500,),
        (500,),
        (0,),
    ]
    assert mill.rows("SELECT DISTINCT c1 FROM manifests ORDER BY 1") == [(1,), (2,)]
    file.write_text(json.dumps({"codebook": codebook, "weights": {"1": 2}, "default": 1}))
    mill.run(until="sampling_manifest")
    assert mill.rows("SELECT round(sum(target_tokens)) FROM pools GROUP BY c1 ORDER BY c1") == [
        (400,), (800,), (400,), (400,)
    ]  # fmt: skip
    assert f"made for codebook {codebook}" in mill("refit", "--set=codebook.seed=1", status=1).err


def test_excluding_one_copy_excludes_every_copy(mill, tmp_path):
    copy, original = mill.rows("SELECT doc_id, duplicate_of FROM codes ORDER BY 2 LIMIT 1")[0]
    other, source_id = mill.rows(
        "SELECT doc_id, source_id FROM manifests JOIN documents USING (doc_id) ORDER BY 1 DESC"
    )[0]
    (file := tmp_path / "takedowns.txt").write_text(f"\ufeff{copy}\r\n\r\n{source_id} \r\n")
    assert "excluded" in mill.run(f"set_aside.exclude={file}", *EVERYTHING).out
    undrawn = (
        "SELECT doc_id FROM codes ANTI JOIN manifests USING (doc_id) WHERE duplicate_of IS NULL"
    )
    assert sorted(mill.rows(undrawn)) == sorted([(original,), (other,)])


def with_vectors(driver, vectors, status=0):
    rows = [{"text": f"Page {'x' * n}", "meta": {"e": vector}} for n, vector in enumerate(vectors)]
    write_rows(driver.drops / "a.jsonl", rows)
    settings = ("encoder.kind=column", "encoder.column=meta.e", "refiner.kind=none")
    return driver.run(*settings, "codebook.size=2", *EVERYTHING, status=status)


def test_your_own_vectors_make_the_buckets(empty):
    with_vectors(empty, [[3, 0.1, 0], [0, 0, 2], "[5, 0, 0.1]", [0.1, 0, 1]])
    order = "JOIN documents USING (doc_id) ORDER BY source_row"
    a, b, c, d = empty.rows(f"SELECT c1 FROM codes {order}")
    assert a == c != b == d
    assert empty.rows(f"SELECT vector FROM embeddings {order}")[1] == ([0, 0, 1],)


@pytest.mark.parametrize("bad", [None, [0, 0], [1, float("nan")], "words", [1, 2, 3]], ids=str)
def test_a_bad_vector_names_its_document(empty, bad):
    error = with_vectors(empty, [[1, 0], [0, 1], bad], status=1).err
    assert empty.value("SELECT doc_id FROM documents WHERE source_row = 3") in error


def test_the_papers_settings_are_valid(empty):
    settings, _ = settings_file.update(empty.store, None, ROOT / "examples" / "paper.toml", {})
    assert {mixture.draw for mixture in settings.mixtures.values()} == {"replacement"}
