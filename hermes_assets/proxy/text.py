"""The proxy's tokens: a small byte-level BPE, learned from the corpus.

With the trainer's vocabulary, the output layer would be nine tenths of a small model's work.
"""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from io_managers.store import Store
from resources.compute.duck import Connection

Ints = NDArray[np.int64]

END_OF_TEXT = 0
DOCUMENTS_A_WORD = 2
VOCABULARY_TEXTS = """
    SELECT left(text, 2000) FROM refined SEMI JOIN (FROM candidates ORDER BY text_hash LIMIT $most)
    USING (doc_id) ORDER BY doc_id
"""


class Streams(NamedTuple):
    """The tokens of several groups of documents, one group after another."""

    groups: Ints
    starts: Ints
    lengths: Ints
    tokens: NDArray[np.uint16]

    def windows(self, indices: Ints, offsets: Ints, length: int) -> Ints:
        """(n, length) tokens of the groups at `indices`. A group's end wraps to its start."""
        within = (offsets[:, None] + np.arange(length)) % self.lengths[indices, None]
        return np.asarray(self.tokens[self.starts[indices, None] + within], np.int64)

    def openings(self, length: int) -> Iterator[list[int]]:
        for start, size in zip(self.starts, self.lengths, strict=True):
            yield self.tokens[start : start + min(size, length)].tolist()


def learn_tokenizer(db: Connection, size: int) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<end>"],
        show_progress=False,
    )
    texts = db.sql(VOCABULARY_TEXTS, params={"most": DOCUMENTS_A_WORD * size}).iter_rows()
    tokenizer.train_from_iterator([text for (text,) in texts], trainer)
    tokenizer.encode_special_tokens = True
    return tokenizer


def tokenize(
    db: Connection, query: str, tokenizer: Tokenizer, **params: object
) -> Iterator[tuple[int, list[int]]]:
    """The query's rows are a group and a text."""
    for batch in db.sql(query, params=params).to_arrow_reader(256):
        groups, texts = (column.to_pylist() for column in batch.columns)
        for group, encoding in zip(groups, tokenizer.encode_batch_fast(texts), strict=True):
            yield group, [*encoding.ids, END_OF_TEXT]


def gather_streams(store: Store, documents: Iterable[tuple[int, list[int]]]) -> Streams:
    """The documents come sorted by group. Their tokens lie in a file that has no name."""
    sizes: dict[int, int] = {}
    with TemporaryFile(dir=store.scratch().parent) as file:
        for group, ids in documents:
            sizes[group] = sizes.get(group, 0) + len(ids)
            file.write(np.array(ids, np.uint16).data)
        file.flush()
        tokens = np.memmap(file, np.uint16, "r")
    lengths = np.array(list(sizes.values()))
    return Streams(np.array(list(sizes)), np.cumsum(lengths) - lengths, lengths, tokens)
