"""The line model: the path from texts, and their layouts if they have any, to programs."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from resources.drops.pages.layout import decode_layout
from ultrax_assets.programs.blank_lines import BLANK, REMOVED, TEXT, tidy_removals
from ultrax_assets.programs.calls import KEEP_ALL, Call, WholeDocument, program_text
from ultrax_assets.programs.executor import Refinement, apply_program
from ultrax_assets.refiners.line_model import DEFAULT_STRICTNESS, WEIGHTS, weight_files
from ultrax_assets.refiners.line_model.boxes import find_boxes
from ultrax_assets.refiners.line_model.choices import Verdicts, on_page, on_text
from ultrax_assets.refiners.line_model.dead_ends import dead_ends
from ultrax_assets.refiners.line_model.features import line_features
from ultrax_assets.refiners.line_model.lines import Floats, Lines, Mask, split_lines
from ultrax_assets.refiners.line_model.repairs import repairs
from ultrax_assets.refiners.line_model.scorer import Scorer

_BATCH_CHARS = 300_000  # Small enough for the network's arrays to stay in the CPU's cache.
_MAX_LINES = 200_000  # A longer document is no web page, and scoring takes about 1 kB a line.

Layouts = Sequence[str | None]  # For each text, what its reader stored, if it was an HTML page.


class _Batch(NamedTuple):
    places: list[int]
    texts: list[str]
    lines: Lines
    verdicts: Verdicts
    has_markup: bool


class LineModel(NamedTuple):
    """Without a scorer for pages, it reads every document as text."""

    text: Scorer
    page: Scorer | None = None

    @classmethod
    def load(cls, weights: Path = WEIGHTS) -> Self:
        return cls(*map(Scorer.load, weight_files(weights)))

    def programs(
        self, texts: Sequence[str], strictness: float = DEFAULT_STRICTNESS, layouts: Layouts = ()
    ) -> list[str]:
        """One program a document. Each depends on its own document alone."""
        if not 0 <= strictness <= 1:
            raise ValueError(f"strictness must be between 0 and 1, not {strictness}")
        programs = [KEEP_ALL] * len(texts)
        for batch in self._batches(texts, layouts, strictness):
            for place, calls in zip(batch.places, _calls(batch, strictness), strict=True):
                programs[place] = program_text(calls)
        return programs

    def refine(
        self, texts: Sequence[str], strictness: float = DEFAULT_STRICTNESS, layouts: Layouts = ()
    ) -> list[Refinement]:
        return list(map(apply_program, texts, self.programs(texts, strictness, layouts)))

    def doubt(self, texts: Sequence[str], layouts: Layouts = ()) -> Floats:
        """For each document, the mean over its characters: from 0 (sure) to 1 (a coin toss)."""
        doubts = np.zeros(len(texts), np.float32)
        for places, _, lines, verdicts, _ in self._batches(texts, layouts, DEFAULT_STRICTNESS):
            unsure = 1 - np.abs(2 * verdicts.content - 1)
            total = np.bincount(lines.document, lines.chars, len(places))
            doubted = np.bincount(lines.document, unsure * lines.chars, len(places))
            doubts[places] = doubted / np.maximum(total, 1)
        return doubts

    def _batches(
        self, texts: Sequence[str], layouts: Layouts, strictness: float
    ) -> Iterator[_Batch]:
        stored = {place: own for place, own in enumerate(layouts) if own and self.page}
        for places in _grouped(
            texts, [place for place in range(len(texts)) if place not in stored]
        ):
            lines = split_lines(own := [texts[place] for place in places])
            _, scores = self.text.stages(lines, line_features(lines))
            verdicts = on_text(lines, scores, self.text.by_wording(lines), strictness)
            yield _Batch(places, own, lines, verdicts, False)
        if self.page:
            for places in _grouped(texts, list(stored)):
                lines = split_lines(own := [texts[place] for place in places])
                boxes = find_boxes(lines, [decode_layout(stored[place]) for place in places])
                _, scores = self.page.stages(lines, features := line_features(lines), boxes)
                as_text = next(self.text.stages(lines, features))
                verdicts = on_page(lines, boxes, scores, as_text, strictness)
                yield _Batch(places, own, lines, verdicts, True)


@cache
def shipped_model() -> LineModel:
    return LineModel.load()


def _calls(batch: _Batch, strictness: float) -> list[list[Call]]:
    lines, (content, remove, editable) = batch.lines, batch.verdicts
    calls = _removals(batch.texts, lines, remove)
    # A page has been parsed, so the tags and entities that are left are those that it shows.
    for document, call in repairs(lines, editable & ~remove, with_markup=not batch.has_markup):
        calls[document].append(call)
    if strictness > 0:
        worthless = editable & dead_ends(lines, content, content >= min(strictness, 0.5))
        for document in np.unique(lines.document[worthless]):
            calls[document] = [WholeDocument.REMOVE_ALL]
    return calls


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


def _grouped(texts: Sequence[str], places: Sequence[int]) -> Iterator[list[int]]:
    """The places in batches, but for those of texts that have too many lines to score."""
    batch: list[int] = []
    chars = 0
    for place in places:
        text = texts[place]
        if len(text) <= _MAX_LINES or max(map(text.count, "\n\r")) <= _MAX_LINES:
            batch.append(place)
            chars += len(text)
        if chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
