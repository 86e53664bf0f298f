import numpy as np
import pytest
from driver import example_texts
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from hermes_assets import embed
from hermes_assets.encoder.settings import DEFAULT_MODEL

PAGES = example_texts()[:6]
TEXTS = [*PAGES, "Hi", "", " " * 3000 + PAGES[0], "字" * 3000, " ".join(PAGES)]


def assert_same(ours, peer):
    assert ours.dtype == np.float32
    assert np.allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-5)
    assert (ours * peer.encode(TEXTS, normalize_embeddings=True)).sum(1).min() > 0.999


def test_the_default_encoder_agrees_with_sentence_transformers():
    assert_same(embed(TEXTS), SentenceTransformer(DEFAULT_MODEL))
    assert embed([]).shape == (0, 384)


@pytest.mark.parametrize("mode", ["cls", "max", "lasttoken"])
def test_a_models_own_pooling_layers_and_length_are_honoured(tmp_path, mode):
    modules = [Transformer(DEFAULT_MODEL, max_seq_length=40), Pooling(384, mode), Dense(384, 16)]
    peer = SentenceTransformer(modules=modules)
    peer.save(str(tmp_path))
    assert_same(embed(TEXTS, tmp_path), peer)


def test_left_padding_leaves_a_text_independent_of_its_batch(tmp_path):
    causal = Transformer("HuggingFaceTB/SmolLM2-135M-Instruct", max_seq_length=24)
    causal.tokenizer.padding_side = "left"
    SentenceTransformer(modules=[causal, Pooling(576, "lasttoken")]).save(str(tmp_path))
    together = embed([PAGES[0], "A short one."], tmp_path)
    assert together[1] @ embed(["A short one."], tmp_path)[0] > 0.99
