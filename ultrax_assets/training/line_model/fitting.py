"""Fit the line model to labelled pages. On one machine type, a seed fixes the result."""

import math
from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ultrax_assets.refiners.line_model import WEIGHTS
from ultrax_assets.refiners.line_model.boxes import find_boxes
from ultrax_assets.refiners.line_model.features import line_features
from ultrax_assets.refiners.line_model.lines import WORD_BUCKETS, Floats, Ints, Lines, split_lines
from ultrax_assets.refiners.line_model.network import (
    MAX_ACTIVATION,
    MAX_WEIGHT,
    WORD_WIDTH,
    Backend,
    Markup,
    forward,
    weight_shapes,
)
from ultrax_assets.refiners.line_model.scorer import Scorer
from ultrax_assets.training.line_model.augmentation import variations
from ultrax_assets.training.line_model.labels import Example, page_text, pair_examples
from ultrax_assets.training.line_model.loss import loss
from ultrax_assets.training.line_model.page_variations import page_variations
from ultrax_assets.training.line_model.wording import fit_wording

ADAPTING_EPOCHS = 8
BATCH_PAGES = 20
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.1
MIN_WORD_PAGES = 25  # Words with no meaning need so many pages to enter the vocabulary.
COMMON_SHARE = 0.12  # Of pages. A rarer word with a vector of its own would give away its site.
WORD_DROPOUT = 0.1
NAME_DROPOUT = 0.15  # Of the words of markup on a page.
FOREIGN_SHARE = 0.12  # Of pages that lose nearly all their words, as if in another language.
DROPOUT = 0.1  # Of the inputs of every matrix product.


