"""Assigns codes with one matrix product.

The nearest codeword c to a residual r has the largest r·c - |c|²/2. With h = (We + b) / n, h·c is
(e/n)·(Wᵀc) + (b·c)/n, so W folds into the codewords; later stages subtract the earlier picks'
inner products from a table. W is orthogonal, so n needs no d by d product either.

Where the CPU has bfloat16 the product runs in it, four times as fast. Rows whose two best
codewords lie within the rounding error are then done again in float32.
"""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from hermes_assets.quantizer.vectors import Floats, squared_lengths
from resources.models.batches import has_bfloat16, map_batches

BLOCK = 512  # The scores of this many rows stay in a core's cache.
BLOCKS_A_BATCH = 16
ROUNDING = 2.0**-8

Codes = NDArray[np.int64]


class Assigner:
    def __init__(self, weight: Floats, bias: Floats, centroids: Floats) -> None:
        self.stages, self.size, width = centroids.shape
        exact = centroids.astype(np.float64)
        # Moving a stage's codewords, or all inputs, by one vector changes no winner. Doing so
        # keeps the products small, and with them the rounding error.
        centred = exact - exact.mean(1, keepdims=True)
        centre = exact[0].mean(0) @ weight
        folded = np.concatenate([centred @ weight, (centred @ bias)[..., None]], axis=2)
        self.centre = np.append(centre, 1).astype(np.float32)  # (d + 1,)
        self.folded = torch.from_numpy(folded.reshape(-1, width + 1)).float()
        self.rough = self.folded.bfloat16() if has_bfloat16(torch.device("cpu")) else None
        self.offsets = (folded @ self.centre - (exact**2).sum(2) / 2).astype(np.float32)
        self.tables = [
            [(exact[earlier] @ centred[stage].T).astype(np.float32) for earlier in range(stage)]
            for stage in range(self.stages)
        ]
        self.pull, self.bias_square = 2 * bias @ weight, bias @ bias
        self.noise = 4 * np.linalg.norm(folded, axis=2).max(1) / np.sqrt(width)

    def encode(self, vectors: Floats) -> Codes:
        starts = range(0, max(len(vectors), 1), BLOCK * BLOCKS_A_BATCH)
        return np.concatenate(list(map_batches(partial(self._batch, vectors), starts)))

    def _batch(self, vectors: Floats, start: int) -> Codes:
        vectors = vectors[start : start + BLOCK * BLOCKS_A_BATCH]
        codes = np.empty((len(vectors), self.stages), np.int64)
        unsure = np.ones(len(vectors), bool)
        moved = squared_lengths(vectors, start) + np.einsum("nd,d->n", vectors, self.pull)
        scale = 1 / np.sqrt(moved + self.bias_square)
        if self.rough is not None:
            for first in range(0, len(vectors), BLOCK):
                rows = slice(first, first + BLOCK)
                codes[rows], unsure[rows] = self._block(vectors[rows], scale[rows], self.rough)
        again = np.flatnonzero(unsure)
        for first in range(0, len(again), BLOCK):
            picked = again[first : first + BLOCK]
            codes[picked], _ = self._block(vectors[picked], scale[picked], self.folded)
        return codes

    def _block(
        self, vectors: Floats, scale: Floats, folded: torch.Tensor
    ) -> tuple[Codes, NDArray[np.bool_]]:
        """The codes, and which of them bfloat16 could have got wrong."""
        inputs = np.empty((len(vectors), len(self.centre)), np.float32)
        np.multiply(vectors, scale[:, None], out=inputs[:, :-1])
        inputs[:, -1] = scale
        inputs -= self.centre
        products = torch.nn.functional.linear(torch.from_numpy(inputs).to(folded.dtype), folded)
        by_stage = products.view(len(vectors), self.stages, self.size).unbind(1)
        codes = np.empty((len(vectors), self.stages), np.int64)
        unsure = np.zeros(len(vectors), bool)
        rows = np.arange(len(vectors))
        for stage, tensor in enumerate(by_stage):
            product = tensor.float().numpy()
            scores = product + self.offsets[stage]
            for earlier, table in enumerate(self.tables[stage]):
                scores -= table.take(codes[:, earlier], axis=0)
            best = codes[:, stage] = scores.argmax(1)
            lead = scores[rows, best]
            scores[rows, best] = -np.inf
            second = scores.argmax(1)
            error = abs(product[rows, best]) + abs(product[rows, second]) + self.noise[stage]
            unsure |= lead - scores[rows, second] <= ROUNDING * error
        return codes, unsure
