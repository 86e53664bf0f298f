"""The roster: one narrow scratch file with all that a draw needs to know of each document.

The view `roster` has a row for each distinct document. Its `id` is the doc_id as a number. Its
`stratum` (kind and language) and `origin` (drop) are spelled out in `strata` and `origins`. The
part numbered N may have the columns `where_N`, `topic_N` and `closeness_N`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from hermes_assets.sampler.candidates import SetAside, open_candidates
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import CODE
from resources.compute.duck import Connection, scan_files, sql_beside
from resources.compute.pieces import Compute
from resources.steps.aligned import aligned

LABELS = ["kind", "language"]

Strata = dict[tuple[str | None, ...], int]
Columns = Mapping[str, NDArray[Any]]
"""Further columns, with a value for each row of `codes`."""


@contextmanager
def open_roster(
    compute: Compute, inputs: Sequence[Version], set_aside: SetAside, more: Columns
) -> Iterator[Connection]:
    store, file = compute.store, compute.store.scratch()
    drops = store.ancestors(inputs, "codes")
    ends = np.cumsum([drop.rows("codes") for drop in drops])
    is_labelled = bool(store.shards(inputs, "attributes"))  # Release 0.1.0 had no labels.
    wanted = {"codes": ["doc_id", *CODE, "quality", "tokens"], "attributes": LABELS * is_labelled}
    strata: Strata = {}

    def batches() -> Iterator[pa.RecordBatch]:
        for first, rows in aligned(store, inputs, wanted):
            labels = rows[LABELS] if is_labelled else pl.DataFrame(schema=LABELS).clear(len(rows))
            sizes = np.diff(ends.clip(first, first + len(rows)), prepend=first)
            yield pa.record_batch(
                {
                    "id": _as_numbers(rows["doc_id"]),
                    **{name: rows[name].rechunk().to_arrow() for name in (*CODE, "quality")},
                    "tokens": rows["tokens"].to_numpy().astype(np.int32),
                    "stratum": _numbered(labels, strata),
                    "origin": np.arange(len(drops), dtype=np.int32).repeat(sizes),
                    **{name: values[first : first + len(rows)] for name, values in more.items()},
                }
            )

    try:
        with open_candidates(compute, inputs, set_aside) as db:
            db.register("described", _reader(batches()))
            # DuckDB takes a stream to be tiny, and would hold it all as a join's hash table.
            db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
            db.execute(sql_beside(__file__, "roster"), {"file": str(file)})
            db.execute("RESET disabled_optimizers")
            scan_files(db, [str(file)]).create_view("roster")
            db.execute(sql_beside(__file__, "ids"))
            db.register("strata", _spelled(strata))
            names = [drop_name(store, drop) for drop in drops]
            db.register("origins", pl.DataFrame({"drop_name": names}).with_row_index("origin"))
            yield db
    finally:
        file.unlink(missing_ok=True)


def _as_numbers(doc_ids: pl.Series) -> pa.Array:
    data = pa.py_buffer(bytes.fromhex(doc_ids.str.join().item()))
    numbers = pa.Array.from_buffers(pa.binary(16), len(doc_ids), [None, data])
    return pa.ExtensionArray.from_storage(pa.uuid(), numbers)


def _numbered(labels: pl.DataFrame, strata: Strata) -> NDArray[np.uint32]:
    """Each row's stratum. New ones are added to `strata`."""
    kind, language = (pl.col(name).cast(pl.String).cast(pl.Categorical) for name in LABELS)
    kind, language = (
        (own.to_physical().cast(pl.Int64) + 1).fill_null(0) for own in (kind, language)
    )
    keys = labels.select(kind * 2**32 + language).to_series()
    firsts = keys.arg_unique()
    numbers = [strata.setdefault(pair, len(strata)) for pair in labels[firsts].iter_rows()]
    return keys.replace_strict(keys[firsts], numbers, return_dtype=pl.UInt32).to_numpy()


def _spelled(strata: Strata) -> pl.DataFrame:
    rows = pl.DataFrame(list(strata), dict.fromkeys(LABELS, pl.String), orient="row")
    return rows.with_row_index("stratum")


def drop_name(store: Store, version: Version) -> str:
    return store.ancestors([version], "raw_documents")[0].about["name"]


def _reader(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    first = next(batches)
    return pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
