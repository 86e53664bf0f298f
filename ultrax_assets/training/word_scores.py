"""Measures of refinement quality, and the split that keeps them honest."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple
from urllib.parse import urlsplit

FOLDS = 5


class WordScores(NamedTuple):
    precision: float
    recall: float
    f1: float


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def fold_of(url: str) -> int:
    """Which of five groups a page's host is in, for cross-validation."""
    host = (urlsplit(url).hostname or url).removeprefix("www.")
    return zlib.crc32(host.encode()) % FOLDS


def word_scores(texts: Sequence[str], references: Sequence[str]) -> WordScores:
    """Overlap of each text's multiset of words with its reference's, averaged over documents."""
    scores = [_overlap(text, reference) for text, reference in zip(texts, references, strict=True)]
    return WordScores(*map(fmean, zip(*scores, strict=True)))


def words_kept(refined: Sequence[str], originals: Sequence[str]) -> float:
    """The share of all the originals' words that is left."""
    return sum(len(words(text)) for text in refined) / sum(len(words(text)) for text in originals)


def snippets_found(texts: Sequence[str], snippets: Sequence[Sequence[str]]) -> int:
    """How many snippets occur in their own text, whatever the white space."""
    flat_texts = (" ".join(text.split()) for text in texts)
    return sum(
        " ".join(snippet.split()) in text
        for text, own in zip(flat_texts, snippets, strict=True)
        for snippet in own
    )


def _overlap(text: str, reference: str) -> WordScores:
    got, wanted = Counter(words(text)), Counter(words(reference))
    if not got and not wanted:
        return WordScores(1, 1, 1)
    shared = (got & wanted).total()
    return WordScores(
        precision=shared / max(got.total(), 1),
        recall=shared / max(wanted.total(), 1),
        f1=2 * shared / (got.total() + wanted.total()),
    )
