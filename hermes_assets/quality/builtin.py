"""The built-in score: a weighted sum of signals of the text, from below 0 (junk) to 2.5."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from hermes_assets.quality.signals import MAX_CHARACTERS, MAX_TEXTS, Values, measure

WEIGHTS = Path(__file__).with_name("weights.json")
BATCH_CHARACTERS = 1 << 17  # The arrays of one batch fit a core's cache.
TIE_BREAK = 1e-7


@cache
def weights() -> dict[str, float]:
    """One for each signal, and `bias`."""
    return dict(msgspec.json.decode(WEIGHTS.read_bytes()))


def score(texts: Sequence[str]) -> Values:
    """A text's score depends on nothing else. Its checksum parts it from others of its shape."""
    checksums = np.array([zlib.crc32(text.encode(errors="replace")) for text in texts])
    scores: Values = weights()["bias"] + TIE_BREAK * checksums / 2**32
    for name, values in signals(texts).items():
        scores += weights()[name] * values
    return scores


def signals(texts: Sequence[str]) -> dict[str, Values]:
    parts = [measure(batch) for batch in _batches(texts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        if batch and (len(batch) == MAX_TEXTS or size + len(text) > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(text[:MAX_CHARACTERS])
        size += len(text)
    yield batch
