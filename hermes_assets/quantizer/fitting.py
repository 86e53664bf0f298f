"""Trains the transform by gradient and the codewords by moving average, from a k-means start.

The quantization and commitment terms are divided by the variance of h. Without that, a large
bias squeezes all points together, which lowers the loss and ruins the buckets. The paper's
orthogonality penalty is left out: W is projected after each step, so its gradient is zero.
"""

import faiss
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, normalize, one_hot

from hermes_assets.quantizer.vectors import Floats
from resources.models.batches import best_device, has_bfloat16
from resources.progress import advance

EPOCHS = 10
BATCH = 1024
PAIRED = 64  # Their 2,016 pairs are a small matrix product.
KMEANS_WORK = 160_000  # Vectors times iterations. On many vectors the epochs do that work faster.
COMMITMENT = 0.25
DEAD_BELOW = 2
PATIENCE, LEAST_GAIN = 2, 0.001
TINY = 1e-12


def fit(
    vectors: Floats,
    train: NDArray[np.int64],
    held: NDArray[np.int64],
    size: int,
    stages: int,
    seed: int,
) -> tuple[Floats, Floats, Floats]:
    """The weight, bias and centroids of the epoch with the least held-out error."""
    random, device = np.random.default_rng(seed), best_device()

    def batch(chosen: NDArray[np.int64]) -> Tensor:
        return torch.from_numpy(vectors[chosen]).to(device)

    held_out = batch(held if len(held) else train)
    model = _Model(_kmeans_stages(vectors, train, size, stages, seed).to(device), len(train))
    optimizer = torch.optim.AdamW(
        [model.weight, model.bias], lr=3e-4, weight_decay=1e-4, fused=True
    )
    errors, best = [model.error(held_out)], model.arrays()
    for _ in range(EPOCHS):
        for chosen in np.array_split(random.permutation(train), -(-len(train) // BATCH)):
            optimizer.zero_grad()
            torch.autograd.backward(model.learn(batch(chosen), random))
            optimizer.step()
            model.orthogonalize()
        advance(1)
        errors.append(model.error(held_out))
        if errors[-1] < min(errors[:-1]):
            best = model.arrays()
        if min(errors) > (1 - LEAST_GAIN) * min(errors[:-PATIENCE], default=np.inf):
            break
    weight, bias, centroids = best
    left, _, right = np.linalg.svd(weight.astype(np.float64))
    return (left @ right).astype(np.float32), bias, centroids


def _kmeans_stages(
    vectors: Floats, rows: NDArray[np.int64], size: int, stages: int, seed: int
) -> Tensor:
    residuals = normalize(torch.from_numpy(vectors[rows[: 256 * size]]))  # faiss reads no more.
    centroids, iterations = [], min(10, max(2, KMEANS_WORK // len(residuals)))
    for _ in range(stages):
        kmeans = faiss.Kmeans(
            vectors.shape[1], size, niter=iterations, seed=seed, min_points_per_centroid=1
        )
        kmeans.train(residuals.numpy())
        centroids.append(words := torch.from_numpy(kmeans.centroids))
        residuals -= words[_nearest(residuals, words)]
    return torch.stack(centroids)


def _nearest(points: Tensor, words: Tensor) -> Tensor:
    """In bfloat16 about 1% of the picks are a near tie's other side, which does no harm here."""
    centred = words - words.mean(0)
    with _fast_products(points.device):
        scores = linear(points - words.mean(0), centred)
    scores = scores.float().sub_(centred.square().sum(1) / 2)
    return scores.argmax(1) if scores.is_cuda else torch.from_numpy(scores.numpy().argmax(1))


def _fast_products(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device), cache_enabled=False)


def _inner(first: Tensor, second: Tensor) -> Tensor:
    return first.flatten() @ second.flatten()


def _variance(units: Tensor) -> Tensor:
    """Of vectors of unit length."""
    return (1 - units.mean(0).square().sum()).clamp(min=1e-6)


class _Model:
    def __init__(self, centroids: Tensor, vectors: int) -> None:
        _, size, width = centroids.shape
        self.identity = torch.eye(width, device=centroids.device)
        self.weight = self.identity.clone().requires_grad_()
        self.bias = torch.zeros(width, device=centroids.device, requires_grad=True)
        self.centroids = centroids  # (stages, size, d)
        # The averages remember about one epoch, so a count is a number of vectors.
        self.memory = max(vectors, 8 * size)
        self.counts = torch.full_like(centroids[..., 0], self.memory / size)  # (stages, size)

    def transform(self, e: Tensor) -> Tensor:
        with _fast_products(e.device):  # Only the small change from the identity is rounded.
            change = linear(e, self.weight - self.identity, self.bias)
        moved = e + change
        lengths: Tensor = torch.linalg.vector_norm(moved, dim=1, keepdim=True)
        return moved * lengths.reciprocal()

    def learn(self, e: Tensor, random: np.random.Generator) -> Tensor:
        """Moves the codewords toward this batch, and gives the transform's loss on it."""
        h = self.transform(e)
        residual, slope, quantization = h.detach(), torch.zeros_like(h), h.new_zeros(())
        for stage, words in enumerate(self.centroids):
            picks = _nearest(points := residual, words)
            residual = points - words.index_select(0, picks)
            share = (COMMITMENT + (stage == len(self.centroids) - 1)) / len(e)
            quantization += share * _inner(residual, residual)
            slope.add_(residual, alpha=2 * share)
            self._average(stage, points, picks, random)
        # The codewords are constants, so one term carries the gradient of all the stages.
        pull = _inner(h, slope)
        quantization = quantization + pull - pull.detach()
        few, moved = normalize(e[:PAIRED]), h[:PAIRED]
        drift = (few @ few.T - moved @ moved.T).square().mean()
        loss: Tensor = drift + quantization / _variance(h)
        return loss

    def _average(
        self, stage: int, points: Tensor, picks: Tensor, random: np.random.Generator
    ) -> None:
        words, counts = self.centroids[stage], self.counts[stage]
        arrivals = torch.bincount(picks, minlength=len(words))
        if points.is_cuda:  # There index_add_ sums in no fixed order.
            sums = one_hot(picks, len(words)).T.to(points) @ points
        else:
            sums = torch.zeros_like(words).index_add_(0, picks, points)
        counts.mul_(1 - len(points) / self.memory).add_(arrivals)
        words += (sums - arrivals[:, None] * words) / counts.clamp(min=TINY)[:, None]
        if len(dead := torch.nonzero(counts < DEAD_BELOW)[:, 0]):
            words[dead] = points[random.integers(len(points), size=len(dead))]
            counts[dead] = 2.0 * DEAD_BELOW

    @torch.no_grad()
    def orthogonalize(self) -> None:
        """One Newton-Schulz step, enough after a small update. An SVD is 50 times as slow."""
        skew = self.weight.T @ self.weight - self.identity
        with _fast_products(skew.device):
            correction = self.weight @ skew
        self.weight.sub_(correction, alpha=0.5)

    @torch.no_grad()
    def error(self, e: Tensor) -> float:
        """What all stages leave unexplained, as a share of the variance of h."""
        residual = h = self.transform(e)
        for words in self.centroids:
            residual = residual - words[_nearest(residual, words)]
        return float(residual.square().sum(1).mean() / _variance(h))

    def arrays(self) -> list[Floats]:
        return [t.detach().cpu().numpy().copy() for t in (self.weight, self.bias, self.centroids)]
