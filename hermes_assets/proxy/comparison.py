"""Trains one proxy on a stream of tokens, and measures it on held-out documents as it goes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from hermes_assets.proxy.model import Learner
from hermes_assets.proxy.settings import Shape
from hermes_assets.proxy.text import Ints, Streams
from io_managers.store import Store
from resources.models.checkpoints import Checkpoint
from resources.progress import advance

MEASUREMENTS = 5
WORST_SHARE = 0.1


class HeldOut(NamedTuple):
    c1: Ints  # (n,)
    windows: Ints  # (n, context + 1), padded
    predicted: Ints  # (n,): the tokens of each window that count


def held_out_windows(
    documents: Iterable[tuple[int, list[int]]], context: int, most: int
) -> HeldOut:
    """Up to `most` of each document."""
    pieces = [
        (c1, ids[start : start + context + 1])
        for c1, ids in documents
        for start in range(0, len(ids) - 1, context)[:most]
    ]
    return HeldOut(
        np.array([c1 for c1, _ in pieces]),
        np.array([np.pad(ids, (0, context + 1 - len(ids))) for _, ids in pieces]),
        np.array([len(ids) - 1 for _, ids in pieces]),
    )


def loss_curve(
    stream: Streams, held_out: HeldOut, shape: Shape, seed: int, store: Store, key: str
) -> pl.DataFrame:
    """The stream is cut into windows, which come in a random order, all before any repeats."""
    learner, curve = Learner(shape, seed), torch.zeros(shape.steps, 2)
    checkpoint = Checkpoint(store, key, learner.model, learner.optimizer, curve=curve)
    count = -(-int(stream.lengths[0]) // shape.context)
    order = np.random.default_rng(seed).permutation(count)
    marks = np.unique(np.ceil(np.linspace(0, shape.steps, MEASUREMENTS + 1)[1:]).astype(int))
    for step in range(checkpoint.resume(), shape.steps):
        offsets = order[(step * shape.batch + np.arange(shape.batch)) % count] * shape.context
        windows = stream.windows(np.zeros_like(offsets), offsets, shape.context + 1)
        learner.learn(learner.losses(windows).mean(), step)
        if step + 1 in marks:
            curve[step] = torch.tensor(_measure(learner, held_out))
        checkpoint.save(step + 1)
        advance(1)
    checkpoint.discard()
    overall, worst = curve[marks - 1].T.numpy()
    trained = marks * shape.batch * shape.context
    return pl.DataFrame({"trained_tokens": trained, "held_out_loss": overall, "worst_loss": worst})


@torch.no_grad()
def _measure(learner: Learner, held_out: HeldOut) -> tuple[float, float]:
    """The loss on all tokens, and the mean over the worst buckets."""
    batches = np.array_split(held_out.windows, -(-len(held_out.windows) // learner.shape.batch))
    losses = torch.cat([learner.losses(batch) for batch in batches]).cpu().numpy()
    sums = (losses * (np.arange(losses.shape[1]) < held_out.predicted[:, None])).sum(1)
    bucket = np.unique(held_out.c1, return_inverse=True)[1]
    by_bucket = np.sort(np.bincount(bucket, sums) / np.bincount(bucket, held_out.predicted))
    worst = by_bucket[-max(1, round(WORST_SHARE * len(by_bucket))) :]
    return float(sums.sum() / held_out.predicted.sum()), float(worst.mean())
