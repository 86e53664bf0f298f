"""Parquet, read page by page, so that one huge row group costs no more memory than small ones."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
            return sum(
                file.metadata.row_group(index).num_rows for index in _groups(path, file, span)
            )
    except pa.ArrowException as error:
        raise damaged(error) from error


@contextmanager
def _opened(path: Source) -> Iterator[pq.ParquetFile]:
    with io.BufferedReader(open_raw(path)) as stream:
        yield pq.ParquetFile(
            stream, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True
        )


def _groups(path: Source, file: pq.ParquetFile, span: Span | None) -> Iterator[int]:
    """A row group begins at its first page, but within the file and never before an earlier one."""
    if span is None:
        yield from range(file.num_row_groups)
        return
    start, last = 0, (path.stat().st_size if isinstance(path, Path) else path.size) - 1
    for index in range(file.num_row_groups):
        start = min(max(start, file.metadata.row_group(index).column(0).data_page_offset), last)
        if start >= span.stop:
            return
        if start >= span.start:
            yield index


def _batches(path: Source, span: Span | None) -> Iterator[pa.RecordBatch]:
    with _opened(path) as file:
        for index in _groups(path, file, span):
            group = file.metadata.row_group(index)
            size = batch_size(group.num_rows, group.total_byte_size)
            yield from file.iter_batches(size, row_groups=[index], use_threads=False)
