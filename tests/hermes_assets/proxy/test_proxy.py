import random

import numpy as np
import pytest
import torch
from driver import ROOT, example_texts, write_rows

from corpusmill.cli.evaluate import verdict_on
from hermes_assets.proxy import doremi
from hermes_assets.proxy.screening import CEILINGS, is_learnable
from hermes_assets.proxy.settings import SHAPES
from hermes_assets.proxy.text import gather_streams
from io_managers.store import Store
from resources.models import checkpoints

TINY = ("proxy.size=tiny", "proxy.tokens=30000")


def planted(store, learnable):
    """A noise domain, a trivial one, then slices of real prose, all as bytes."""
    prose = list(" ".join(example_texts()).encode())
    size = len(prose) // learnable
    domains = [random.Random(0).choices(range(32, 127), k=200_000), list(b"la " * 5000)]
    domains += [prose[start : start + size] for start in range(0, size * learnable, size)]
    is_taught = [is_learnable(bytes(domain).decode(errors="replace")) for domain in domains]
    return gather_streams(store, enumerate(domains)), [CEILINGS[own] for own in is_taught]


def test_doremi_prefers_what_can_be_learned(tmp_path):
    store = Store(tmp_path)
    weights = doremi.learn_weights(planted(store, 4)[0], [np.inf] * 6, SHAPES["tiny"], store, "key")
    assert weights.sum() == pytest.approx(1)
    assert max(weights[:2]) < 0.85 / 6 < 0.95 / 6 < min(weights[2:])


def test_among_256_buckets_noise_and_trivial_text_lose_and_nothing_collapses(tmp_path):
    store = Store(tmp_path)
    weights = doremi.learn_weights(*planted(store, 254), SHAPES["tiny"], store, "key")
    assert 200 < np.exp(-(weights * np.log(weights)).sum()) < 254
    assert max(weights[:2]) < 0.5 / 256


def test_prose_in_any_script_and_code_are_learnable():
    pages = (ROOT / "tests" / "ultrax_assets" / "refiners" / "pages").iterdir()
    files = [*(ROOT / "hermes_assets").rglob("*.py"), *pages]
    assert all(is_learnable(file.read_text("utf-8")) for file in files)


def test_the_weight_update_on_a_worked_example():
    weights = torch.tensor([0.5, 0.25, 0.25], dtype=torch.float64)
    excess = torch.tensor([0.2, 0.4, 0.9], dtype=torch.float64)
    moved = np.array([0.5, 0.25, 0.25]) * np.exp([0.3, 0.9, 0.5])  # The absent one has the mean.
    found = doremi.updated(weights, torch.tensor([0, 0, 1]), excess, torch.ones(3))
    assert found.numpy() == pytest.approx(0.999 * moved / moved.sum() + 0.001 / 3)


def test_doremi_resumes_to_the_same_weights(tmp_path, monkeypatch):
    store, shape = Store(tmp_path), SHAPES["tiny"]._replace(tokens=10 * 32 * 32)
    streams, update, calls = planted(store, 4), doremi.updated, []
    undisturbed = doremi.learn_weights(*streams, shape, store, "key")

    def update_or_die(*arguments):
        calls.append(None)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(checkpoints, "EVERY_SECONDS", 0)
    monkeypatch.setattr(doremi, "updated", update_or_die)
    with pytest.raises(KeyboardInterrupt):
        doremi.learn_weights(*streams, shape, store, "key")
    assert doremi.learn_weights(*streams, shape, store, "key").tolist() == undisturbed.tolist()
    assert len(calls) == shape.steps * (1 - doremi.BURN_IN) + 1


def test_a_doremi_mixture_follows_the_learned_weights(mill):
    mixture = ("outer=doremi", "keep_top=1.0", "tokens=4000")
    mill.run(*TINY, *(f"mixtures.default.{setting}" for setting in mixture))
    rows = mill.rows(
        "SELECT sum(target_tokens), 4000 * l1_weight FROM pools JOIN doremi USING (c1) GROUP BY 2"
    )
    targets, weights = zip(*rows, strict=True)
    assert targets == pytest.approx(weights)
    assert max(targets) > 1.05 * min(targets)  # Uniform weights would give each 1,000.


def test_evaluate_tells_a_poor_mixture_from_a_good_one(mill):
    assert "set_aside.held_out" in mill("evaluate", status=2).err
    settings = (
        *TINY,
        "set_aside.held_out=0.1",
        "mixtures.one.tokens=1",
        "mixtures.default.keep_top=1",
    )
    out = mill("evaluate", "default", "one", *(f"--set={setting}" for setting in settings)).out
    assert "Overall, default beats one" in out
    assert (mill.root / "evaluation.png").read_bytes().startswith(b"\x89PNG")
    assert "default (raw)" in mill("evaluate", "default", "--set=proxy.compare_raw=true").out
    assert mill.value("SELECT count(DISTINCT (mixture, variant, seed)) FROM evaluations") == 9


def test_on_outside_text_the_mixture_that_is_like_it_wins(mill, tmp_path):
    assert "does not exist" in mill("evaluate", "--on", tmp_path / "none.jsonl", status=2).err
    near, far = (f"starts_with(source_id, '{topic}')" for topic in ("programming", "cooking"))
    texts = [text for (text,) in mill.rows(f"SELECT text FROM corpus WHERE {near} ORDER BY doc_id")]
    write_rows(file := tmp_path / "outside.jsonl", [text[40:] for text in texts])
    mixtures = (f"near.where={near}", f"far.where={far}", "near.keep_top=1", "far.keep_top=1")
    settings = (*TINY, *(f"mixtures.{setting}" for setting in mixtures))
    out = mill("evaluate", "near", "far", "--on", file, *(f"--set={s}" for s in settings)).out
    assert f"Loss on {file}" in out and "Overall, near beats far" in out


def test_a_difference_counts_only_beyond_the_noise():
    assert "within noise" in verdict_on("a", "b", [0.1, -0.02, 0.07])
    assert verdict_on("a", "b", [0.10, 0.11, 0.12]) == "b beats a by 0.1100 ± 0.0248"
