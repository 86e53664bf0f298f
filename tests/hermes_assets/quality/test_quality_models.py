import shutil

import numpy as np
import pytest
import torch
import transformers
from driver import example_texts, write_rows
from sklearn.linear_model import RidgeCV

from hermes_assets.quality.regression import PENALTIES, fit_ridge, rank_correlation
from io_managers.errors import MillError
from io_managers.records import Node
from resources.models import text_model
from resources.models.classifier import Classifier
from resources.models.hub import resolve

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REGRESSOR = "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = ["A fine film.", "Dull, and far too long!", "Strike <s>this</s> out.", "word " * 700]
QUICK = (f"quality.model={REGRESSOR}", "quality.max_tokens=16")
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 50300}


def folder_of(name):
    return resolve(name, "config.json").folder()


def plain_logits(folder, texts, **options):
    """As the model cards do it: one text at a time, in float32."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = [tokenizer(t, return_tensors="pt", truncation=True, max_length=512) for t in texts]
    with torch.no_grad():
        return torch.cat([model(**each).logits for each in inputs])


def tiny_model(folder, kind, tokenizer, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **TINY, initializer_range=0.3, **options)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    source = resolve(tokenizer, "config.json").folder(["*.json", "*.txt"])
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return folder


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(text_model, "has_bfloat16", lambda device: False)


def test_a_regressor_gives_what_transformers_gives(float32):
    folder = folder_of(REGRESSOR)
    expected = plain_logits(folder, TEXTS)[:, 0]
    np.testing.assert_allclose(Classifier(folder, None, 0).score(TEXTS), expected, atol=1e-4)


def test_a_label_is_scored_by_its_log_odds(float32):
    folder = folder_of(SENTIMENT)
    expected = plain_logits(folder, TEXTS).double().softmax(1)[:, 1].logit()
    np.testing.assert_allclose(Classifier(folder, None, 1).score(TEXTS), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "tokenizer", "options"),
    [
        ("gpt2", "openai-community/gpt2", {}),
        ("bart", "FacebookAI/roberta-base", {"decoder_layers": 1, "init_std": 0.3}),
    ],
)
def test_other_architectures_and_independent_labels(float32, tmp_path, kind, tokenizer, options):
    labels = {"num_labels": 3, "problem_type": "multi_label_classification"}
    folder = tiny_model(tmp_path, kind, tokenizer, **labels, **options)
    expected = plain_logits(folder, TEXTS, split_special_tokens=True)[:, 2]
    np.testing.assert_allclose(Classifier(folder, None, 2).score(TEXTS), expected, atol=1e-4)


def test_bfloat16_does_not_make_scores_tie(monkeypatch):
    texts = list({text[:40]: None for text in example_texts()})[:100]
    scores = {}
    for narrow in (False, True):
        monkeypatch.setattr(text_model, "has_bfloat16", lambda device, narrow=narrow: narrow)
        scores[narrow] = Classifier(folder_of(REGRESSOR), None, 0).score(texts)
    assert len(set(scores[True])) == len(texts)
    assert rank_correlation(scores[False], scores[True]) > 0.995


def test_a_model_without_a_trained_head_or_with_too_few_positions_is_refused():
    with pytest.raises(MillError, match="would be random"):
        Classifier(folder_of("sentence-transformers/all-MiniLM-L6-v2"), None, 0)
    with pytest.raises(MillError, match="at most 512 tokens"):
        Classifier(folder_of(REGRESSOR), 513, 0)


@pytest.mark.parametrize("shape", [(200, 10), (30, 80)])
def test_ridge_agrees_with_scikit_learn(shape):
    random = np.random.default_rng(0)
    rows = random.normal(1, size=shape)
    targets = 3 + rows[:, :5].sum(1) + random.normal(size=len(rows))
    peer = RidgeCV(PENALTIES * rows.var(0).mean() * len(rows)).fit(rows, targets)
    np.testing.assert_allclose(fit_ridge(rows, targets).predict(rows), peer.predict(rows), 1e-6)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        ([f"quality.model={SENTIMENT}"], "several labels. Set quality.label"),
        ([f"quality.model={SENTIMENT}", "quality.label=good"], "NEGATIVE, POSITIVE"),
        (["quality.model=openai-community/gpt2"], "needs a sequence classifier"),
    ],
)
def test_a_wrong_model_or_label_is_refused_before_any_work(empty, assignments, message):
    write_rows(empty.drops / "a.jsonl", TEXTS)
    assert message in empty.run("quality.kind=probe", *assignments, status=2).err
    assert not empty.store.exists


def test_the_classifier_ranks_by_the_chosen_label(empty):
    write_rows(empty.drops / "a.jsonl", ["An awful film.", "A wonderful film.", " "])
    choice = (f"quality.model={SENTIMENT}", "quality.label=POSITIVE", "refiner.kind=none")
    empty.run("quality.kind=classifier", *choice, until="codes")
    best = "SELECT text FROM codes JOIN refined USING (doc_id) WHERE quality > 0"
    assert empty.value(best) == "A wonderful film."
    too_few = empty.run("quality.kind=probe", status=1)
    assert "needs 20 distinct documents" in too_few.err


def test_pickled_weights_are_never_loaded(tmp_path):
    folder = tiny_model(tmp_path, "bert", REGRESSOR, num_labels=1)
    shutil.move(folder / "model.safetensors", folder / "pytorch_model.bin")
    with pytest.raises(OSError, match=r"model\.safetensors"):
        Classifier(folder, None, 0)


def test_the_probe_is_fitted_once_and_replaced_only_by_a_refit(mill):
    def scores():
        return dict(mill.rows("SELECT doc_id, quality FROM codes"))

    def head():
        return mill.store.published(Node("quality_model"))

    assert 'quality.kind = "probe"' in mill.run(until="quality_model", status=2).err
    result = mill.run("quality.kind=probe", *QUICK, until="codes")
    first, before = head(), scores()
    assert f"rank correlation {first.notes.rank_correlation:.3f}" in result.err
    assert ("That is low" in result.err) == (first.notes.rank_correlation < 0.6)
    assert len(set(before.values())) > len(before) * 0.9
    texts, probed = zip(
        *mill.rows("SELECT text, quality FROM codes JOIN refined USING (doc_id)"), strict=True
    )
    judged = Classifier(folder_of(REGRESSOR), 16, 0).score(texts)
    assert rank_correlation(np.array(probed), judged) > 0.5

    write_rows(mill.drops / "late" / "a.jsonl", [" ".join(example_texts()[:2])])
    assert "quality_model" not in mill.run(until="codes").built
    assert before.items() < scores().items()

    assert "corpusmill refit" in mill.run("quality.sample=50", until="codes", status=2).err
    mill("refit")
    assert head().counts == {"sample": 50, "held_out": 10}
    assert not before.items() & scores().items()
