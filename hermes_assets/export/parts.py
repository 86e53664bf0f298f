"""An export's second pass: each part is shuffled, and written as Parquet, JSON Lines and tokens."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hermes_assets.export.fields import Fields
from hermes_assets.export.scatter import Split, scattered_rows
from hermes_assets.export.token_files import TOKEN_FORMATS, write_ids
from io_managers.digests import key_of
from io_managers.records import Output, Shard
from io_managers.store import Store
from resources.compute.pieces import Piece
from resources.models.hub import Model
from resources.models.token_ends import Ends
from resources.texts import stretches

PARTS = "export_parts"
GROUP_ROWS, GROUP_BYTES = 2048, 16 << 20
FIRST_COLUMNS = ("text", "doc_id", "drop_name", "source_id")


class Form(NamedTuple):
    """What is written of each part."""

    formats: Sequence[str]
    fields: Fields
    tokenizer: Model
    ends: Ends

    @property
    def token_formats(self) -> list[str]:
        return [name for name in self.formats if name in TOKEN_FORMATS]


def part_pieces(store: Store, split: Split, scattered: Sequence[Shard], form: Form) -> list[Piece]:
    """Each gives a file for the tables `parquet` and, if the formats ask, `jsonl` and `ids`."""
    recipe = key_of(PARTS, [file.path for file in scattered], form.formats, form.fields.names)
    keys = [key_of(recipe, part) for part in range(split.parts)]
    return [
        Piece(
            key,
            (split.rows + part) // split.parts,
            partial(_write_part, store, scattered, part, form, key),
        )
        for part, key in enumerate(keys)
    ]


def _write_part(
    store: Store, scattered: Sequence[Shard], part: int, form: Form, key: str
) -> Output:
    rows = scattered_rows(store, scattered, part)
    if rows.is_empty():
        return Output()
    rows = rows.select(*FIRST_COLUMNS, pl.exclude(FIRST_COLUMNS))
    sizes = rows.select(pl.sum_horizontal(pl.col(pl.String).str.len_bytes())).to_series()
    groups = [rows[own] for own in stretches(sizes.to_list(), GROUP_BYTES, GROUP_ROWS)]
    files = {"parquet": store.scratch()}
    _write_parquet(groups, form.fields, files["parquet"])
    if "jsonl" in form.formats:
        _write_jsonl(files["parquet"], files.setdefault("jsonl", store.scratch()))
    if form.token_formats:
        texts = (group["text"].to_list() for group in groups)
        write_ids(texts, form.tokenizer, form.ends, files.setdefault("ids", store.scratch()))
    return Output(
        tables={
            kind: [store.adopt(PARTS, file, len(rows), f"{key}.{kind}")]
            for kind, file in files.items()
        }
    )


def _write_parquet(groups: Sequence[pl.DataFrame], fields: Fields, path: Path) -> None:
    schema = _finished(groups[0].head(1), fields).schema
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in groups:
            writer.write_table(_finished(group, fields))


def _finished(rows: pl.DataFrame, fields: Fields) -> pa.Table:
    """The source id and the fields come straight from a drop, and so are not masked yet."""
    table = rows.with_columns(fields.masks.column(rows["source_id"])).to_arrow()
    columns = {
        name: column.cast(pa.string()) if rows.schema[name] == pl.String else column
        for name, column in zip(rows.columns, table.columns, strict=True)
    }
    if fields.types:
        columns |= fields.columns(columns.pop("metadata").to_pylist(), columns)
    return pa.table(columns)


def _write_jsonl(parquet: Path, path: Path) -> None:
    encode = msgspec.json.Encoder().encode_lines
    with parquet.open("rb") as source, path.open("wb") as lines:
        file = pq.ParquetFile(source)
        for group in range(file.num_row_groups):
            lines.write(encode(file.read_row_group(group, use_threads=False).to_pylist()))
