"""A mixture as shuffled Parquet files, which are read in the order of their names."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from io_managers.records import Version
from resources.compute.duck import Connection, Relation, open_tables, sql_beside
from resources.compute.pieces import Compute
from resources.privacy.masks import Masks
from resources.progress import advance

GROUP_ROWS = 2048
FILE_BYTES = 256 << 20
COPIED = ("source_id",)
"""The fields that come straight from a drop, and so are not masked yet."""


def shuffled(db: Connection, seed: int) -> Relation:
    return db.sql(sql_beside(__file__, "shuffled"), params={"seed": seed})


def write_parquet(compute: Compute, manifest: Sequence[Version], seed: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    tables = {t: compute.store.shards(manifest, t) for t in ("manifest", "documents", "refined")}
    masks = Masks.of(compute.store.lineage(manifest))
    with open_tables(compute, tables) as db:
        batches = shuffled(db, seed).to_arrow_reader(GROUP_ROWS)
        for number, first in enumerate(batches):
            with (
                (folder / f"part-{number:05}.parquet").open("wb") as file,
                pq.ParquetWriter(file, batches.schema, compression="zstd") as writer,
            ):
                for batch in chain([first], batches):
                    writer.write_batch(_masked(batch, masks))
                    advance(len(batch))
                    if file.tell() >= FILE_BYTES:
                        break


def _masked(batch: pa.RecordBatch, masks: Masks) -> pa.RecordBatch:
    for name in COPIED:
        field, values = batch.field(name), masks.column(pl.Series(batch[name]))
        batch = batch.set_column(
            batch.schema.names.index(name), field, values.to_arrow().cast(field.type)
        )
    return batch
