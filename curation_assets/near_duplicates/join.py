"""Joins the signatures of a whole corpus, and gives each near-duplicate the twin that is kept.

Documents with the same key in a band form a bucket. Those in any bucket are suspects, and only they
go on to the contest. All spills to disk, but for one byte a document.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from tempfile import TemporaryFile
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from curation_assets.near_duplicates.contest import Contest
from curation_assets.near_duplicates.minhash import BANDS, SKETCH_BYTES
from curation_assets.words import Hashes
from io_managers.records import Shard
from resources.compute.duck import Connection, passes_for, scan, sql_beside
from resources.compute.pieces import Compute
from resources.progress import advance, track

KEYS = [f"band_{number}" for number in range(BANDS)]
BATCH = 8192
TABLES = """
    CREATE TABLE members (row BIGINT, bucket BIGINT);
    CREATE TABLE suspects (row BIGINT, slot BIGINT, doc_id TEXT);
    CREATE TABLE fallen (slot BIGINT, twin BIGINT, similarity DOUBLE);
"""
ENTRANTS = "SELECT slot, bucket FROM ranked WHERE place >= $start AND place < $end ORDER BY place"
TWINS = """
    CREATE TABLE twins AS SELECT own.doc_id, kept.doc_id AS twin, similarity
    FROM fallen JOIN suspects own USING (slot) JOIN suspects kept ON kept.slot = fallen.twin;
    DROP TABLE ranked;
"""


def find_twins(db: Connection, compute: Compute, shards: Sequence[Shard], least: float) -> None:
    """Makes the table `twins`. It reads `codes` for the scores, and passes over `copies`."""
    db.execute(TABLES)
    is_suspect, buckets = _find_buckets(db, compute, shards)
    folder = compute.store.scratch().parent
    with TemporaryFile(dir=folder) as sketches, TemporaryFile(dir=folder) as kept:
        _gather(db, compute, shards, is_suspect, sketches)
        db.execute(sql_beside(__file__, "ranked"))
        ((places,),) = db.sql("SELECT coalesce(max(place) + 1, 0) FROM ranked").fetchall()
        table = np.asarray(np.memmap(kept, np.uint32, "w+", shape=(buckets + 1, 2)))
        contest = Contest(sketches.fileno(), table, least)
        with track("comparing near-duplicates", places, "docs"):
            for start in range(0, places, BATCH):
                rows = db.sql(ENTRANTS, params={"start": start, "end": start + BATCH}).pl()
                if fallen := list(contest.enter(*rows.to_numpy().T)):
                    _insert(db, "fallen", *map(np.concatenate, zip(*fallen, strict=True)))
                advance(min(BATCH, places - start))
    db.execute(TWINS)


def _find_buckets(
    db: Connection, compute: Compute, shards: Sequence[Shard]
) -> tuple[NDArray[np.bool_], int]:
    """Fills `members`. Says which rows are suspects, and how many buckets there are.

    The row's number takes the place of the key's low bits, since a plain sort is far faster than
    an argsort or a GROUP BY. A bucket that this makes by chance only costs a comparison.
    """
    is_suspect, buckets = np.zeros(rows := sum(shard.rows for shard in shards), bool), 0
    passes, low = passes_for(compute, 2 * rows), np.uint64((1 << rows.bit_length()) - 1)

    def numbered(key: str, part: int) -> Iterator[Hashes]:
        start = 0
        for batch in scan(db, compute.store, shards).select(key).to_arrow_reader(1 << 20):
            keys = batch[0].to_numpy()
            own = np.flatnonzero(keys % np.uint64(passes) == part)
            yield keys[own] & ~low | (own + start).view(np.uint64)
            start += len(keys)

    with track("joining signatures", BANDS * passes, "passes"):
        for key, part in product(KEYS, range(passes if rows else 0)):
            (ordered := np.concatenate([np.empty(0, np.uint64), *numbered(key, part)])).sort()
            follows = np.append(False, ordered[1:] ^ ordered[:-1] <= low)[: len(ordered)]
            is_member = follows | np.roll(follows, -1)
            members, opens = (ordered[is_member] & low).view(np.int64), ~follows[is_member]
            _insert(db, "members", members, buckets + opens.cumsum())
            is_suspect[members], buckets = True, buckets + int(opens.sum())
            advance(1)
    return is_suspect, buckets


def _gather(
    db: Connection,
    compute: Compute,
    shards: Sequence[Shard],
    is_suspect: NDArray[np.bool_],
    sketches: IO[bytes],
) -> None:
    """Fills `suspects`, and gives each a slot in the file of sketches."""
    sketches.write(bytes(SKETCH_BYTES))
    start = 0
    with track("gathering near-duplicates", len(is_suspect), "docs"):
        for shard in shards:
            if len(own := np.flatnonzero(is_suspect[start : start + shard.rows])):
                rows = compute.store.read(shard, ["doc_id", "sketch"])[own]
                slots = sketches.tell() // SKETCH_BYTES + np.arange(len(own))
                _insert(db, "suspects", start + own, slots, rows["doc_id"])
                sketches.write(b"".join(rows["sketch"]))
            start += shard.rows
            advance(shard.rows)
    sketches.flush()


def _insert(db: Connection, table: str, *columns: NDArray[np.generic] | pl.Series) -> None:
    rows = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
    db.from_arrow(rows.to_arrow()).insert_into(table)
