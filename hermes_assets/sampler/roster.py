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
    strata = pl.DataFrame(schema=dict.fromkeys(LABELS, pl.String))

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal strata
        for first, rows in aligned(store, inputs, wanted):
            if not is_labelled:
                rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in LABELS)
            found = rows[LABELS].unique().sort(LABELS)
            strata = pl.concat([strata, found]).unique(maintain_order=True)
            numbered = strata.with_row_index("stratum")
            rows = rows.join(numbered, LABELS, nulls_equal=True, maintain_order="left").drop(LABELS)
            own = {name: values[first : first + len(rows)] for name, values in more.items()}
            places = ends.searchsorted(np.arange(first, first + len(rows)), "right")
            yield from (
                rows.with_columns(origin=places.astype(np.int32), **own).to_arrow().to_batches()
            )

    try:
        with open_candidates(compute, inputs, set_aside) as db:
            db.register("described", _reader(batches()))
            db.execute(sql_beside(__file__, "roster"), {"file": str(file)})
            scan_files(db, [str(file)]).create_view("roster")
            db.execute(sql_beside(__file__, "ids"))
            db.register("strata", strata.with_row_index("stratum"))
            names = [drop_name(store, drop) for drop in drops]
            db.register("origins", pl.DataFrame({"drop_name": names}).with_row_index("origin"))
            yield db
    finally:
        file.unlink(missing_ok=True)


def drop_name(store: Store, version: Version) -> str:
    return store.ancestors([version], "raw_documents")[0].about["name"]


def _reader(batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    first = next(batches)
    return pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
