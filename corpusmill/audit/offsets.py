"""Finds the document at a token offset. Each document takes its `tokens`, with its special ones."""

from pathlib import Path
from typing import Any

import polars as pl

from hermes_assets.export.scatter import ORDER, uses
from hermes_assets.export.token_files import TOKEN_FORMATS
from io_managers.errors import MillError, SettingsError
from io_managers.records import Version
from resources.compute.duck import open_tables
from resources.models.hub import Model
from resources.models.token_counts import load_tokenizer
from resources.steps.context import Context

AROUND = 60


def locate(context: Context, export: Path, manifest: Version | None, offset: int) -> dict[str, Any]:
    """`row` counts from 0 through the whole export, and is also Megatron's sequence number."""
    rows = tokens = 0
    others = (export / name for name in (*TOKEN_FORMATS, "jsonl") if (export / name).exists())
    for part in sorted(export.glob("parquet/part-*.parquet")) or [next(others, export)]:
        own = _read(part) if part.is_file() else _replay(context, export, manifest)
        ends = own["tokens"].cum_sum() + tokens
        if (row := int((ends <= offset).sum())) < len(own):
            return {
                "offset": offset,
                "export": str(export),
                "file": part.relative_to(export).as_posix(),
                "row": rows + row,
                "doc_id": own["doc_id"][row],
                "position": offset - ends[row] + own["tokens"][row],
                "tokens": own["tokens"][row],
            }
        rows, tokens = rows + len(own), ends[-1]
    raise SettingsError(f"{export} has {tokens:,} tokens, so the last offset is {tokens - 1:,}.")


def _read(part: Path) -> pl.DataFrame:
    with part.open("rb") as file:
        try:
            return pl.read_parquet(file, columns=["doc_id", "tokens"])
        except pl.exceptions.PolarsError as error:
            raise MillError(f"{part} is damaged.") from error


def _replay(context: Context, export: Path, manifest: Version | None) -> pl.DataFrame:
    if manifest is None:
        raise MillError(
            f"{export} has no Parquet files to name its documents, and `corpusmill gc` has "
            "removed its manifest."
        )
    with open_tables(context.compute, {"manifest": manifest.tables["manifest"]}) as db:
        order = uses(db, manifest, "train").order(", ".join(ORDER))
        return pl.DataFrame(order.select("doc_id", "tokens").pl())


def surroundings(refined: Version, text: str, position: int) -> dict[str, str | None]:
    """The token's characters and those around it. A special token has none."""
    model = Model(refined.about["tokenizer_name"], refined.recipe["tokenizer"])
    spans = load_tokenizer(model).encode(text, add_special_tokens=False).offsets
    begin = [(0, 0)] * ("begin_token" in refined.recipe)
    start, end = [*begin, *spans, (len(text), len(text))][position]
    return {
        "before": text[max(0, start - AROUND) : start],
        "text": text[start:end] if 0 <= position - len(begin) < len(spans) else None,
        "after": text[end : end + AROUND],
    }
