"""The formats that hold token ids. In each, one file has every document's ids, one after another,
and others say where the documents end. All numbers are little-endian."""

import csv
import gzip
import io
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from resources.models.hub import Model
from resources.models.token_counts import load_tokenizer, tokenize
from resources.models.token_ends import Ends

MAGIC, HEADER = b"MMIDIDX\0\0", struct.Struct("<QBQQ")
TYPE_CODES = {"<u2": 8, "<i4": 4}

Lengths = NDArray[np.int32]
Offsets = NDArray[np.int64]


class Written(NamedTuple):
    """A file of ids, and the parts that it was made from: their ids, and their Parquet files."""

    file: Path
    dtype: str
    ids: Sequence[Path]
    parquet: Sequence[Path]
    tokenizer: Model

    def spans(self) -> Iterator[tuple[Offsets, Offsets]]:
        """For each part, the tokens at which its documents start, and at which they end."""
        done = 0
        for part in self.ids:
            lengths = _read(part, "lengths")
            ends = done + np.cumsum(lengths, dtype="<i8")
            yield ends - lengths, ends
            done = ends[-1]


def _index_for_megatron(written: Written) -> None:
    """tokens.idx: "MMIDIDX\\0\\0", u64 version 1, u8 token type, u64 sequences, u64 documents + 1,
    then i32 lengths, i64 byte offsets, and i64 numbers of each document's first sequence."""
    counts, dtype = [len(ends) for _, ends in written.spans()], written.dtype
    with written.file.with_suffix(".idx").open("wb") as index:
        index.write(MAGIC + HEADER.pack(1, TYPE_CODES[dtype], sum(counts), sum(counts) + 1))
        index.writelines((ends - starts).astype("<i4").data for starts, ends in written.spans())
        index.writelines((starts * np.dtype(dtype).itemsize).data for starts, _ in written.spans())
        edges = pairwise(accumulate([*counts, 1], initial=0))
        index.writelines(np.arange(first, last, dtype="<i8").data for first, last in edges)


def _lengths_for_megatron(file: Path) -> Lengths:
    with file.with_suffix(".idx").open("rb") as index:
        _, _, sequences, _ = HEADER.unpack_from(index.read(len(MAGIC) + HEADER.size), len(MAGIC))
        return np.fromfile(index, "<i4", sequences)


def _index_for_olmo(written: Written) -> None:
    """tokens.csv.gz: each document's start, end, doc_id, drop and row. Despite its name, OLMo's
    tokens.npy has no NumPy header."""
    with (
        gzip.GzipFile(written.file.with_suffix(".csv.gz"), "wb", 1, mtime=0) as packed,
        io.TextIOWrapper(packed, "utf-8", newline="") as text,
    ):
        rows = count()
        for (starts, ends), part in zip(written.spans(), written.parquet, strict=True):
            names = pl.read_parquet(part, columns=["doc_id", "drop_name"], glob=False)
            own = zip(starts.tolist(), ends.tolist(), *names, rows, strict=False)
            csv.writer(text, lineterminator="\n").writerows(own)


def _lengths_for_olmo(file: Path) -> Lengths:
    with gzip.open(file.with_suffix(".csv.gz"), "rt", encoding="utf-8", newline="") as text:
        return np.fromiter((int(end) - int(start) for start, end, *_ in csv.reader(text)), np.int32)


def _index_for_nanotron(written: Written) -> None:
    """tokens.ds.index: the u64 end of each document, in tokens. tokens.ds.metadata: a line with the
    tokenizer's name and an id's bytes, and one with the number of tokens."""
    with Path(f"{written.file}.index").open("wb") as index:
        index.writelines(ends.data for _, ends in written.spans())
    width = np.dtype(written.dtype).itemsize
    about = f"{written.tokenizer.name}|{width}\n{written.file.stat().st_size // width}\n"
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


def write_ids(batches: Iterable[Sequence[str]], model: Model, ends: Ends, path: Path) -> None:
    """One part's tokens, as safetensors: all `ids`, and the `lengths` of its documents."""
    ids, lengths = [], []
    for texts in batches:
        own, counts = tokenize(model, texts)
        own, counts = np.insert(own, np.cumsum(counts), ends.closing(model).id), counts + 1
        if ends.begin:
            own, counts = np.insert(own, np.cumsum(counts) - counts, ends.begin.id), counts + 1
        ids.append(own.astype(np.min_scalar_type(own.max())))
        lengths.append(counts)
    path.write_bytes(save({"ids": np.concatenate(ids), "lengths": np.concatenate(lengths)}))


def join_token_files(
    name: str, ids: Sequence[Path], parquet: Sequence[Path], model: Model, folder: Path
) -> None:
    """Writes one format's files from those of the parts, in their order."""
    size, own = max(load_tokenizer(model).get_vocab().values()) + 1, TOKEN_FORMATS[name]
    dtype = next(kind for most, kind in own.types.items() if size <= most)
    with (folder / own.file).open("wb") as file:
        file.writelines(_read(part, "ids").astype(dtype, copy=False).data for part in ids)
    own.write_index(Written(folder / own.file, dtype, ids, parquet, model))


def _read(part: Path, name: str) -> NDArray[np.integer]:
    with safe_open(part, "numpy") as file:
        array: NDArray[np.integer] = file.get_tensor(name)
    return array
