"""An export's first pass: the drawn documents of each stretch of the corpus, dealt out to parts.

A part is a range of lots, so shuffling each part by itself shuffles the whole. A scattered file is
Arrow IPC, with one record batch for each part, so that a part reads only its own rows.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl
import pyarrow as pa

from io_managers.digests import key_of
from io_managers.records import Output, Shard, Version
from io_managers.store import Store
from resources.compute.duck import Connection, Relation, connect, scan, sql_beside
from resources.compute.pieces import Piece

SCATTERED = "scattered"
PART_TOKENS = 24_000_000  # About 100 MB of text.
ROW_TOKENS = 40  # What a row weighs besides its text.
SHARDS_A_FILE = 8
MOST_PIECES = 256  # Each scans the manifest once.
ORDER = ("lot", "doc_id")


class Split(NamedTuple):
    """The training or the validation documents of a manifest."""

    manifest: Version
    name: str
    rows: int
    parts: int

    @classmethod
    def all_of(cls, db: Connection, manifest: Version) -> list[Self]:
        query = "SELECT split, sum(repeats), sum(repeats * tokens) FROM manifest GROUP BY 1"
        return [
            cls(manifest, name, rows, math.ceil((tokens + ROW_TOKENS * rows) / PART_TOKENS))
            for name, rows, tokens in sorted(db.sql(query).fetchall())
        ]


def uses(db: Connection, manifest: Version, split: str) -> Relation:
    """Of the view `manifest`. The validation split's order does not follow the seed."""
    query = sql_beside(__file__, "uses").format(
        chosen=f"split = '{split}'" if "validation_tokens" in manifest.counts else "true",
        more=", part" if "parts" in manifest.recipe else "",
    )
    return db.sql(query, params={"seed": manifest.recipe["seed"] if split == "train" else 0})


def scatter_pieces(store: Store, split: Split, with_metadata: bool) -> list[Piece]:
    tables = (store.shards([split.manifest], table) for table in ("documents", "refined"))
    pairs = list(zip(*tables, strict=True))
    size = SHARDS_A_FILE * math.ceil(len(pairs) / SHARDS_A_FILE / MOST_PIECES)
    recipe = (SCATTERED, split.manifest.fingerprint, split[1:], with_metadata)
    pieces = []
    for own in _in_groups(pairs, size):
        key = key_of(recipe, [shard.checksum for pair in own for shard in pair])
        work = partial(_scatter, store, split, own, with_metadata, key)
        pieces.append(Piece(key, sum(shard.rows for shard, _ in own), work))
    return pieces


def scattered_rows(store: Store, files: Sequence[Shard], part: int) -> pl.DataFrame:
    """A part's rows, in the order of the export."""
    batches = []
    for file in files:
        with pa.OSFile(str(store.root / file.path)) as source:
            batches.append(pl.DataFrame(pa.ipc.open_file(source).get_batch(part)))
    return pl.concat(batches, rechunk=False).sort(ORDER).drop("lot")


Pair = tuple[Shard, Shard]


def _scatter(
    store: Store, split: Split, pairs: Sequence[Pair], with_metadata: bool, key: str
) -> Output:
    with connect(store.scratch(), threads="1") as db:
        own = scan(db, store, [refined for _, refined in pairs]).select("doc_id")
        whole = scan(db, store, split.manifest.tables["manifest"])
        whole.join(own, "doc_id", "semi").create_view("manifest")
        drawn = pl.DataFrame(uses(db, split.manifest, split.name).pl())
    names = ["doc_id", "drop_name", "source_id", *["metadata"] * with_metadata]
    files = []
    for number, group in enumerate(_in_groups(pairs, SHARDS_A_FILE)):
        rows = pl.concat(
            store.read(refined, ["text"])
            .hstack(store.read(documents, names))
            .join(drawn, on="doc_id")
            for documents, refined in group
        )
        if len(rows):
            _write(rows, split.parts, scratch := store.scratch())
            files.append(store.adopt(SCATTERED, scratch, len(rows), f"{key}-{number}.arrow"))
    return Output(tables={SCATTERED: files})


def _write(rows: pl.DataFrame, parts: int, path: Path) -> None:
    rows = rows.sort("lot")
    starts = pl.Series([(part << 64) // parts for part in range(parts)], dtype=pl.UInt64)
    edges = [*rows["lot"].search_sorted(starts, "left"), len(rows)]
    schema, options = rows.clear().to_arrow().schema, pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, schema, options=options) as out:
        for start, end in pairwise(edges):
            columns = rows[start:end].to_arrow().columns
            out.write_batch(pa.record_batch([own.combine_chunks() for own in columns], schema))


def _in_groups(pairs: Sequence[Pair], size: int) -> Iterator[Sequence[Pair]]:
    return (pairs[start : start + size] for start in range(0, len(pairs), size))
