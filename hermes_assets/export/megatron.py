"""Megatron's indexed data set. All numbers are little-endian.

tokens.bin   every document's token ids, one after another
tokens.idx   "MMIDIDX\\0\\0", u64 version 1, u8 token type, u64 sequences, u64 documents + 1,
             then i32 lengths, i64 byte offsets, and i64 numbers of each document's first sequence
"""

import struct
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from resources.models.hub import Model
from resources.models.token_counts import BATCH, closed_token_ids, load_tokenizer
from resources.progress import advance

INDEX, MAGIC, HEADER = "tokens.idx", b"MMIDIDX\0\0", struct.Struct("<QBQQ")
TYPE_CODES = {"<u2": 8, "<i4": 4}
NARROW_BELOW = 65_500  # Megatron's own rule.


def write_megatron(parts: Sequence[Path], tokenizer: Model, folder: Path) -> None:
    """Tokenizes the Parquet files of an export, in their order."""
    folder.mkdir()
    largest_id = max(load_tokenizer(tokenizer).get_vocab().values())
    dtype = "<u2" if largest_id + 1 < NARROW_BELOW else "<i4"
    batches = []
    with (folder / "tokens.bin").open("wb") as tokens:
        for part in parts:
            with part.open("rb") as file:
                for batch in pq.ParquetFile(file).iter_batches(BATCH, columns=["text"]):
                    documents = closed_token_ids(tokenizer, batch["text"].to_pylist())
                    tokens.write(np.fromiter(chain.from_iterable(documents), dtype).tobytes())
                    batches.append(np.fromiter(map(len, documents), "<i4"))
                    advance(len(batch))
    lengths = np.concatenate(batches)
    offsets = (np.cumsum(lengths, dtype="<i8") - lengths) * np.dtype(dtype).itemsize
    with (folder / INDEX).open("wb") as index:
        index.write(MAGIC + HEADER.pack(1, TYPE_CODES[dtype], len(lengths), len(lengths) + 1))
        for array in (lengths, offsets, np.arange(len(lengths) + 1, dtype="<i8")):
            index.write(array.data)


def read_lengths(folder: Path) -> NDArray[np.int32]:
    with (folder / INDEX).open("rb") as index:
        _, _, sequences, _ = HEADER.unpack_from(index.read(len(MAGIC) + HEADER.size), len(MAGIC))
        return np.fromfile(index, "<i4", sequences)
