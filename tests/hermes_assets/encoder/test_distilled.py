import numpy as np
import polars as pl
import pytest
from driver import example_texts, write_rows

from hermes_assets import embed
from hermes_assets.encoder.student import Student
from io_managers.records import Node
from resources import progress
from resources.models.frozen import thaw

VECTORS = "SELECT text, vector FROM embeddings JOIN refined USING (doc_id) ORDER BY text"


@pytest.fixture(scope="module")
def distilled(finished, tmp_path_factory):
    mill = finished.copy_to(tmp_path_factory.mktemp("distilled"))
    assert "corpusmill refit" in mill.run("encoder.kind=distilled", status=2).err
    assert "agreement" in mill("refit", "encoder_model", "--set=encoder.sample=150").err
    return mill


def test_the_student_finds_the_teachers_vector_of_unseen_pages(distilled):
    unseen = "SELECT DISTINCT text, vector FROM embeddings JOIN stored.refined USING (doc_id)"
    texts, vectors = zip(
        *distilled.rows(f"{unseen} ORDER BY sha256(text) DESC LIMIT 100"), strict=True
    )
    likeness = np.array(vectors) @ embed(texts).T
    assert (likeness.argmax(1) == np.arange(100)).mean() > 0.7  # By chance, 0.01.
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_vector_depends_on_its_own_text_alone(distilled):
    store = distilled.store
    student = Student.from_bytes(thaw(store, store.published(Node("encoder_model"))))
    texts = [*example_texts()[:5], "\x00", "", "蜂" * 5000, "a" * 5000]
    together = student.embed(pl.Series(texts))
    assert np.isfinite(together).all()
    assert np.array_equal(together, np.vstack([student.embed(pl.Series([t])) for t in texts]))
    assert student.embed(pl.Series([], dtype=pl.String)).shape == (0, 384)


def test_a_foreign_drop_moves_no_vector_and_shows_as_drift(distilled, tmp_path):
    mill = distilled.copy_to(tmp_path)
    before = mill.rows(VECTORS)
    shifted = [text.translate({c: c + 975 for c in range(97, 123)}) for text in example_texts()]
    write_rows(mill.drops / "foreign" / "a.jsonl", shifted[:40])
    assert "encoder_model" not in mill.run().built
    assert all(row in mill.rows(VECTORS) for row in before[:3])
    assert mill.rows("SELECT drop_name FROM drift WHERE agreement_ratio < 0.75") == [("foreign",)]


def test_a_slow_run_names_the_distilled_encoder(mill, monkeypatch):
    monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0)
    write_rows(mill.drops / "new" / "a.jsonl", example_texts()[:9])
    assert "distilled" not in mill.run(until="embeddings").err
    monkeypatch.setattr(progress, "WORTH_ADVICE_SECONDS", 0)
    write_rows(mill.drops / "new" / "a.jsonl", example_texts()[9:19])
    assert mill.run(until="embeddings").err.count("encoder.kind=distilled") == 1


def test_encode_gives_the_students_codes(distilled):
    rows = distilled.api.sql("SELECT text, c1, c2, c3 FROM codes JOIN refined USING (doc_id)")
    assert np.array_equal(distilled.api.encode(rows["text"]), rows.drop("text").to_numpy())
