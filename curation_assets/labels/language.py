"""The language of a text, by py3langid's naive Bayes model of byte n-grams.

The library walks its automaton in Python, a byte at a time. Walking it for all the texts of a batch
at once gives the same probabilities in a fifth of the time.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

WINDOWS = 12
WINDOW_CHARACTERS = 64
LEAST_PROBABILITY = 0.25  # Chosen on programs' translated messages; most guesses below it fail.
NO_LANGUAGE = "zxx"
"""The model's class for identifiers, random letters and the like."""

ISO_639_1 = {
    "ary": "ar",
    "arz": "ar",
    "fuv": "ff",
    "gug": "gn",
    "kik": "ki",
    "ltg": "lv",
    "sdh": "ku",
    "uzs": "uz",
    "wuu": "zh",
    "yue": "zh",
}
"""The model's three-letter classes that have a two-letter code, or whose macrolanguage has."""


class Model(NamedTuple):
    moves: NDArray[np.uint32]  # At `rows[state] + byte`, the next state.
    rows: NDArray[np.int64]  # (states,)
    features: NDArray[np.int32]  # (states,): the n-gram that ends in that state, or -1.
    weights: NDArray[np.float16]  # (features, classes)
    priors: NDArray[np.float32]  # (classes,)
    codes: list[str]
    code_of_class: NDArray[np.intp]  # (classes,): an index into `codes`.


def languages(texts: Sequence[str]) -> pl.Series:
    """A code for each text, `NO_LANGUAGE` for gibberish, and null if unsure."""
    chances = probabilities([_sample(text) for text in texts])
    likeliest = pl.Series(model().codes).gather(chances.argmax(axis=1))
    return likeliest.set(pl.Series(chances.max(axis=1) < LEAST_PROBABILITY), None)


@cache
def model() -> Model:
    """The library's file holds plain arrays, and it reads them with pickles forbidden."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    weights, priors, classes, moves, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    codes, code_of_class = np.unique([ISO_639_1.get(c, c) for c in classes], return_inverse=True)
    return Model(
        np.asarray(moves),
        np.asarray(rows).astype(np.int64) * 256,
        np.array(features, np.int32),
        weights,
        priors,
        codes.tolist(),
        code_of_class,
    )


def _sample(text: str) -> bytes:
    """Windows spread evenly over the text, so that a menu or a footer cannot decide."""
    if len(text) > WINDOWS * WINDOW_CHARACTERS:
        part = len(text) // WINDOWS
        starts = range((part - WINDOW_CHARACTERS) // 2, part * WINDOWS, part)
        text = " ".join(text[start : start + WINDOW_CHARACTERS] for start in starts)
    text = unicodedata.normalize("NFC", text.replace("\0", "").lower())
    return f" {text} ".encode()  # The spaces mark where the first word starts and the last ends.


def probabilities(samples: Sequence[bytes]) -> NDArray[np.float32]:
    """(samples, codes), as the library's `rank` gives them with `norm_probs`."""
    from scipy.sparse import csr_array

    known = model()
    lengths = np.array([len(sample) for sample in samples])
    features = _walk(np.frombuffer(b"".join(samples), np.uint8), lengths)
    owners = np.repeat(np.arange(len(samples)), lengths)
    size = len(known.weights)
    pairs, counts = np.unique((owners * size + features)[features >= 0], return_counts=True)
    owners, features = np.divmod(pairs, size)

    is_used = np.bincount(features, minlength=size) > 0  # Only these weights leave float16.
    columns = (np.cumsum(is_used) - 1)[features]
    bounds = np.searchsorted(owners, np.arange(len(samples) + 1))
    values = np.log1p(np.arange(counts.max(initial=0) + 1)).astype(np.float32)[counts]
    seen = csr_array((values, columns, bounds), shape=(len(samples), is_used.sum()))
    scores = seen @ known.weights[is_used].astype(np.float32) + known.priors
    scores[np.diff(bounds) == 0] = 0

    scores /= np.sqrt(np.maximum(lengths, 1))[:, None]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    merged = np.zeros((len(samples), len(known.codes)), np.float32)
    for column, code in enumerate(known.code_of_class):
        merged[:, code] += odds[:, column]
    chances: NDArray[np.float32] = merged / merged.sum(axis=1, keepdims=True)
    return chances


def _walk(data: NDArray[np.uint8], lengths: NDArray[np.int64]) -> NDArray[np.int32]:
    """The feature that ends at each byte. Longer samples go first, so the ended ones are last."""
    known = model()
    order = np.argsort(-lengths)
    starts = (np.cumsum(lengths) - lengths)[order]
    unfinished = np.searchsorted(-lengths[order], -np.arange(lengths.max()))
    states, visited = np.zeros(len(lengths), np.uint32), np.empty(len(data), np.uint32)
    for step, count in enumerate(unfinished):
        places = starts[:count] + step
        states = known.moves.take(known.rows.take(states[:count]) + data.take(places))
        visited[places] = states
    return known.features.take(visited)
