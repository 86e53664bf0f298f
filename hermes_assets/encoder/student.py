"""A static student of a transformer: a text's vector is a weighted sum of its tokens' vectors.

It is fitted by kernel ridge regression on texts that the teacher has embedded. Two texts are alike
if they share tokens, or if their tokens are alike to the teacher. The regression starts from the
teacher's own token vectors, which is what a token keeps if the sample has nothing like it.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
import pyarrow as pa
import safetensors.numpy
from tokenizers import Tokenizer

from hermes_assets.quantizer.vectors import Floats
from io_managers.records import Notes
from resources.models.known_words import KnownWords, as_arrow

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from resources.models.encoder import Encoder

# Stored students depend on these five.
WORD = r" ?\w+|\S"
CHARACTERS_PER_TOKEN = 6
LEAD_WEIGHT, LEAD_TOKENS = 2.0, 30  # A text's opening says most about it.
COUNT_POWER = 0.7

PRIOR_WEIGHT, LIKENESS_WEIGHT, PENALTY = 0.4, 0.2, 2.0
USUAL_TOKENS = 1024
WORDS_A_CALL = 512
BLOCK = 4096


class StudentNotes(Notes):
    """`agreement` is on held-out documents."""

    agreement: float


@dataclass(frozen=True, eq=False)
class Student:
    tokenizer: Tokenizer
    max_tokens: int
    rarity: Floats  # (vocabulary,)
    table: Floats  # (vocabulary, d)
    mean: Floats  # (d,)
    # Regression draws unusual texts towards the mean, where they would share a bucket. So every
    # text is put at this distance from it. With 0, it stays where it is.
    radius: float

    @classmethod
    def fit(
        cls,
        teacher: "Encoder",
        texts: pl.Series,
        vectors: Floats,
        tokens: Floats,
        max_tokens: int | None,
    ) -> Self:
        """`tokens` are the teacher's vectors of its `vocabulary`.

        Unless told otherwise it reads further than the teacher: it lacks context, and is fast.
        """
        from scipy.linalg import solve

        tokenizer = _tokenizer_of(teacher)
        max_tokens = max_tokens or max(teacher.feeder.max_tokens, USUAL_TOKENS)
        counts = _count_tokens(_known_words(tokenizer), texts, max_tokens, len(tokens))
        holders = np.bincount(counts.indices, minlength=len(tokens))
        rarity = np.log((len(texts) + 1) / (holders + 0.5)).astype(np.float32)
        bags, meanings = _weigh(counts, rarity), _unit(tokens - tokens.mean(0))
        gists = bags @ meanings
        kernel = LIKENESS_WEIGHT * gists @ gists.T
        for start in range(0, len(texts), BLOCK):
            kernel[start : start + BLOCK] += (bags[start : start + BLOCK] @ bags.T).toarray()
        kernel[np.diag_indices_from(kernel)] += PENALTY
        mean = vectors.mean(0)
        dual = solve(
            kernel, vectors - mean - PRIOR_WEIGHT * gists, overwrite_a=True, assume_a="pos"
        )
        table = bags.T @ dual + LIKENESS_WEIGHT * meanings @ (gists.T @ dual)
        table = (table + PRIOR_WEIGHT * meanings).astype(np.float16).astype(np.float32)
        radius = float(np.linalg.norm(vectors - mean, axis=1).mean())
        return cls(tokenizer, max_tokens, rarity, table, mean, radius)

    def embed(self, texts: pl.Series) -> Floats:
        """(n, d) vectors of unit length."""
        departures = self._departures(texts)
        return _unit((self.radius * _unit(departures) if self.radius else departures) + self.mean)

    def agreement(self, texts: pl.Series, vectors: Floats) -> float:
        """The mean cosine to the teacher's vectors, less what all vectors have in common."""
        return float((_unit(self._departures(texts)) * _unit(vectors - self.mean)).sum(1).mean())

    @cached_property
    def _words(self) -> KnownWords:
        return _known_words(self.tokenizer)

    def _departures(self, texts: pl.Series) -> Floats:
        counts = _count_tokens(self._words, texts, self.max_tokens, len(self.table))
        departures: Floats = _weigh(counts, self.rarity) @ self.table
        return departures

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(
            {
                "tokenizer": np.frombuffer(self.tokenizer.to_str().encode(), np.uint8),
                "max_tokens": np.array([self.max_tokens]),
                "rarity": self.rarity,
                "table": np.ascontiguousarray(self.table, np.float16),
                "mean": self.mean,
                "radius": np.array([self.radius]),
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = safetensors.numpy.load(data)
        tokenizer = Tokenizer.from_buffer(saved["tokenizer"].tobytes())
        table, radius = saved["table"].astype(np.float32), float(saved.get("radius", [0])[0])
        most = int(saved["max_tokens"][0])
        return cls(tokenizer, most, saved["rarity"], table, saved["mean"], radius)


def vocabulary(teacher: "Encoder") -> list[str]:
    """Each token of the teacher, as a text."""
    tokenizer = _tokenizer_of(teacher)
    ids = range(max(tokenizer.get_vocab().values()) + 1)
    return [text.removeprefix("##") for text in tokenizer.decode_batch([[i] for i in ids])]


def _tokenizer_of(teacher: "Encoder") -> Tokenizer:
    tokenizer = Tokenizer.from_str(teacher.feeder.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _known_words(tokenizer: Tokenizer) -> KnownWords:
    return KnownWords(partial(_encode_words, tokenizer))


def _encode_words(tokenizer: Tokenizer, words: Sequence[str]) -> pa.LargeListArray:
    ids, counts = array("I"), [np.zeros(1, np.int64)]
    for start in range(0, len(words), WORDS_A_CALL):
        own = words[start : start + WORDS_A_CALL]
        encoding = tokenizer.encode(own, is_pretokenized=True, add_special_tokens=False)
        ids.extend(encoding.ids)
        counts.append(np.bincount(np.array(encoding.word_ids, np.int64), minlength=len(own)))
    edges = np.concatenate(counts).cumsum()
    return pa.LargeListArray.from_arrays(as_arrow(edges), as_arrow(np.array(ids)))


def _count_tokens(known: KnownWords, texts: pl.Series, most: int, size: int) -> "csr_array":
    """(n, size) weighted counts of each text's first tokens."""
    from scipy.sparse import csr_array

    heads = texts.str.head(most * CHARACTERS_PER_TOKEN).str.extract_all(WORD).list.head(most)
    words = heads.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    ids = known.ids(words.flatten())
    firsts = ids.offsets.to_numpy()[np.cumsum([0, *heads.list.len()])]
    text, token = np.repeat(np.arange(len(texts)), np.diff(firsts)), ids.flatten().to_numpy()
    position = np.arange(len(text)) - firsts[text]
    read = position < most
    weights = (1 + LEAD_WEIGHT * np.exp(-np.arange(most) / LEAD_TOKENS)).astype(np.float32)
    return csr_array((weights[position[read]], (text[read], token[read])), (len(texts), size))


def _weigh(counts: "csr_array", rarity: Floats) -> "csr_array":
    """Rows of unit length, in which repeats count for less and rare tokens for more."""
    bags = counts.power(COUNT_POWER)
    bags.data *= rarity[bags.indices]
    bags.data /= np.repeat(np.sqrt(bags.power(2).sum(1)), np.diff(bags.indptr))
    return bags


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit
