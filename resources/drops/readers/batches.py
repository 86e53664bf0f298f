"""Turn Arrow record batches, from Parquet or Arrow files, into rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from resources.drops.readers.fields import distinct, to_rows
from resources.drops.readers.rows import BAD_BYTES, Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.streams import damaged

BATCH_BYTES = 8 << 20
BATCH_ROWS = 256


def batch_size(rows: int, size: int) -> int:
    """How many rows to convert at once, out of `rows` that take `size` bytes."""
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // max(size, 1)))


def batch_rows(
    batches: Iterable[pa.RecordBatch], settings: InputSettings, rows_before: int = 0
) -> Iterator[Row | Reject]:
    """Yield the rows of small batches. Arrow's errors, while they are read, fail the file."""
    records = (fields for batch in batches for fields in _records(batch))
    try:
        yield from to_rows(enumerate(records, rows_before + 1), settings)
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error


def _records(batch: pa.RecordBatch) -> list[dict[str, Any] | str]:
    """Each row's fields. A batch with a bad value is halved until that row stands alone."""
    try:
        columns = [
            column.cast(_plain(column.type)).to_pylist(maps_as_pydicts="strict")
            for column in batch.columns
        ]
    except (UnicodeDecodeError, KeyError) as error:
        if len(batch) == 1:
            return ["a map repeats a key" if isinstance(error, KeyError) else BAD_BYTES]
        half = len(batch) // 2
        return _records(batch[:half]) + _records(batch[half:])
    names = distinct(batch.schema.names)
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def _plain(kind: pa.DataType) -> pa.DataType:
    """The nearest type that JSON can hold. Arrow spells the times: Python's lack nanoseconds."""
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid():
        return _plain(kind.storage_type)
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        return pa.string()
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _plain(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(pa.string(), _plain(kind.item_type))
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.large_list(_plain(kind.value_type))
    return kind
