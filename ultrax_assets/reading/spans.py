"""Reads a large file in spans, which workers take side by side and a further run does not redo.

The rows are those of reading it in one go. So the spans' rows are counted first, to number them,
and afterwards a document gets another id if it has copies in earlier spans.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate

import polars as pl

from io_managers.digests import key_of
from io_managers.errors import MillError
from io_managers.records import Output, Shard, combine
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.compute.duck import open_tables, write_query
from resources.compute.pieces import Compute, Piece
from resources.drops.listing import SourceFile
from resources.drops.readers import Span, count_rows, has_spans
from ultrax_assets.reading.documents import (
    AS_STORED,
    CONTENTS,
    Group,
    ReadSettings,
    doc_id,
    read_files,
)

SPAN_BYTES = 64 << 20
LATE_COPIES = Table(
    "late_copies",
    *CONTENTS.columns,
    Column("occurrence", pl.Int64, "Among the rows with that content in the whole file"),
)
FIND_LATE_COPIES = f"""
    SELECT *, row_number() OVER (PARTITION BY content ORDER BY source_row) AS occurrence
    FROM {CONTENTS.name} QUALIFY span > min(span) OVER (PARTITION BY content) ORDER BY source_row
"""

Outputs = dict[str, dict[Span, Output]]
"""By the key of the whole file's piece."""


def read_large_files(
    compute: Compute, label: str, settings: ReadSettings, drop: str, files: Mapping[str, SourceFile]
) -> None:
    """Leaves a receipt under each large file's key, as if it had been read in one go.

    A file of which a span fails gets none. Only reading all of it tells whether it is at fault.
    """
    store = compute.store
    spans = {
        key: [
            Span(start, min(start + SPAN_BYTES, file.size))
            for start in range(0, file.size, SPAN_BYTES)
        ]
        for key, file in files.items()
        if file.size > 2 * SPAN_BYTES and has_spans(file.name) and not store.recall(key)
    }

    def count(key: str, span: Span) -> Callable[[], Output]:
        return partial(_tried, files[key], partial(_count, files[key], span))

    def read(key: str, span: Span) -> Callable[[], Output]:
        group = Group([files[key]], span=span)
        return partial(_tried, files[key], partial(read_files, store, settings, drop, group))

    def mend(key: str, span: Span) -> Callable[[], Output]:
        return partial(_with_right_ids, store, apart[key][span], span, late[key])

    counted = _for_each(compute, label, "counting", spans, count)
    spans = {key: _numbered(own) for key, own in counted.items()}
    apart = _for_each(compute, label, "reading", spans, read)
    late = {key: _late_copies(compute, combine(own.values())) for key, own in apart.items()}
    mended = _for_each(compute, label, "joining", {key: spans[key] for key in apart}, mend)
    for key, own in mended.items():
        store.remember(key, combine(own.values()))


def _for_each(
    compute: Compute,
    label: str,
    stage: str,
    spans: Mapping[str, Sequence[Span]],
    work: Callable[[str, Span], Callable[[], Output]],
) -> Outputs:
    """The outputs of those files in which no span fails."""
    pieces = {
        (key, span): Piece(key_of(key, stage, span), span.stop - span.start, work(key, span))
        for key, own in spans.items()
        for span in own
    }
    compute.run(f"{label} {stage}", list(pieces.values()), "bytes")
    outputs: Outputs = {key: {} for key in spans}
    for (key, span), piece in pieces.items():
        outputs[key][span] = compute.store.recall(piece.key) or Output()
    return {key: own for key, own in outputs.items() if all(o.counts for o in own.values())}


def _tried(file: SourceFile, work: Callable[[], Output]) -> Output:
    """A fault in the span's content gives no counts. One that may pass is not remembered."""
    try:
        output = work()
    except MillError as error:
        reason, output = str(error).removeprefix(f"{file.name}: "), Output()
        if reason.startswith("cannot be read"):
            raise MillError(f"{file.name}: {reason}") from None
    if not file.is_unchanged():
        raise MillError(f"{file.name}: it changed while it was being read")
    return output


def _count(file: SourceFile, span: Span) -> Output:
    return Output(counts={"rows": count_rows(file.path, span)})


def _numbered(counted: Mapping[Span, Output]) -> list[Span]:
    """A span in which no row begins is left out."""
    counts = [output.counts["rows"] for output in counted.values()]
    numbered = zip(counted, counts, accumulate(counts, initial=0), strict=False)
    return [
        span._replace(rows_before=before)
        for span, rows, before in numbered
        if rows or not span.start
    ]


def _late_copies(compute: Compute, read: Output) -> Shard:
    if not read.rows(CONTENTS.name):
        return compute.store.write(LATE_COPIES, [])
    with open_tables(compute, {CONTENTS.name: read.tables[CONTENTS.name]}) as db:
        return write_query(db, compute.store, LATE_COPIES, FIND_LATE_COPIES)


def _with_right_ids(store: Store, read: Output, span: Span, late: Shard) -> Output:
    copies = pl.scan_parquet(store.root / late.path, glob=False, hive_partitioning=False)
    own = copies.filter(span=span.start).select("source_row", "content", "occurrence").collect()
    ids = {row: doc_id(content, occurrence) for row, content, occurrence in own.iter_rows()}

    def mended(shard: Shard) -> Shard:
        if not ids or ids.keys().isdisjoint(store.read(shard, ["source_row"])["source_row"]):
            return shard
        right = pl.col("source_row").replace_strict(
            ids, default=pl.col("doc_id"), return_dtype=pl.String
        )
        return store.write(AS_STORED, store.read(shard).with_columns(doc_id=right))

    tables = {name: shards for name, shards in read.tables.items() if name != CONTENTS.name}
    tables[AS_STORED.name] = list(map(mended, tables[AS_STORED.name]))
    return Output(tables=tables, counts=read.counts)
