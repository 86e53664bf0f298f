"""prefix_buckets: the corpus's duplicates, and the size of every bucket at L1, L12 and L123."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.sql import query
from io_managers.errors import MillError
from io_managers.records import Node, Output, Version
from resources.compute.duck import Connection, create_view, open_tables, passes_for, write_query
from resources.compute.pieces import Compute
from resources.steps.shards import Step

HASHES = "SELECT hash(text_hash) AS hash FROM codes WHERE hash % ?::UBIGINT = ?"


def step() -> Step:
    return Step({"code": 2}, _build)


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store = compute.store
    if not any(version.rows("codes") for version in inputs):
        raise MillError("No document is left: all were rejected or removed.")
    (codebook,) = {version.notes["codebook"] for version in inputs}
    tables = {}
    with open_tables(compute, {"codes": store.shards(inputs, "codes")}) as db:
        passes = passes_for(compute, sum(version.rows("codes") for version in inputs))
        repeated = np.concatenate([_repeated(db, passes, number) for number in range(passes)])
        db.register("repeated", pl.DataFrame({"hash": repeated}))
        db.execute(f"CREATE TABLE copies AS {query('duplicates')}")
        for table, rows in {
            "duplicates": "FROM copies ORDER BY doc_id",
            "buckets": query("buckets"),
            "level_statistics": query("level_statistics"),
        }.items():
            tables[table] = [write_query(db, store, table, rows)]
            create_view(db, table, store, table, tables[table])
        documents, tokens = db.sql(
            "SELECT sum(documents), sum(tokens) FROM buckets WHERE level = 'L1'"
        ).fetchall()[0]
        copied = db.sql("SELECT coalesce(sum(tokens), 0) FROM copies").fetchall()[0][0]
    counts = {
        "documents": documents,
        "tokens": tokens,
        "duplicates": tables["duplicates"][0].rows,
        "duplicate_tokens": copied,
    }
    drops = [version.node.partition for version in inputs]
    notes = {"codebook": codebook, "drops": drops}
    return Output(tables=tables, counts=counts, notes=notes)


def _repeated(db: Connection, passes: int, number: int) -> NDArray[np.uint64]:
    """Sorting the hashes is several times as fast as grouping them."""
    hashes = np.sort(db.sql(HASHES, params=[passes, number]).pl()["hash"].to_numpy())
    repeated: NDArray[np.uint64] = hashes[1:][hashes[1:] == hashes[:-1]]
    return repeated
