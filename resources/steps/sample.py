"""The sample that frozen models are fitted on: the distinct documents of smallest text hash.

It depends on the refined texts alone, not on the order or the names of files.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from io_managers.digests import key_of
from io_managers.errors import MillError
from io_managers.records import Node, Output, Recipe, Version
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute, Piece
from resources.progress import log
from resources.texts import copied

LEAST_TAUGHT = 20
MOST_CHARACTERS = 50_000  # Of each text. That is over 8,000 tokens.
PIECE_ROWS = 1024  # What a kill can lose of a teacher's work.
FIRSTS = """
    SELECT min(doc_id) AS doc_id FROM refined WHERE outcome <> 'removed'
    GROUP BY text_hash ORDER BY text_hash
"""


def choose(compute: Compute, versions: Sequence[Version], size: int) -> pl.DataFrame:
    """The `doc_id` of each document of the sample, and its `place` in it."""
    shards = compute.store.shards(versions, "refined")
    with open_tables(compute, {"refined": shards}) as db:
        chosen: pl.DataFrame = db.sql(FIRSTS).limit(size).pl() if shards else pl.DataFrame()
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


class Teacher(NamedTuple):
    """A slow model that a fast one learns to imitate. `label` gives documents' rows of `table`.

    `settings` is the table that configures it, and `kind` is the one that uses it directly.
    """

    name: str
    recipe: Recipe
    table: Table
    label: Callable[[pl.DataFrame], pl.DataFrame]
    settings: str
    kind: str

    def teach(
        self, compute: Compute, node: Node, inputs: Sequence[Version], size: int
    ) -> pl.DataFrame:
        """The sample in its order: `place`, `text` and the columns of the teacher's table."""
        store, chosen = compute.store, choose(compute, inputs, size)
        if len(chosen) < LEAST_TAUGHT:
            raise MillError(
                f"The {node} needs {LEAST_TAUGHT} distinct documents, and there are "
                f'{len(chosen)}. Set {self.settings}.kind = "{self.kind}".'
            )
        found = gather(store, inputs, "refined", "text", chosen)
        cut = (own.with_columns(copied(own["text"].str.head(MOST_CHARACTERS))) for own in found)
        documents = pl.concat(cut).sort("place")
        pieces = [
            Piece(key_of(node, self.recipe, part.rows()), len(part), partial(self._do, store, part))
            for part in documents.iter_slices(PIECE_ROWS)
        ]
        labelled = compute.run(str(node), pieces, "docs", needs="gpu")
        return pl.concat(map(store.read, labelled.shards)).hstack(documents["place", "text"])

    def report(self, node: Node, measure: str, value: float, least: float, held_out: int) -> None:
        finding = (
            f"{node}: {measure} {value:.3f} with {self.name} on {held_out:,} held-out documents."
        )
        if value >= least:
            log.info("%s", finding)
        else:
            advice = f'Raise {self.settings}.sample and refit, or set its kind to "{self.kind}".'
            log.warning("%s That is low. %s", finding, advice)

    def _do(self, store: Store, documents: pl.DataFrame) -> Output:
        return Output(tables=store.write_all({self.table: self.label(documents)}))
