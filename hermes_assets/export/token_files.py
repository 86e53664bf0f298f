"""The formats that hold token ids. In each, one file has every document's ids, one after another,
and others say where the documents end. All numbers are little-endian."""

import csv
import gzip
import io
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from resources.models.hub import Model
from resources.models.token_counts import BATCH, load_tokenizer
from resources.models.token_ends import Ends
from resources.progress import advance

MAGIC, HEADER = b"MMIDIDX\0\0", struct.Struct("<QBQQ")
TYPE_CODES = {"<u2": 8, "<i4": 4}

Lengths = NDArray[np.int32]


class Written(NamedTuple):
    """A file of ids, and the Parquet files that it was made from."""

    file: Path
    dtype: str
    lengths: Lengths
    parts: Sequence[Path]
    tokenizer: Model

    @property
    def ends(self) -> NDArray[np.uint64]:
        return np.cumsum(self.lengths, dtype="<u8")


def _index_for_megatron(written: Written) -> None:
    """tokens.idx: "MMIDIDX\\0\\0", u64 version 1, u8 token type, u64 sequences, u64 documents + 1,
    then i32 lengths, i64 byte offsets, and i64 numbers of each document's first sequence."""
    lengths, dtype = written.lengths, written.dtype
    offsets = (np.cumsum(lengths, dtype="<i8") - lengths) * np.dtype(dtype).itemsize
    with written.file.with_suffix(".idx").open("wb") as index:
        index.write(MAGIC + HEADER.pack(1, TYPE_CODES[dtype], len(lengths), len(lengths) + 1))
        for array in (lengths, offsets, np.arange(len(lengths) + 1, dtype="<i8")):
            index.write(array.data)


def _lengths_for_megatron(file: Path) -> Lengths:
    with file.with_suffix(".idx").open("rb") as index:
        _, _, sequences, _ = HEADER.unpack_from(index.read(len(MAGIC) + HEADER.size), len(MAGIC))
        return np.fromfile(index, "<i4", sequences)


def _index_for_olmo(written: Written) -> None:
    """tokens.csv.gz: each document's start, end, doc_id, drop and row. Despite its name, OLMo's
    tokens.npy has no NumPy header."""
    names = (
        row for batch in _batches(written.parts, "doc_id", "drop_name") for row in batch.to_pylist()
    )
    with (
        gzip.GzipFile(written.file.with_suffix(".csv.gz"), "wb", mtime=0) as packed,
        io.TextIOWrapper(packed, "utf-8", newline="") as text,
    ):
        spans = zip(written.ends, written.lengths, names, strict=True)
        csv.writer(text, lineterminator="\n").writerows(
            (end - np.uint64(length), end, *name.values(), row)
            for row, (end, length, name) in enumerate(spans)
        )


def _lengths_for_olmo(file: Path) -> Lengths:
    with gzip.open(file.with_suffix(".csv.gz"), "rt", encoding="utf-8", newline="") as text:
        return np.fromiter((int(end) - int(start) for start, end, *_ in csv.reader(text)), np.int32)


def _index_for_nanotron(written: Written) -> None:
    """tokens.ds.index: the u64 end of each document, in tokens. tokens.ds.metadata: a line with the
    tokenizer's name and an id's bytes, and one with the number of tokens."""
    Path(f"{written.file}.index").write_bytes(written.ends.data)
    about = f"{written.tokenizer.name}|{np.dtype(written.dtype).itemsize}\n{written.ends[-1]}\n"
    Path(f"{written.file}.metadata").write_text(about, "utf-8")


def _lengths_for_nanotron(file: Path) -> Lengths:
    return np.diff(np.fromfile(f"{file}.index", "<i8"), prepend=0).astype(np.int32)


class TokenFormat(NamedTuple):
    """`types` has an id's type by the largest vocabulary for it, as the trainer chooses."""

    file: str
    types: dict[int, str]
    write_index: Callable[[Written], None]
    read_lengths: Callable[[Path], Lengths]


TOKEN_FORMATS = {
    "megatron": TokenFormat(
        "tokens.bin", {65_499: "<u2", 2**31: "<i4"}, _index_for_megatron, _lengths_for_megatron
    ),
    "npy": TokenFormat(
        "tokens.npy", {2**8: "u1", 2**16: "<u2", 2**32: "<u4"}, _index_for_olmo, _lengths_for_olmo
    ),
    "nanotron": TokenFormat(
        "tokens.ds", {2**16: "<u2", 2**32: "<u4"}, _index_for_nanotron, _lengths_for_nanotron
    ),
}


def write_token_files(
    parts: Sequence[Path], names: Collection[str], model: Model, ends: Ends, folder: Path
) -> None:
    """Tokenizes the Parquet files of an export once, in their order, for all these formats."""
    tokenizer, end = load_tokenizer(model), ends.closing(model).id
    size, formats = max(tokenizer.get_vocab().values()) + 1, [TOKEN_FORMATS[n] for n in names]
    types = [next(kind for most, kind in own.types.items() if size <= most) for own in formats]
    paths = [folder / name / TOKEN_FORMATS[name].file for name in names]
    lengths = []
    with ExitStack() as stack:
        for path in paths:
            path.parent.mkdir()
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for batch in _batches(parts, "text"):
            texts = tokenizer.encode_batch_fast(batch["text"].to_pylist(), add_special_tokens=False)
            documents = [[*ends.before, *text.ids, end] for text in texts]
            ids = np.fromiter(chain.from_iterable(documents), np.uint32)
            for file, kind in zip(files, types, strict=True):
                file.write(ids.astype(kind).data)
            lengths.append(np.fromiter(map(len, documents), "<i4"))
            advance(len(batch))
    for own, path, kind in zip(formats, paths, types, strict=True):
        own.write_index(Written(path, kind, np.concatenate(lengths), parts, model))


def _batches(parts: Sequence[Path], *columns: str) -> Iterator[pa.RecordBatch]:
    for part in parts:
        with part.open("rb") as file:
            yield from pq.ParquetFile(file).iter_batches(BATCH, columns=list(columns))