def _torch_backend(noise: np.random.Generator) -> Backend:
    """Drawing a mask costs more than a layer does, so masks are cut from one long draw."""
    draw = ((noise.random(1 << 20) >= DROPOUT) / (1 - DROPOUT)).astype(np.float32)

    def settle(values: Tensor, lowest: int = -MAX_ACTIVATION) -> Tensor:
        mask = np.resize(draw[noise.integers(len(draw) // 2) :][: values.numel()], values.shape)
        return functional.hardtanh(values, lowest, MAX_ACTIVATION) * torch.from_numpy(mask)

    return Backend(
        wrap=torch.from_numpy,
        unwrap=lambda tensor: tensor.detach().numpy(),
        take=lambda table, rows: table.index_select(0, torch.from_numpy(rows)),
        bags=lambda table, rows, counts: functional.embedding_bag(
            torch.from_numpy(rows), table, torch.from_numpy(np.cumsum(counts) - counts), mode="sum"
        ),
        sum_over=_sum_over,
        settle=settle,
    )


def _sum_over(values: Tensor, start: Ints, end: Ints) -> Tensor:
    totals = functional.pad(values.double().cumsum(0), (0, 0, 1, 0))
    return (totals[end] - totals[start]).float()


def train_on_pairs(
    pairs: Iterable[tuple[str, str]], epochs: int = ADAPTING_EPOCHS, seed: int = 0
) -> Scorer:
    """Adapt the shipped model to (raw, clean) texts. An empty `clean` marks a worthless page."""
    pages = [example for raw, clean in pairs for example in pair_examples(raw, clean)]
    start = _with_words(
        Scorer.load(WEIGHTS), np.flatnonzero(pages_with_word(pages) >= MIN_WORD_PAGES)
    )
    meanings = start.weights["word_vectors"] - start.weights["word_vectors"][0]
    return train(pages, start, meanings[1:], epochs, seed)


def untrained(words: Ints, names: Ints, seed: int = 0) -> Scorer:
    noise = np.random.default_rng(seed)
    weights = {}
    for name, shape in weight_shapes(len(words), len(names)).items():
        is_table = name in ("word_vectors", "name_vectors", "first_byte", "last_byte")
        scale = 0 if is_table else 0.6 / math.sqrt(max(shape[0], 64))
        weights[name] = noise.normal(0, scale, shape).astype(np.float32)
    return Scorer(words, names, weights)


def train(
    pages: Sequence[Example], start: Scorer, meanings: Floats, epochs: int, seed: int = 0
) -> Scorer:
    """Train on from `start`. `meanings` has a row for each word of its vocabulary.

    A word's vector moves by a learned projection of its meaning. It also moves freely if the
    word is common, or if its meaning is unknown: a row of zeros.
    """
    pages = [example for example in pages if example.page]
    if not pages:
        raise ValueError("there is no page with text to train on")
    random, noise = Random(seed), np.random.default_rng(seed)
    weights = {name: torch.tensor(w, requires_grad=True) for name, w in start.weights.items()}
    projection = torch.zeros(meanings.shape[1], WORD_WIDTH, requires_grad=True)
    meaning = torch.from_numpy(np.pad(meanings, [(1, 0), (0, 0)])) / math.sqrt(meanings.shape[1])
    common = pages_with_word(pages)[start.words] >= max(COMMON_SHARE * len(pages), MIN_WORD_PAGES)
    is_free = torch.from_numpy(np.append(True, common | ~meanings.any(axis=1)))[:, None]

    def word_vectors(rows: Tensor) -> Tensor:
        own = weights["word_vectors"].index_select(0, rows)
        vectors = torch.where(is_free[rows], own, own.detach()) + meaning[rows] @ projection
        return vectors.clamp(-MAX_WEIGHT, MAX_WEIGHT)

    backend = _torch_backend(noise)
    parameters = [*weights.values(), projection]
    optimizer = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    for progress, batch in _batches(pages, epochs, random):
        lines = split_lines([page_text(example.page) for example in batch])
        if not len(lines):
            continue
        used, rows = _compacted(_with_noise(start, lines, noise))
        current = weights | {"word_vectors": word_vectors(torch.from_numpy(used))}
        markup = _markup(start, lines, batch, noise)
        guess, scores = forward(current, lines, line_features(lines), rows, markup, backend)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(20 * progress + 0.1, 1 - progress)
        optimizer.zero_grad()
        torch.autograd.backward(loss(guess, scores, lines, batch))
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        for weight in weights.values():
            weight.data.clamp_(-MAX_WEIGHT, MAX_WEIGHT)
    final = weights | {"word_vectors": word_vectors(torch.arange(len(meaning)))}
    fitted = {name: weight.detach().numpy() for name, weight in final.items()}
    wording = None if len(start.names) else fit_wording(pages, start.wording)
    return Scorer(start.words, start.names, fitted, wording)


def _batches(
    pages: Sequence[Example], epochs: int, random: Random
) -> Iterator[tuple[float, list[Example]]]:
    """Each batch, with the share of the training that lies behind it."""
    lenders = [page for page, *_ in pages if not (page[0].keep or page[-1].keep)]
    lenders = lenders or [example.page for example in pages]
    for epoch in range(epochs):
        drawn: list[Example] = []
        for example in pages:
            if example.layout:
                drawn += page_variations(example.page, example.layout, random)
            else:
                drawn += variations(example, lenders, random)
        random.shuffle(drawn)
        for start in range(0, len(drawn), BATCH_PAGES):
            yield (epoch + start / len(drawn)) / epochs, drawn[start : start + BATCH_PAGES]


def _markup(
    model: Scorer, lines: Lines, batch: Sequence[Example], noise: np.random.Generator
) -> Markup | None:
    """Some words of the names are unknown, and the same ones throughout the batch."""
    if not len(model.names):
        return None
    boxes = find_boxes(lines, [example.layout for example in batch if example.layout])
    rows = model.name_rows[boxes.words]
    return Markup(boxes, rows * (noise.random(len(model.names) + 1) >= NAME_DROPOUT)[rows])


def pages_with_word(pages: Sequence[Example]) -> Ints:
    seen_on = np.zeros(WORD_BUCKETS, np.int64)
    for start in range(0, len(pages), BATCH_PAGES):
        lines = split_lines([page_text(own.page) for own in pages[start : start + BATCH_PAGES]])
        for words in np.split(lines.words, lines.word_starts[np.unique(lines.first)]):
            seen_on[words] += 1  # A word that is listed twice is still raised once.
    return seen_on


def _with_words(model: Scorer, words: Ints) -> Scorer:
    """The same model with more words, which start out as the unknown word."""
    vocabulary = np.union1d(model.words, words)
    vectors = model.weights["word_vectors"][np.append(0, model.word_rows[vocabulary])]
    return Scorer(vocabulary, model.names, model.weights | {"word_vectors": vectors}, model.wording)


def _with_noise(model: Scorer, lines: Lines, noise: np.random.Generator) -> Ints:
    """Each word's row, with some made unknown. A "foreign" page also gets arbitrary words."""
    is_foreign = noise.random(lines.document[-1] + 1) < FOREIGN_SHARE
    foreign = np.repeat(is_foreign[lines.document], lines.word_count)
    rows, draw = model.word_rows[lines.words], noise.random(len(lines.words))
    rows[draw < np.where(foreign, 0.95, WORD_DROPOUT)] = 0
    swapped = foreign & (draw < 0.25)
    rows[swapped] = noise.integers(len(model.words) + 1, size=swapped.sum())
    return rows


def _compacted(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, with row 0 always first, and the place of each given row among them."""
    present = np.bincount(np.append(rows, 0)) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[rows]
