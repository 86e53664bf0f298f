"""DoReMi: a domain gains weight while the proxy lags behind a trained reference on it."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hermes_assets.proxy.model import Learner
from hermes_assets.proxy.settings import Shape
from hermes_assets.proxy.text import Ints, Streams
from io_managers.store import Store
from resources.models.checkpoints import Checkpoint
from resources.progress import track

STEP_SIZE = 1.0
SMOOTHING = 1e-3
BURN_IN = 0.2
"""The share of steps before the weights move. An untrained proxy lags most on trivial text, and in
a short run that first phase would decide the mean."""


def learn_weights(
    streams: Streams, ceilings: Sequence[float], shape: Shape, store: Store, key: str
) -> NDArray[np.float64]:
    """The mean weight of each stream over the proxy's training. A ceiling is in times uniform."""
    reference = Learner(shape, seed=0)
    trained = Checkpoint(store, f"{key}-reference", reference.model, reference.optimizer)
    for step, _, windows in _batches(streams, shape, 0, trained, "reference model"):
        reference.learn(reference.losses(windows).mean(), step)
    trained.save(shape.steps, now=True)

    proxy, count = Learner(shape, seed=1), len(streams.groups)
    weights = torch.full([count], 1 / count, dtype=torch.float64)
    total = torch.zeros_like(weights)
    saved = Checkpoint(store, key, proxy.model, proxy.optimizer, weights=weights, total=total)
    for step, domains, windows in _batches(streams, shape, 1, saved, "proxy model"):
        losses = proxy.losses(windows)
        if step >= BURN_IN * shape.steps:
            with torch.no_grad():
                excess = (losses - reference.losses(windows)).clamp(min=0).mean(1).cpu().double()
            weights.copy_(updated(weights, domains, excess, torch.tensor(ceilings) / count))
        total += weights
        shares = (weights / torch.bincount(domains, minlength=count))[domains]
        proxy.learn(losses.mean(1) @ (shares / shares.sum()).to(losses), step)
    trained.discard()
    saved.discard()
    return (total / total.sum()).numpy()


def updated(weights: Tensor, domains: Tensor, excess: Tensor, ceilings: Tensor) -> Tensor:
    """One step of the weights, from each sequence's domain and mean clipped excess loss.

    A domain that the batch lacks gets the batch's mean, so it neither gains nor loses. Its last
    own value would be stale, and too high while the proxy is still learning fast.
    """
    lag = torch.full_like(weights, float(excess.mean()))
    lag.scatter_reduce_(0, domains, excess, "mean", include_self=False)
    moved = torch.softmax(weights.log() + STEP_SIZE * lag, 0).minimum(ceilings)
    moved /= moved.sum()
    return (1 - SMOOTHING) * moved + SMOOTHING / len(weights)


def _batches(
    streams: Streams, shape: Shape, seed: int, checkpoint: Checkpoint, label: str
) -> Iterator[tuple[int, Tensor, Ints]]:
    """The steps still to do. The domains take turns, in a new random order each round."""
    count, first = len(streams.groups), checkpoint.resume()
    with track(label, shape.steps - first, "steps") as bar:
        for step in range(first, shape.steps):
            rounds, places = np.divmod(step * shape.batch + np.arange(shape.batch), count)
            orders = {
                r: np.random.default_rng([seed, 0, r]).permutation(count) for r in set(rounds)
            }
            domains = np.array([orders[r][place] for r, place in zip(rounds, places, strict=True)])
            offsets = np.random.default_rng([seed, 1, step]).integers(streams.lengths[domains])
            yield (
                step,
                torch.from_numpy(domains),
                streams.windows(domains, offsets, shape.context + 1),
            )
            checkpoint.save(step + 1)
            bar.move_to(step + 1 - first)
