"""What training minimises: cross-entropy of each output, plus a smooth F1 of the main text."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ultrax_assets.refiners.line_model.features import edge_weights
from ultrax_assets.refiners.line_model.lines import Lines
from ultrax_assets.refiners.line_model.network import MAIN, WHOLE, WORTH
from ultrax_assets.training.line_model.labels import Example

CAUTION = 3.0  # How much more it costs to take text for furniture than the reverse.
F1_WEIGHT = 3.0
PAGE_F1_WEIGHT = 0.5  # With markup, more only makes the network sure of its mistakes.


def loss(guess: Tensor, scores: Tensor, lines: Lines, examples: Sequence[Example]) -> Tensor:
    """`guess` and `scores` are the log-odds after the network's two stages."""
    places = zip(lines.document.tolist(), lines.number.tolist(), strict=True)
    labels = [examples[document].page[number - 1][1:] for document, number in places]
    is_main, weight, aside = np.array(labels, float).T  # An unknown aside becomes NaN.
    is_worth = np.maximum(is_main, aside == 1)
    is_whole = np.array([example.is_whole for example in examples], float)
    in_whole = is_whole[lines.document]

    def entropy(logits: Tensor, target: np.ndarray, importance: np.ndarray) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            logits, _tensor(target), _tensor(importance), reduction="sum"
        )

    def page_sums(values: Tensor) -> Tensor:
        return torch.zeros(len(examples)).index_add(0, torch.from_numpy(lines.document), values)

    # Longer lines and longer pages count more, but not in proportion. Main text is asked of whole
    # pages, and worth of the others, where it is short lines that are in doubt.
    size = np.minimum(lines.word_count, 100) + 3
    importance = weight * size / (lines.document_sum(size * (1 + is_main)) + 400) ** 0.7
    of_main = importance * np.where(in_whole, 1, 0.2)
    of_worth = importance * np.where(in_whole, 0.15, 1) * np.where(size < 12, 3, 1)
    of_worth *= np.where(is_worth, CAUTION, ~np.isnan(aside))
    wholeness = page_sums(scores[:, WHOLE] * _tensor(edge_weights(lines)))
    total = (
        0.06 * entropy(guess[:, MAIN], is_main, of_main)
        + 0.2 * entropy(scores[:, MAIN], is_main, of_main)
        + 0.5 * entropy(scores[:, WORTH], is_worth, of_worth)
        + 0.5 * entropy(wholeness, is_whole, np.ones(len(examples)))
    )

    words, target = _tensor(lines.word_count * np.minimum(weight, 1)), _tensor(is_main)
    kept = scores[:, MAIN].sigmoid() * words
    f1 = (2 * page_sums(kept * target) + 10) / (page_sums(kept + target * words) + 10)
    f1_weight = PAGE_F1_WEIGHT if examples[0].layout else F1_WEIGHT
    return (total + f1_weight * ((1 - f1) * _tensor(is_whole)).sum()) / len(examples)


def _tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values.astype(np.float32))
