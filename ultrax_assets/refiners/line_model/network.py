"""The network: two stages of dilated convolutions over a document's lines.

The first stage guesses which lines are the main text. The second also sees how each line lies to
the body that this guess outlines, and how many landmarks, lines of kinds that the first stage
learns to mark, stand above and below it. For a page with markup, further layers sum up each box's
lines and tell the result to all of them. `forward` is written once, for NumPy when refining and
for torch when training.

When refining, weights are multiples of 1/256 up to 1 and activations are multiples of 1/64 up to
8. A sum of at most 128 such products fits float32's 24 bits, so every matrix product is exact: a
score cannot depend on the rest of the batch, the thread count or the BLAS kernel.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from ultrax_assets.refiners.line_model.boxes import Boxes, find_boxes
from ultrax_assets.refiners.line_model.features import (
    body_features,
    group_features,
    line_features,
    link_features,
)
from ultrax_assets.refiners.line_model.lines import Floats, Ints, Lines, split_lines

WIDTH = 40
WORD_WIDTH = 16
LANDMARKS = 4
BOXES = 0  # Stands for a layer over boxes, among the reaches.
# The reach of each layer, in lines.
TEXT_STAGES = {"first": (1, 2, 4, 8, 16), "second": (1, 3, 9)}
PAGE_STAGES = {"first": (BOXES, 1, 2, 4, BOXES), "second": (BOXES, 1, 3, BOXES)}
MAIN, WORTH, WHOLE = OUTPUTS = range(3)
"""That a line is main text; that it is no site furniture; that its document is a whole page."""
MAX_WEIGHT, WEIGHT_STEPS = 1, 256
MAX_ACTIVATION, ACTIVATION_STEPS = 8, 64

Array = Any  # A NumPy array or a torch tensor.


class Settle(Protocol):
    def __call__(self, values: Array, /, lowest: int = -MAX_ACTIVATION) -> Array:
        """Bounds the input of a matrix product. With `lowest` 0 it is a ReLU too."""


class Backend(NamedTuple):
    """The operations that NumPy and torch spell differently."""

    wrap: Callable[[Floats], Array]
    unwrap: Callable[[Array], Floats]
    take: Callable[[Array, Ints], Array]  # Rows of a table.
    bags: Callable[[Array, Ints, Ints], Array]  # Sums of a table's given rows, so many at a time.
    sum_over: Callable[[Array, Ints, Ints], Array]  # Rows from each start to before each end.
    settle: Settle


class Markup(NamedTuple):
    boxes: Boxes
    name_rows: Ints  # For each word of the boxes' names, its row of "name_vectors".


def weight_shapes(words: int, names: int) -> dict[str, tuple[int, ...]]:
    """With `names`, the size of a vocabulary of tags and classes, it is a network for pages."""
    nothing, no_content = split_lines([""]), np.zeros(0, np.float32)
    shapes: dict[str, tuple[int, ...]] = {
        "word_vectors": (words + 1, WORD_WIDTH),
        "from_words": (WORD_WIDTH, WIDTH),
        "from_end_words": (2 * WORD_WIDTH, WIDTH),
        "from_features": (line_features(nothing).shape[1], WIDTH),
        "from_body": (body_features(nothing, no_content).shape[1], WIDTH),
        "landmarks": (WIDTH, LANDMARKS),
        "from_above": (LANDMARKS, WIDTH),
        "from_below": (LANDMARKS, WIDTH),
        "first_byte": (256, WIDTH),
        "last_byte": (256, WIDTH),
    }
    no_boxes = find_boxes(nothing, [])
    if names:
        shapes["name_vectors"] = (names + 1, WORD_WIDTH)
        shapes["from_names"] = (WORD_WIDTH, WIDTH)
        shapes["from_links"] = (link_features(nothing, no_boxes).shape[1], WIDTH)
    for stage, reaches in (PAGE_STAGES if names else TEXT_STAGES).items():
        shapes[f"{stage}.output"] = (WIDTH, len(OUTPUTS))
        for layer, reach in enumerate(reaches):
            own = {"look": (3 * WIDTH, WIDTH), "bias": (WIDTH,), "mix": (WIDTH, WIDTH)}
            if reach == BOXES:
                own["look"], own["names"] = (WIDTH, WIDTH), (WORD_WIDTH, WIDTH)
                own["features"] = (group_features(nothing, no_boxes, no_content).shape[1], WIDTH)
            shapes |= {f"{stage}.{layer}.{part}": shape for part, shape in own.items()}
    return shapes


def forward(
    weights: Mapping[str, Array],
    lines: Lines,
    features: Floats,
    word_rows: Ints,
    markup: Markup | None,
    backend: Backend,
) -> Iterator[Array]:
    """Log-odds as (lines, OUTPUTS), after the first stage and, if asked for, after the second."""
    wrap, unwrap, take, bags, sum_over, settle = backend
    vectors = weights["word_vectors"]
    end_rows = np.stack([lines.word_at(word_rows, 0), lines.word_at(word_rows, -1)], 1).ravel()
    words = bags(vectors, word_rows, lines.word_count) * wrap(6 * _inverse(lines.word_count))
    state = (  # (lines, WIDTH)
        settle(wrap(features)) @ weights["from_features"]
        + settle(words) @ weights["from_words"]
        + settle(take(vectors, end_rows) * 2).reshape(-1, 2 * WORD_WIDTH)
        @ weights["from_end_words"]
        + take(weights["first_byte"], lines.first_byte)
        + take(weights["last_byte"], lines.last_byte)
    )
    boxes = names = None
    if markup:
        boxes, counts = markup.boxes, np.append(0, markup.boxes.word_count)
        names = bags(weights["name_vectors"], markup.name_rows, counts)
        names = names * wrap(4 * np.sqrt(_inverse(counts + 4)))
        state = state + settle(take(names, boxes.own)) @ weights["from_names"]
        state = state + settle(wrap(link_features(lines, boxes))) @ weights["from_links"]
        names = take(names, boxes.groups + 1)

    def stage(name: str, state: Array, content: Floats) -> tuple[Array, Array]:
        of_groups = wrap(group_features(lines, boxes, content)) if boxes else None
        for layer, reach in enumerate((PAGE_STAGES if boxes else TEXT_STAGES)[name]):
            look, bias, mix = (weights[f"{name}.{layer}.{w}"] for w in ("look", "bias", "mix"))
            if boxes and reach == BOXES:
                bias = bias + settle(names) @ weights[f"{name}.{layer}.names"]
                bias = bias + settle(of_groups) @ weights[f"{name}.{layer}.features"]
                state = state + _over_boxes(boxes, state, look, bias, mix, backend)
            else:
                around = np.stack([lines.neighbour(step) for step in (-reach, 0, reach)], 1)
                seen = take(settle(state), around.ravel()).reshape(-1, 3 * WIDTH)
                state = state + settle(seen @ look + bias, 0) @ mix
        return state, settle(state) @ weights[f"{name}.output"]

    state, guess = stage("first", state, np.zeros(len(lines), np.float32))
    yield guess
    content = probability(unwrap(guess)[:, MAIN])
    landmarks, here = settle(settle(state) @ weights["landmarks"], 0), np.arange(len(lines))
    for name, start, end in ("from_above", lines.first, here), ("from_below", here, lines.last + 1):
        passed = sum_over(landmarks, start, end)
        state = state + settle(4 * passed / (passed + 16)) @ weights[name]
    state = state + settle(wrap(body_features(lines, content))) @ weights["from_body"]
    yield stage("second", state, content)[1]


def _over_boxes(
    boxes: Boxes, state: Array, look: Array, bias: Array, mix: Array, backend: Backend
) -> Array:
    """What each line hears from the groups that it is in. Each speaks of the mean of its lines."""
    wrap, _, _, bags, _, settle = backend
    members, sizes, groups, depths = boxes.memberships
    means = bags(settle(state), members, sizes) * wrap(_inverse(sizes))
    said = settle(settle(means) @ look + bias, 0)
    return settle(bags(said, groups, depths) / 2) @ mix


def _inverse(counts: Ints) -> Floats:
    return (1 / np.maximum(counts, 1)).astype(np.float32)[:, None]


def probability(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(-30, 30)))
    return chance


def round_weights(values: Floats) -> Floats:
    rounded: Floats = np.rint(values.clip(-MAX_WEIGHT, MAX_WEIGHT) * WEIGHT_STEPS) / WEIGHT_STEPS
    return rounded


def _round_activations(values: Floats, lowest: int = -MAX_ACTIVATION) -> Floats:
    rounded: Floats = values.clip(lowest, MAX_ACTIVATION)
    shift = np.float32(1.5 * 2**23 / ACTIVATION_STEPS)  # Its last bit is worth one step.
    rounded += shift
    rounded -= shift
    return rounded


def _bags(table: Floats, rows: Ints, counts: Ints) -> Floats:
    """Each bag is summed alone and in order, so the rest of the batch cannot change it."""
    ones, bounds = np.ones(len(rows), np.float32), np.append(0, np.cumsum(counts))
    sums: Floats = csr_array((ones, rows, bounds), (len(counts), len(table))) @ table
    return sums


def _sum_over(values: Floats, start: Ints, end: Ints) -> Floats:
    totals = np.zeros((len(values) + 1, values.shape[1]))  # float64 keeps the sums exact.
    np.cumsum(values, axis=0, dtype=np.float64, out=totals[1:])
    return (totals.take(end, axis=0) - totals.take(start, axis=0)).astype(np.float32)


NUMPY = Backend(
    wrap=np.asarray,
    unwrap=np.asarray,
    take=lambda table, rows: table.take(rows, axis=0),
    bags=_bags,
    sum_over=_sum_over,
    settle=_round_activations,
)
