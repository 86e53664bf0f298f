"""Parquet, read page by page, so that one huge row group costs no more memory than small ones."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from resources.drops.readers.batches import batch_rows, batch_size
from resources.drops.readers.rows import Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source, Span, open_raw
from resources.drops.readers.streams import CHUNK_BYTES, damaged


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    return batch_rows(_batches(path, None), settings)


def read_span(path: Source, settings: InputSettings, span: Span) -> Iterator[Row | Reject]:
    return batch_rows(_batches(path, span), settings, span.rows_before)


def count_rows(path: Source, span: Span) -> int:
    try:
        with _opened(path) as file:
            return sum(file.metadata.row_group(index).num_rows for index in _groups(file, span))
    except pa.ArrowException as error:
        raise damaged(error) from error


@contextmanager
def _opened(path: Source) -> Iterator[pq.ParquetFile]:
    with io.BufferedReader(open_raw(path)) as stream:
        yield pq.ParquetFile(
            stream, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True
        )


def _groups(file: pq.ParquetFile, span: Span | None) -> Iterator[int]:
    """A row group is taken to begin where the data of those before it ends."""
    start = 0
    for index in range(file.num_row_groups):
        if span is None or span.start <= start < span.stop:
            yield index
        group = file.metadata.row_group(index)
        start += sum(group.column(n).total_compressed_size for n in range(group.num_columns))


def _batches(path: Source, span: Span | None) -> Iterator[pa.RecordBatch]:
    with _opened(path) as file:
        for index in _groups(file, span):
            group = file.metadata.row_group(index)
            size = batch_size(group.num_rows, group.total_byte_size)
            yield from file.iter_batches(size, row_groups=[index], use_threads=False)
