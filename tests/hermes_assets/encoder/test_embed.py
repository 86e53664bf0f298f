import numpy as np
import pytest
import torch
from driver import example_texts
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from hermes_assets import embed
from hermes_assets.encoder.settings import DEFAULT_MODEL
from io_managers.errors import MillError
from resources.models import text_model
from resources.models.encoder import Encoder
from resources.models.hub import resolve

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


def test_a_batch_that_the_gpu_cannot_hold_is_halved_and_then_the_setting_is_named(monkeypatch):
    encoder = Encoder(resolve(DEFAULT_MODEL, "config.json").folder(), None, None)
    texts = [f"Page {n} is about bees. " * (1 + n % 4) for n in range(23)]
    expected, room = encoder.embed(texts), 60

    def refuse(module, arguments, inputs):
        if inputs["input_ids"].numel() > room:
            raise torch.OutOfMemoryError

    encoder.model.register_forward_pre_hook(refuse, with_kwargs=True)
    monkeypatch.setitem(text_model.CHUNK, encoder.feeder.device.type, 10)
    assert (encoder.embed(texts) * expected).sum(1).min() > 0.999
    with pytest.raises(MillError, match=r"Lower encoder\.max_tokens"):
        encoder.embed(["A long text. " * room])
