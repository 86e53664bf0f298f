"""encoder.kind = "auto", with the limits of a small corpus lowered."""

import pytest
from driver import example_texts, write_rows

from hermes_assets.encoder import choice
from resources.models.batches import best_device

pytestmark = pytest.mark.skipif(best_device().type == "cuda", reason="a GPU takes the transformer")


def kinds(driver):
    return {v.recipe["encoder"]["kind"] for v in driver.store.all_published("embeddings")}


def test_the_kind_follows_the_documents_and_changes_only_with_a_refit(empty, monkeypatch):
    monkeypatch.setattr(choice, "SMALL_BYTES", 100)
    monkeypatch.setattr(choice, "SMALL_DOCUMENTS", 30)
    texts = example_texts()
    write_rows(empty.drops / "a" / "a.jsonl", texts[:25])
    assert '"transformer" until a refit' in empty.run(until="codebook").err
    write_rows(empty.drops / "b" / "a.jsonl", texts[25:50])
    assert "until a refit" not in empty.run(until="codes").err
    assert kinds(empty) == {"transformer"}

    (empty.root / choice.FILE).unlink()  # As in a store of an earlier release.
    assert not empty.run(until="codes").built
    assert '"distilled" until a refit' in empty("refit").err
    assert kinds(empty) == {"distilled"}
    monkeypatch.setattr(choice, "SMALL_DOCUMENTS", 8000)
    assert not empty.run().built


def test_drops_count_as_they_are_now(empty, monkeypatch):
    def kind():
        return choice.encoder_settings(empty.api.context()).kind

    monkeypatch.setattr(choice, "SMALL_BYTES", 100)
    monkeypatch.setattr(choice, "SMALL_DOCUMENTS", 30)
    write_rows(empty.drops / "a" / "a.jsonl", example_texts()[:5])
    empty.run(until="raw_documents")
    assert kind() == "transformer"
    write_rows(empty.drops / "a" / "b.jsonl", example_texts()[5:50])
    assert kind() == "distilled"
    empty.run("input.limit=10", until="raw_documents")
    assert kind() == "transformer"
