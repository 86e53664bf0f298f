"""duplicates: each exact copy and near-duplicate in the corpus, and the document that is kept."""

from functools import partial

import numpy as np
import polars as pl

from curation_assets.near_duplicates.join import find_twins
from curation_assets.words import Hashes
from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, Column, Table
from resources.compute.duck import Connection, open_tables, passes_for, sql_beside, write_query
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from resources.steps.set_aside import SET_ASIDE

DUPLICATES = Table(
    "duplicates",
    DOC_ID,
    Column("duplicate_of", pl.String, "The document that is kept, and stands for it"),
    Column("similarity", pl.Float64, "Jaccard similarity to that one; 1 only for the same text"),
)
HASHES = "SELECT hash(text_hash) AS hash FROM codes WHERE hash % ?::UBIGINT = ?"
NO_TWINS = "CREATE TABLE twins (doc_id TEXT, twin TEXT, similarity DOUBLE)"
# A copy of a near-duplicate goes where its original goes.
ROWS = """
    SELECT doc_id, coalesce(twin, original) AS duplicate_of,
        if(twin IS NULL, 1, least(similarity, 0.999)) AS similarity
    FROM (FROM copies UNION ALL SELECT doc_id, doc_id FROM twins)
    LEFT JOIN (SELECT * RENAME (doc_id AS original) FROM twins) USING (original)
    ORDER BY doc_id
"""
SIZES = "SELECT count(*), coalesce(sum(tokens), 0) FROM codes SEMI JOIN {} USING (doc_id)"


def _step(context: Context, partition: str) -> Step:
    threshold = context[SET_ASIDE].near_duplicates
    return Step({EDITION: 1, "near_duplicates": threshold}, partial(build, threshold))


def build(threshold: float, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, documents = compute.store, sum(version.rows("codes") for version in inputs)
    if not documents:
        raise MillError("No document is left: all were rejected or removed.")
    counts = {}
    with open_tables(compute, {"codes": store.shards(inputs, "codes")}) as db:
        passes = passes_for(compute, documents)
        repeated = np.concatenate([_repeated(db, passes, number) for number in range(passes)])
        db.register("repeated", pl.DataFrame({"hash": repeated}))
        db.execute(sql_beside(__file__, "copies"))
        if threshold:
            find_twins(db, compute, store.shards(inputs, "signatures"), threshold)
        else:
            db.execute(NO_TWINS)
        shard = write_query(db, store, DUPLICATES, ROWS)
        for rule, table in {"copy": "copies", "near_duplicate": "twins"}.items():
            (sizes,) = db.sql(SIZES.format(table)).fetchall()
            counts[f"{rule}_documents"], counts[f"{rule}_tokens"] = sizes
    notes = Notes(codebook=inputs[0].notes.codebook)
    return Output(tables={DUPLICATES.name: [shard]}, counts=counts, notes=notes)


def _repeated(db: Connection, passes: int, number: int) -> Hashes:
    """Sorting the hashes is several times as fast as grouping them."""
    hashes = np.sort(db.sql(HASHES, params=[passes, number]).pl()["hash"].to_numpy())
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])


def _preview(store: Store, version: Version) -> Previews:
    return {"first duplicates": first_rows(store, version.shards)}


ASSET = Asset(
    "duplicates",
    "curation",
    "corpus",
    "One row per exact copy or near-duplicate, with the best-scored document that stands for it.",
    _step,
    (DUPLICATES,),
    deps=("codes", "signatures"),
    beside=("signatures",),
    settings=(SET_ASIDE,),
    preview=_preview,
    whole_drops=True,
)
