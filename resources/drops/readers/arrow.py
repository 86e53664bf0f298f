"""Arrow's file format (Feather) and its stream format (Hugging Face `datasets`)."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from resources.drops.readers.batches import batch_rows, batch_size
from resources.drops.readers.rows import Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source, open_raw
from resources.drops.readers.streams import damaged

FILE_MAGIC = b"ARROW1"
END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    return batch_rows(_slices(path), settings)


def _open(path: Source) -> pa.NativeFile:
    if isinstance(path, Path):
        return pa.memory_map(os.fsencode(path))
    return pa.PythonFile(io.BufferedReader(open_raw(path)), "r")


def _slices(path: Source) -> Iterator[pa.RecordBatch]:
    with _open(path) as source:
        for batch in _batches(source):
            _validate(batch)
            size = batch_size(len(batch), batch.nbytes)
            yield from (batch.slice(start, size) for start in range(0, len(batch), size))


def _batches(source: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    if source.read_at(len(FILE_MAGIC), 0) == FILE_MAGIC:
        file = pa.ipc.open_file(source)
        yield from map(file.get_batch, range(file.num_record_batches))
        return
    source.seek(0)
    while True:  # streams joined by `cat` follow one another
        yield from pa.ipc.open_stream(source)
        if source.read_at(len(END_OF_STREAM), source.tell() - len(END_OF_STREAM)) != END_OF_STREAM:
            raise damaged("the Arrow stream lacks its end marker")
        if source.tell() == source.size():
            return


def _validate(batch: pa.RecordBatch) -> None:
    """Arrow trusts a file's offsets, and crashes on wrong ones. Bad UTF-8 costs only its row."""
    for column in batch.columns:
        try:
            column.validate(full=True)
        except pa.ArrowInvalid as error:
            if "UTF8" not in str(error):
                raise
