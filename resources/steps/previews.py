"""Building blocks of what the Dagster UI shows beside an asset."""

import base64
import io
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import polars as pl
from numpy.typing import ArrayLike

from io_managers.records import Shard
from io_managers.store import Store
from resources.privacy.masks import EVERY_KIND
from resources.steps.asset import Markdown

ROWS = 5
CHARACTERS, MASKED_CHARACTERS = 240, 20_000

Series = Mapping[str, tuple[ArrayLike, ...]]
"""By label: x values, y values, and optionally the half-widths of error bars."""


def first_rows(
    store: Store, shards: Sequence[Shard], columns: Sequence[str] | None = None
) -> pl.DataFrame:
    """The start of the first shard that has rows, with long texts masked and cut short."""
    shard = next((shard for shard in shards if shard.rows), None)
    rows = store.read(shard, columns, ROWS) if shard else pl.DataFrame()
    rows = masked(rows.with_columns(pl.col(pl.String).str.head(MASKED_CHARACTERS)))
    return rows.select(
        pl.col(pl.String).str.head(CHARACTERS), pl.selectors.numeric() | pl.selectors.boolean()
    )


def masked(rows: pl.DataFrame) -> pl.DataFrame:
    """A program quotes bits of its document, too short to tell what they are, so those go."""
    if "program" in rows.columns:
        rows = rows.with_columns(pl.col("program").str.replace_all(r"['\"].*", "…)"))
    if not (texts := rows.select(pl.col(pl.String)).get_columns()):
        return rows
    whole = EVERY_KIND.column(pl.concat(texts))  # A call costs more than a preview's few rows.
    parts = {own.name: whole.slice(n * len(own), len(own)) for n, own in enumerate(texts)}
    return rows.with_columns(**parts)


def verbatim(text: str, language: str = "") -> Markdown:
    """A code block that no text can break out of."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def plot(series: Series, x: str, y: str, scale: Literal["linear", "log"] = "linear") -> Markdown:
    image = base64.b64encode(draw(series, x, y, scale)).decode()
    return Markdown(f"![{y}](data:image/png;base64,{image})")


def draw(series: Series, x: str, y: str, scale: Literal["linear", "log"] = "linear") -> bytes:
    """A PNG with a line for each series."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y, yscale=scale)
    for label, (xs, ys, *bars) in series.items():
        axes.errorbar(
            xs, ys, bars[0] if bars else None, label=label, marker=".", markersize=4, capsize=3
        )
    axes.legend()
    axes.grid(alpha=0.3)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()


def ranked(values: Collection[float]) -> tuple[ArrayLike, ArrayLike]:
    """A series of values in the order given, numbered from 1."""
    return range(1, len(values) + 1), list(values)
