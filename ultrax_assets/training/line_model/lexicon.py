"""The words that the model knows, and what a multilingual encoder takes each to mean.

The meanings tie rare words to common ones, and "Datenschutz" to "privacy". They serve in training
only: the model keeps a 16-number vector a word.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from resources.models.encoder import Encoder
from resources.models.hub import resolve
from ultrax_assets.refiners.line_model.lines import (
    WORD_BUCKETS,
    Floats,
    Ints,
    hash_words,
    split_lines,
)
from ultrax_assets.training.line_model.labels import Example

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MIN_TEXTS = 3  # A word in fewer texts is unknown.
MIN_NAME_PAGES = 15
MEANING_WIDTH = 128

_WORD = re.compile(r"[a-z0-9\x80-\ud7ff\ue000-\U0010ffff]+")  # As `split_lines` cuts them.


class Lexicon(NamedTuple):
    vocabulary: Ints  # Hash buckets.
    meanings: Floats  # (words, MEANING_WIDTH), of about unit size.


def build_lexicon(texts: Iterable[str]) -> Lexicon:
    counts = Counter(word for text in texts for word in set(_WORD.findall(text.lower())))
    words = sorted((w for w, n in counts.items() if n >= MIN_TEXTS), key=lambda w: (-counts[w], w))
    vocabulary, commonest = np.unique(split_lines([" ".join(words)]).words, return_index=True)
    encoder = Encoder(resolve(ENCODER, "config.json").folder(), max_tokens=8, prefix="")
    vectors = encoder.embed([words[index] for index in commonest], threads=1)
    vectors -= vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    half_whitened = vectors @ axes[:, -MEANING_WIDTH:] / variances[-MEANING_WIDTH:] ** 0.25
    return Lexicon(vocabulary, half_whitened / half_whitened.std())


def common_names(pages: Sequence[Example]) -> Ints:
    """The words of markup that are used widely. A rarer one would give away its site."""
    seen_on = np.zeros(WORD_BUCKETS, np.int64)
    for layout in filter(None, (example.layout for example in pages)):
        seen_on[hash_words(" ".join(layout.names).encode() + b"\n")[2]] += 1
    return np.flatnonzero(seen_on >= MIN_NAME_PAGES)
