"""What training minimises: cross-entropy over lines, plus a smooth F-score of each page's words."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ultrax_assets.refiners.line_model.lines import Lines
from ultrax_assets.training.line_model.labels import Page

CAUTION = 3.0  # How much more a lost line costs on a page that is nearly all content.
RECALL_WEIGHT = 1.5  # In the F-score, against 1 for precision.


def loss(guess: Tensor, scores: Tensor, lines: Lines, pages: Sequence[Page]) -> Tensor:
    """`guess` and `scores` are the log-odds after the network's two stages."""
    keep = np.array([line.keep for page in pages for line in page])
    weight = np.array([line.weight for page in pages for line in page])
    target = torch.from_numpy(keep).float()

    # Longer lines and longer pages count more, but not in proportion.
    size = np.minimum(lines.word_count, 100) + 3
    importance = weight * size / (lines.document_sum(size * (1 + keep)) + 400) ** 0.7
    importance *= np.where(keep, 1 + (CAUTION - 1) * lines.document_share(keep) ** 4, 1)
    first, second = (
        functional.binary_cross_entropy_with_logits(
            logits, target, torch.from_numpy(importance).float(), reduction="sum"
        )
        for logits in (guess, scores)
    )

    def page_words(share: Tensor) -> Tensor:
        words = share * torch.from_numpy(lines.word_count * np.minimum(weight, 1)).float()
        return torch.zeros(len(pages)).index_add(0, torch.from_numpy(lines.document), words)

    kept = scores.sigmoid()
    shared = (1 + RECALL_WEIGHT) * page_words(kept * target) + 10
    f_score = shared / (page_words(kept) + RECALL_WEIGHT * page_words(target) + 10)
    return (0.06 * first + 0.2 * second) / len(pages) + 3 * (1 - f_score).mean()
