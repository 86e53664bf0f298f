"""The sample that frozen models are fitted on: the distinct documents of smallest text hash.

It depends on the refined texts alone, not on the order or the names of files.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from io_managers.errors import MillError
from io_managers.records import Version
from io_managers.store import Store
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute

FIRSTS = """
    SELECT min(doc_id) AS doc_id FROM refined WHERE outcome <> 'removed'
    GROUP BY text_hash ORDER BY text_hash
"""


def choose(compute: Compute, versions: Sequence[Version], size: int) -> pl.DataFrame:
    """The `doc_id` of each document of the sample, and its `place` in it."""
    with open_tables(compute, {"refined": compute.store.shards(versions, "refined")}) as db:
        chosen: pl.DataFrame = db.sql(FIRSTS).limit(size).pl()
    if chosen.is_empty():
        raise MillError("No document is left to fit on: all were rejected or removed.")
    return chosen.with_row_index("place")


def gather(
    store: Store, versions: Sequence[Version], table: str, column: str, chosen: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """The chosen documents' `place` and `column`, one shard at a time."""
    for shard in store.shards(versions, table):
        if len(found := store.read(shard, ["doc_id", column]).join(chosen, on="doc_id")):
            yield found
