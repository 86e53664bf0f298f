"""The network: two stages of dilated convolutions over a document's lines.

The first stage guesses which lines are content. The second also sees how each line lies to the
body that this guess outlines, and how many landmarks, lines of kinds that the first stage learns to
mark, stand above and below it. `forward` is written once, for NumPy when refining and for torch
when training.

When refining, weights are multiples of 1/256 up to 1 and activations are multiples of 1/64 up to
8. A sum of at most 128 such products fits float32's 24 bits, so every matrix product is exact: a
score cannot depend on the rest of the batch, the thread count or the BLAS kernel.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ultrax_assets.refiners.line_model.features import body_features, line_features
from ultrax_assets.refiners.line_model.lines import Floats, Ints, Lines, split_lines

WIDTH = 32
WORD_WIDTH = 16
LANDMARKS = 4
STAGES = {"first": (1, 2, 4, 8, 16), "second": (1, 3, 9)}  # The reach of each layer, in lines.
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
    line_means: Callable[[Array, Ints, Lines], Array]  # The mean of each line's rows of a table.
    sum_over: Callable[[Array, Ints, Ints], Array]  # Rows from each start to before each end.
    settle: Settle


def weight_shapes(words: int) -> dict[str, tuple[int, ...]]:
    nothing = split_lines([""])
    shapes: dict[str, tuple[int, ...]] = {
        "word_vectors": (words + 1, WORD_WIDTH),
        "from_words": (WORD_WIDTH, WIDTH),
        "from_end_words": (2 * WORD_WIDTH, WIDTH),
        "from_features": (line_features(nothing).shape[1], WIDTH),
        "from_body": (body_features(nothing, np.zeros(0, np.float32)).shape[1], WIDTH),
        "landmarks": (WIDTH, LANDMARKS),
        "from_above": (LANDMARKS, WIDTH),
        "from_below": (LANDMARKS, WIDTH),
        "first_byte": (256, WIDTH),
        "last_byte": (256, WIDTH),
    }
    for stage, reaches in STAGES.items():
        shapes[f"{stage}.output"] = (WIDTH,)
        for reach in reaches:
            shapes[f"{stage}.{reach}.look"] = (3 * WIDTH, WIDTH)
            shapes[f"{stage}.{reach}.bias"] = (WIDTH,)
            shapes[f"{stage}.{reach}.mix"] = (WIDTH, WIDTH)
    return shapes


def forward(
    weights: Mapping[str, Array], lines: Lines, word_rows: Ints, backend: Backend
) -> tuple[Array, Array]:
    """Each line's log-odds of being content, after the first stage and after the second."""
    wrap, unwrap, take, line_means, sum_over, settle = backend
    vectors = weights["word_vectors"]
    end_rows = np.stack([lines.word_at(word_rows, 0), lines.word_at(word_rows, -1)], 1).ravel()
    state = (  # (lines, WIDTH)
        settle(wrap(line_features(lines))) @ weights["from_features"]
        + settle(line_means(vectors, word_rows, lines) * 6) @ weights["from_words"]
        + settle(take(vectors, end_rows) * 2).reshape(-1, 2 * WORD_WIDTH)
        @ weights["from_end_words"]
        + take(weights["first_byte"], lines.first_byte)
        + take(weights["last_byte"], lines.last_byte)
    )
    state, guess = _stage("first", weights, lines, state, backend)
    body = body_features(lines, probability(unwrap(guess)))
    landmarks, here = settle(settle(state) @ weights["landmarks"], 0), np.arange(len(lines))
    for name, start, end in ("from_above", lines.first, here), ("from_below", here, lines.last + 1):
        passed = sum_over(landmarks, start, end)
        state = state + settle(4 * passed / (passed + 16)) @ weights[name]
    state = state + settle(wrap(body)) @ weights["from_body"]
    return guess, _stage("second", weights, lines, state, backend)[1]


def _stage(
    stage: str, weights: Mapping[str, Array], lines: Lines, state: Array, backend: Backend
) -> tuple[Array, Array]:
    for reach in STAGES[stage]:
        look, bias, mix = (weights[f"{stage}.{reach}.{part}"] for part in ("look", "bias", "mix"))
        around = np.stack([lines.neighbour(offset) for offset in (-reach, 0, reach)], 1).ravel()
        seen = backend.take(backend.settle(state), around).reshape(-1, 3 * WIDTH)
        state = state + backend.settle(seen @ look + bias, 0) @ mix
    return state, backend.settle(state) @ weights[f"{stage}.output"]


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


def _line_means(table: Floats, rows: Ints, lines: Lines) -> Floats:
    worded = lines.word_count > 0
    sums = np.add.reduceat(table.take(rows, axis=0), lines.word_starts[worded])
    means = np.zeros((len(lines), WORD_WIDTH), np.float32)
    means[worded] = sums / lines.word_count[worded, None].astype(np.float32)
    return means


def _sum_over(values: Floats, start: Ints, end: Ints) -> Floats:
    totals = np.zeros((len(values) + 1, values.shape[1]))  # float64 keeps the sums exact.
    np.cumsum(values, axis=0, dtype=np.float64, out=totals[1:])
    return (totals.take(end, axis=0) - totals.take(start, axis=0)).astype(np.float32)


NUMPY = Backend(
    wrap=np.asarray,
    unwrap=np.asarray,
    take=lambda table, rows: table.take(rows, axis=0),
    line_means=_line_means,
    sum_over=_sum_over,
    settle=_round_activations,
)
