"""op_programs: the edit program that the refiner writes for each document."""

from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import Field

from io_managers.records import EDITION, Version
from io_managers.store import Store
from resources.drops.readers import is_source_code
from resources.section import MaybePath, Section, Setting
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from resources.steps.shards import Counts, ShardWork, shard_step
from ultrax_assets.reading.documents import LAYOUT
from ultrax_assets.refiners import kinds
from ultrax_assets.refiners.kinds import PROGRAMS
from ultrax_assets.refiners.language_model.local import (
    TransformersSettings,
    is_fine_tuned,
    transformers_proposer,
)
from ultrax_assets.refiners.language_model.proposer import Proposer
from ultrax_assets.refiners.language_model.server import ServerSettings, server_proposer
from ultrax_assets.refiners.line_model import DEFAULT_STRICTNESS


class CascadeSettings(Section):
    share: float = Field(
        0.1, ge=0, le=1, description="of each shard, the least certain, for the language model"
    )
    language_model: Literal["transformers", "server"] = Field(
        "transformers", description="the refiner that gets them"
    )


class RefinerSettings(Section):
    kind: Literal["builtin", "transformers", "server", "cascade", "none"] = Field(
        "builtin", description="what writes the programs"
    )
    model: MaybePath | None = Field(
        None, description="a refiner from train-refiner, of either kind, for builtin or cascade"
    )
    strictness: float = Field(
        DEFAULT_STRICTNESS, ge=0, le=1, description="of the built-in refiner; higher removes more"
    )
    transformers: TransformersSettings = TransformersSettings()
    server: ServerSettings = ServerSettings()
    cascade: CascadeSettings = CascadeSettings()


REFINER = Setting("refiner", RefinerSettings())


def _step(context: Context, partition: str) -> Step:
    refiner = choose_refiner(context[REFINER], context.store)
    reads = {"documents": ["doc_id", "text", "source_file", "layout"]}
    work = ShardWork(
        PROGRAMS, reads, partial(_write_shard, refiner), refiner.needs, may_lack=[LAYOUT]
    )
    return shard_step({EDITION: 2, **refiner.recipe}, work, refiner=refiner.name)


def choose_refiner(settings: RefinerSettings, store: Store) -> kinds.Refiner:
    """`settings.model` replaces the built-in refiner, or in a cascade the stage of its own kind."""
    if settings.kind == "none":
        return kinds.keep_everything()
    if settings.kind == "transformers" or settings.kind == "server":
        return kinds.language_model(_configured(settings.kind, settings, store), store)
    model = Path(settings.model) if settings.model else None
    tuned = None
    if model and is_fine_tuned(model):
        own = {"model": str(model), "subfolder": "", "prompt_file": None}
        model, tuned = (
            None,
            transformers_proposer(settings.transformers.model_copy(update=own), store),
        )
    lines = kinds.LineWeights.at(model, settings.strictness)
    if settings.kind == "builtin":
        return kinds.language_model(tuned, store) if tuned else kinds.line_model(lines)
    second = tuned or _configured(settings.cascade.language_model, settings, store)
    return kinds.cascade(lines, kinds.language_model(second, store), settings.cascade.share)


def _configured(kind: str, settings: RefinerSettings, store: Store) -> Proposer:
    if kind == "server":
        return server_proposer(settings.server, store)
    return transformers_proposer(settings.transformers, store)


def _write_shard(refiner: kinds.Refiner, documents: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    """Source files are kept whole: refiners know web pages, and take code for boilerplate."""
    code_files = list(filter(is_source_code, documents["source_file"].unique()))
    programs = kinds.keeping(refiner, documents, documents["source_file"].is_in(code_files))
    replies = programs["outputs"].list.len()
    counts = {"shown_to_language_model": (replies > 0).sum(), "windows": replies.sum()}
    return programs, {name: int(count) for name, count in counts.items() if count}


def _preview(store: Store, version: Version) -> Previews:
    return {"first programs": first_rows(store, version.tables.get("programs", []))}


ASSET = Asset(
    "op_programs",
    "refinement",
    "drop",
    "One row per document: the edit program that the refiner wrote for it.",
    _step,
    (PROGRAMS,),
    deps=("raw_documents",),
    settings=(REFINER,),
    preview=_preview,
)
