"""A split of a mixture as shuffled Parquet files, which are read in the order of their names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hermes_assets.export.fields import Fields
from io_managers.records import Version
from resources.compute.duck import Connection, Relation, open_tables, sql_beside
from resources.compute.pieces import Compute
from resources.privacy.masks import Masks
from resources.progress import advance

GROUP_ROWS = 2048
FILE_BYTES = 256 << 20
METADATA = "SELECT metadata FROM documents SEMI JOIN manifest USING (doc_id)"


def shuffled(db: Connection, manifest: Version, split: str, *more: str) -> Relation:
    """The validation split's order does not follow the seed."""
    has_splits = "validation_tokens" in manifest.counts
    query = sql_beside(__file__, "shuffled").format(
        chosen=f"split = '{split}'" if has_splits else "true",
        more="".join(f", {column}" for column in more),
    )
    return db.sql(query, params={"seed": manifest.recipe["seed"] if split == "train" else 0})


@contextmanager
def _open(compute: Compute, manifest: Version) -> Iterator[Connection]:
    tables = {t: compute.store.shards([manifest], t) for t in ("manifest", "documents", "refined")}
    with open_tables(compute, tables) as db:
        yield db


def find_fields(compute: Compute, manifest: Version, names: Sequence[str]) -> Fields:
    masks = Masks.of(compute.store.lineage([manifest]))
    with _open(compute, manifest) as db:
        batches = db.sql(METADATA).to_arrow_reader(GROUP_ROWS) if names else ()
        return Fields.of(names, (row for batch in batches for row in batch[0].to_pylist()), masks)


def write_parquet(
    compute: Compute, manifest: Version, split: str, fields: Fields, folder: Path
) -> list[Path]:
    folder.mkdir(parents=True)
    more = ["part"] * ("parts" in manifest.recipe) + ["metadata"] * bool(fields.types)
    with _open(compute, manifest) as db:
        rows = shuffled(db, manifest, split, *more).to_arrow_reader(GROUP_ROWS)
        batches = (_finished(batch, fields) for batch in rows)
        for number, first in enumerate(batches):
            with (
                (folder / f"part-{number:05}.parquet").open("wb") as file,
                pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
            ):
                for batch in chain([first], batches):
                    writer.write_batch(batch)
                    advance(len(batch))
                    if file.tell() >= FILE_BYTES:
                        break
    return sorted(folder.iterdir())


def _finished(batch: pa.RecordBatch, fields: Fields) -> pa.RecordBatch:
    """The source id and the fields come straight from a drop, and so are not masked yet."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    ids = columns["source_id"]
    columns["source_id"] = fields.masks.column(pl.Series(ids)).to_arrow().cast(ids.type)
    if fields.types:
        columns |= fields.columns(columns.pop("metadata").to_pylist(), columns)
    return pa.record_batch(columns)


def write_jsonl(parts: Sequence[Path], folder: Path) -> None:
    """The same rows, in a file for each of the Parquet files."""
    folder.mkdir()
    encode = msgspec.json.Encoder().encode_lines
    for part in parts:
        with part.open("rb") as source, (folder / f"{part.stem}.jsonl").open("wb") as lines:
            for batch in pq.ParquetFile(source).iter_batches(GROUP_ROWS):
                lines.write(encode(batch.to_pylist()))
