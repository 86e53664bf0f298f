"""A network with its vocabularies, and its file.

The file is safetensors. `words` and `names` list the hash buckets of the known words of text and
of markup. The other tensors are float16: those of `network.weight_shapes`, and for text the
weights of `wording`.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from ultrax_assets.refiners.line_model.boxes import Boxes
from ultrax_assets.refiners.line_model.lines import WORD_BUCKETS, Floats, Ints, Lines
from ultrax_assets.refiners.line_model.network import NUMPY, Markup, forward, round_weights
from ultrax_assets.refiners.line_model.wording import phrases


class Scorer:
    """One that knows `names` scores pages with their markup. One that knows none scores text."""

    def __init__(
        self, words: Ints, names: Ints, weights: Mapping[str, Floats], wording: Floats | None = None
    ) -> None:
        self.words, self.names = words, names
        self.wording = None if wording is None else wording.astype(np.float16).astype(np.float32)
        self.word_rows, self.name_rows = _rows(words), _rows(names)
        self.weights = {name: round_weights(w.astype(np.float32)) for name, w in weights.items()}

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors = load_file(path)
        wording = tensors.pop("wording", None)
        return cls(tensors.pop("words"), tensors.pop("names"), tensors, wording)

    def save(self, path: Path) -> None:
        weights = self.weights | ({} if self.wording is None else {"wording": self.wording})
        tensors = {name: weight.astype(np.float16) for name, weight in weights.items()}
        known = {"words": self.words.astype(np.int32), "names": self.names.astype(np.int32)}
        path.write_bytes(save(known | tensors))

    def stages(
        self, lines: Lines, features: Floats, boxes: Boxes | None = None
    ) -> Iterator[Floats]:
        """The log-odds after each stage, as (lines, `network.OUTPUTS`)."""
        markup = Markup(boxes, self.name_rows[boxes.words]) if boxes else None
        return forward(self.weights, lines, features, self.word_rows[lines.words], markup, NUMPY)

    def by_wording(self, lines: Lines) -> Floats:
        """For text only: the log-odds that each line is no site furniture."""
        log_odds: Floats = phrases(lines) @ self.wording
        return log_odds


def _rows(vocabulary: Ints) -> Ints:
    """For each hash bucket, its row of vectors. Unknown words share row 0."""
    rows = np.zeros(WORD_BUCKETS if len(vocabulary) else 0, np.int64)
    rows[vocabulary] = np.arange(1, len(vocabulary) + 1)
    return rows
