"""A mixture as shuffled Parquet files, which are read in the order of their names."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import pyarrow.parquet as pq

from io_managers.records import Version
from resources.compute.duck import Connection, Relation, open_tables, sql_beside
from resources.compute.pieces import Compute
from resources.progress import advance

GROUP_ROWS = 2048
FILE_BYTES = 256 << 20


def shuffled(db: Connection, seed: int) -> Relation:
    return db.sql(sql_beside(__file__, "shuffled"), params={"seed": seed})


def write_parquet(compute: Compute, manifest: Sequence[Version], seed: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    tables = {t: compute.store.shards(manifest, t) for t in ("manifest", "documents", "refined")}
    with open_tables(compute, tables) as db:
        batches = shuffled(db, seed).to_arrow_reader(GROUP_ROWS)
        for number, first in enumerate(batches):
            with (
                (folder / f"part-{number:05}.parquet").open("wb") as file,
                pq.ParquetWriter(file, batches.schema, compression="zstd") as writer,
            ):
                for batch in chain([first], batches):
                    writer.write_batch(batch)
                    advance(len(batch))
                    if file.tell() >= FILE_BYTES:
                        break
