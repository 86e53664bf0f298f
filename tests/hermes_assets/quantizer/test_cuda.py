"""The CUDA paths give the CPU's results."""

import numpy as np
import pytest
import torch
from test_codebook import clustered

from hermes_assets import Codebook
from hermes_assets.encoder.settings import DEFAULT_MODEL
from hermes_assets.proxy.model import Learner
from hermes_assets.proxy.settings import SHAPES
from resources.models.encoder import Encoder
from resources.models.hub import resolve

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture
def on_both(monkeypatch):
    def run(work):
        on_cuda = work()
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        return on_cuda, work()

    return run


def test_the_encoder(on_both):
    folder = resolve(DEFAULT_MODEL, "config.json").folder()
    texts = [f"Page {n} is about bees. " * n for n in range(60)]
    cuda, cpu = on_both(lambda: Encoder(folder, None, None).embed(texts))
    assert (cuda * cpu).sum(1).min() > 0.999


def test_the_codebook(on_both):
    vectors = clustered(8000, seed=1)
    cuda, cpu = on_both(lambda: Codebook.fit(clustered(8000), size=32))
    errors = [book.errors(vectors, book.encode(vectors)).mean() for book in (cuda, cpu)]
    assert errors[0] == pytest.approx(errors[1], rel=0.005)
    assert (cuda.encode(vectors)[:, 0] == cpu.encode(vectors)[:, 0]).mean() > 0.98


def test_proxy_training(on_both):
    windows = np.random.default_rng(0).zipf(1.5, (30, 32, 33)) % 512

    def train():
        learner, curve = Learner(SHAPES["tiny"], seed=0), []
        for step, batch in enumerate(windows):
            learner.learn(loss := learner.losses(batch).mean(), step)
            curve.append(loss.item())
        return curve

    cuda, cpu = on_both(train)
    assert cuda == pytest.approx(cpu, rel=0.01)
    assert cuda[-1] < 0.6 * cuda[0]
