"""The public data behind the shipped model, as labelled pages. docs/refiner-model.md credits it."""

from pathlib import Path
from typing import Any

import polars as pl

from ultrax_assets.refiners.line_model.model import LineModel
from ultrax_assets.training.line_model import DATA
from ultrax_assets.training.line_model.fitting import train, untrained_model
from ultrax_assets.training.line_model.labels import (
    Page,
    marked_page,
    page_text,
    pair_pages,
    snippet_page,
)
from ultrax_assets.training.line_model.lexicon import build_lexicon
from ultrax_assets.training.word_scores import fold_of

Row = dict[str, Any]

PAIRS = "pairs/wcxb_dev"
SNIPPETS = "web/trafilatura_eval"
EXTRACTED = ("web/fineweb_legal", "web/c4")


def read_rows(folder: Path, name: str) -> list[Row]:
    """The rows of one set, each with the `fold` of its host."""
    data = (folder / f"{name}.jsonl.zst").read_bytes()
    rows = pl.read_ndjson(data, infer_schema_length=None).to_dicts()
    return [row | {"fold": fold_of(row.get("url") or row["id"])} for row in rows]


def train_on_sources(folder: Path, held_out: int = 0) -> LineModel:
    pages = training_pages(folder, held_out)
    vocabulary, meanings = build_lexicon(map(page_text, pages))
    return train(pages, untrained_model(vocabulary), meanings)


def training_pages(folder: Path, held_out: int = 0) -> list[Page]:
    """The pages of every host outside the fold `held_out`."""

    def rows(name: str) -> list[Row]:
        return [row for row in read_rows(folder, name) if row["fold"] != held_out]

    pages = []
    for row in rows(PAIRS):
        pages += pair_pages(row["raw"], row["clean"], row["extracted"], row["title"] or "")
    pages += [snippet_page(r["text"], r["must_keep"], r["must_drop"]) for r in rows(SNIPPETS)]
    leftovers = {id: numbers for id, *numbers in pl.read_ndjson(DATA / "leftovers.jsonl").rows()}
    for name in EXTRACTED:
        pages += [marked_page(row["text"], *leftovers.get(row["id"], ())) for row in rows(name)]
    return pages
