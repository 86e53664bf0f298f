"""signatures: what the search for near-duplicates needs of each document."""

from functools import partial

import numpy as np
import polars as pl

from curation_assets.near_duplicates import minhash
from curation_assets.near_duplicates.join import KEYS
from curation_assets.words import split
from io_managers.records import EDITION, Output
from io_managers.tables import DOC_ID, Column, Table
from resources.steps.asset import Asset, Step
from resources.steps.context import Context
from resources.steps.set_aside import SET_ASIDE
from resources.steps.shards import Counts, ShardWork, shard_step

SIGNATURES = Table(
    "signatures",
    DOC_ID,
    Column("sketch", pl.Binary, "4 bits for each of 512 bins of its word 5-grams"),
    *(Column(key, pl.UInt64, "Documents that share it are compared") for key in KEYS),
)


def _step(context: Context, partition: str) -> Step:
    if not (threshold := context[SET_ASIDE].near_duplicates):
        return Step({EDITION: 1}, lambda *_: Output())
    rows = minhash.rows_for(threshold)
    work = ShardWork(SIGNATURES, {"refined": ["doc_id", "text"]}, partial(sign_shard, rows))
    return shard_step({EDITION: 1, "band_rows": rows}, work)


def sign_shard(rows: int, refined: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    parts = [minhash.sign(words, rows) for words in split(refined["text"])]
    has_words, sketches, keys = map(np.concatenate, zip(*parts, strict=True))
    columns = refined.filter(has_words).select(
        "doc_id", sketch=pl.Series(list(map(bytes, sketches)), dtype=pl.Binary)
    )
    return columns.with_columns(**dict(zip(KEYS, keys.T, strict=True))), {}


ASSET = Asset(
    "signatures",
    "curation",
    "drop",
    "One row per refined document that has a word: its MinHash signature, for near-duplicates.",
    _step,
    (SIGNATURES,),
    deps=("refined_corpus",),
    settings=(SET_ASIDE,),
    views={},
)
