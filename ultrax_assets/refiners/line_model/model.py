"""The line model: its weights file, and the path from texts to programs.

The file is safetensors: `vocabulary` lists the hash buckets of the known words, and the other
tensors are those of `network.weight_shapes`, as float16.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save

from ultrax_assets.programs.blank_lines import BLANK, REMOVED, TEXT, tidy_removals
from ultrax_assets.programs.calls import Call, WholeDocument, program_text
from ultrax_assets.programs.executor import Refinement, apply_program
from ultrax_assets.refiners.line_model import DEFAULT_STRICTNESS, WEIGHTS
from ultrax_assets.refiners.line_model.dead_ends import dead_ends
from ultrax_assets.refiners.line_model.guards import lines_to_remove, removable, untouchable
from ultrax_assets.refiners.line_model.lines import (
    WORD_BUCKETS,
    Floats,
    Ints,
    Lines,
    Mask,
    split_lines,
)
from ultrax_assets.refiners.line_model.network import NUMPY, forward, probability, round_weights
from ultrax_assets.refiners.line_model.repairs import repairs
from ultrax_assets.refiners.line_model.stock_lines import is_stock

_BATCH_CHARS = 300_000  # Small enough for the network's arrays to stay in the CPU's cache.
_MAX_LINES = 200_000  # A longer document is no web page, and scoring takes about 1 kB a line.


class LineModel:
    def __init__(self, vocabulary: Ints, weights: Mapping[str, Floats]) -> None:
        self.vocabulary = vocabulary
        self.weights = {name: round_weights(w.astype(np.float32)) for name, w in weights.items()}
        self.word_rows = np.zeros(WORD_BUCKETS, np.int64)  # Unknown words share row 0.
        self.word_rows[vocabulary] = np.arange(1, len(vocabulary) + 1)
        self._knows = self.word_rows > 0

    @classmethod
    def load(cls, path: Path = WEIGHTS) -> Self:
        tensors = load_file(path)
        return cls(tensors.pop("vocabulary"), tensors)

    def save(self, path: Path) -> None:
        tensors = {name: weight.astype(np.float16) for name, weight in self.weights.items()}
        path.write_bytes(save({"vocabulary": self.vocabulary, **tensors}))

    def programs(self, texts: pl.Series, strictness: float = DEFAULT_STRICTNESS) -> pl.Series:
        """One program a document. Each depends on its own document alone."""
        return pl.Series(
            "program", self._write([text or "" for text in texts], strictness), pl.String
        )

    def refine(
        self, texts: Sequence[str], strictness: float = DEFAULT_STRICTNESS
    ) -> list[Refinement]:
        return list(map(apply_program, texts, self._write(texts, strictness)))

    def doubt(self, texts: pl.Series) -> Floats:
        """For each document, the mean over its characters: from 0 (sure) to 1 (a coin toss)."""
        doubts = [np.zeros(0, np.float32)]
        for batch in _batches([text or "" for text in texts]):
            lines = split_lines(batch)
            unsure = 1 - np.abs(2 * self.content(lines) - 1)
            total = np.bincount(lines.document, lines.chars, len(batch))
            doubted = np.bincount(lines.document, unsure * lines.chars, len(batch))
            doubts.append((doubted / np.maximum(total, 1)).astype(np.float32))
        return np.concatenate(doubts)

    def content(self, lines: Lines) -> Floats:
        """Each line's probability of being content, by the network alone."""
        return probability(forward(self.weights, lines, self.word_rows[lines.words], NUMPY)[1])

    def _write(self, texts: Sequence[str], strictness: float) -> list[str]:
        if not 0 <= strictness <= 1:
            raise ValueError(f"strictness must be between 0 and 1, not {strictness}")
        return [program for batch in _batches(texts) for program in self._batch(batch, strictness)]

    def _batch(self, texts: Sequence[str], strictness: float) -> list[str]:
        lines = split_lines(texts)
        editable = ~untouchable(lines)
        content = np.where(editable & removable(lines), self.content(lines) * ~is_stock(lines), 1)
        remove = lines_to_remove(lines, content, ~self._knows[lines.words], strictness)
        calls = _removals(texts, lines, remove)
        for document, call in repairs(lines, editable & ~remove):
            calls[document].append(call)
        if strictness > 0:
            worthless = editable & dead_ends(lines, content, content >= min(strictness, 0.5))
            for document in np.unique(lines.document[worthless]):
                calls[document] = [WholeDocument.REMOVE_ALL]
        return list(map(program_text, calls))


@cache
def shipped_model() -> LineModel:
    return LineModel.load(WEIGHTS)


def _removals(texts: Sequence[str], lines: Lines, remove: Mask) -> list[list[Call]]:
    """For each text, the calls that remove its chosen lines."""
    calls: list[list[Call]] = [[] for _ in texts]
    filled = np.where(remove, REMOVED, TEXT)
    for first in np.unique(lines.first[remove]).tolist():
        document, own = lines.document[first], slice(first, lines.last[first] + 1)
        marks = np.full(lines.number[own][-1], BLANK, np.uint8)
        marks[lines.number[own] - 1] = filled[own]
        calls[document] += tidy_removals(texts[document], marks.tobytes())
    return calls


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    """Consecutive texts, with an empty one in place of any that has too many lines to score."""
    batch: list[str] = []
    chars = 0
    for text in texts:
        too_long = len(text) > _MAX_LINES and max(map(text.count, "\n\r")) > _MAX_LINES
        batch.append("" if too_long else text)
        chars += len(text)
        if chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
