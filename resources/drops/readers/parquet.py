"""Parquet, read page by page, so that one huge row group costs no more memory than small ones."""

import io
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from resources.drops.readers.batches import batch_rows, batch_size
from resources.drops.readers.rows import Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source, open_raw
from resources.drops.readers.streams import CHUNK_BYTES


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    return batch_rows(_batches(path), settings)


def _batches(path: Source) -> Iterator[pa.RecordBatch]:
    with io.BufferedReader(open_raw(path)) as stream:
        file = pq.ParquetFile(
            stream, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        for index in range(file.num_row_groups):
            group = file.metadata.row_group(index)
            size = batch_size(group.num_rows, group.total_byte_size)
            yield from file.iter_batches(size, row_groups=[index], use_threads=False)
