"""`Mill`, the way in from Python."""

import numpy as np
import polars as pl
import pytest
from driver import example_texts, write_rows

import corpusmill
from corpusmill import Mill

CODED = "SELECT text, c1, c2, c3 FROM codes JOIN refined USING (doc_id)"


def test_it_runs_and_answers_as_the_command_line_does(empty, capsys):
    write_rows(empty.drops / "a.jsonl", example_texts()[:9])
    mill = Mill(empty.root)
    settings = {"mixtures.default": {"tokens": "100%", "formats": ("megatron",)}}
    assert "training_shards[default]" in mill.run(empty.drops, settings=settings)
    assert mill.run() == []
    assert not capsys.readouterr().out
    assert (empty.exports()[0] / "megatron").exists()
    rows = mill.sql("SELECT doc_id, tokens FROM manifests")
    assert rows.schema == {"doc_id": pl.String, "tokens": pl.Int64}
    assert rows.rows() == empty.rows("SELECT doc_id, tokens FROM manifests")
    assert corpusmill.__all__ == ["Mill"]


def test_failed_work_raises_after_the_rest_is_done(empty):
    write_rows(empty.drops / "bad" / "a.jsonl", [{"body": "words"}])
    write_rows(empty.drops / "good" / "a.jsonl", ["Words."])
    with pytest.raises(ValueError, match=r"raw_documents\[bad\] failed: a.jsonl: no text field"):
        empty.api.run(empty.drops, until="refined_corpus")
    assert empty.api.sql("SELECT text FROM refined").item() == "Words."


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mill: mill.run(settings={"mixtures.default.keeptop": 1}), "nearest is"),
        (lambda mill: mill.run(settings={"editors.mine": len}), "cannot hold"),
        (lambda mill: mill.sql("FROM nothing"), "nothing"),
        (lambda mill: Mill(mill.store.root / "none").sql("SELECT 1"), "no store"),
    ],
)
def test_a_mistake_is_named(finished, call, message):
    with pytest.raises(ValueError, match=message):
        call(finished.api)


def test_encode_gives_the_stores_own_codes(finished):
    rows = finished.api.sql(CODED)
    same = finished.api.encode(rows["text"]) == rows.drop("text").to_numpy()
    assert same.all(1).mean() > 0.97  # In bfloat16, a text's batch can tip a near tie.
    assert finished.api.encode([]).shape == (0, 3)
    with pytest.raises(TypeError):
        finished.api.encode("One text.")


def test_encode_refuses_what_it_could_only_guess(mill, tmp_path):
    mill.api.configure(settings={"encoder.max_tokens": 16})
    with pytest.raises(ValueError, match="corpusmill refit"):
        mill.api.encode(["A text."])
    write_rows(tmp_path / "own" / "a.jsonl", [{"text": "A text.", "e": np.ones(3).tolist()}])
    own = Mill(tmp_path / "own store")
    own.run(tmp_path / "own", {"encoder": {"kind": "column", "column": "e"}}, until="codebook")
    with pytest.raises(ValueError, match="from a column"):
        own.encode(["A text."])
