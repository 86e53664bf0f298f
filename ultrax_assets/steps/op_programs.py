"""op_programs: the edit program that the refiner writes for each document."""

from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import Field

from io_managers.store import Store
from resources.section import Section
from resources.steps.shards import Counts, ShardWork, Step, shard_step
from ultrax_assets.refiners import kinds as writers
from ultrax_assets.refiners.language_model.local import (
    TransformersSettings,
    is_fine_tuned,
    transformers_refiner,
)
from ultrax_assets.refiners.language_model.refiner import Refiner
from ultrax_assets.refiners.language_model.server import ServerSettings, server_refiner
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
    model: str | None = Field(
        None, description="a refiner from train-refiner, of either kind, for builtin or cascade"
    )
    strictness: float = Field(
        DEFAULT_STRICTNESS, ge=0, le=1, description="of the built-in refiner; higher removes more"
    )
    transformers: TransformersSettings = TransformersSettings()
    server: ServerSettings = ServerSettings()
    cascade: CascadeSettings = CascadeSettings()


def step(settings: RefinerSettings, store: Store) -> Step:
    writer = choose_writer(settings, store)
    reads = {"documents": ["doc_id", "text"]}
    work = ShardWork("programs", reads, partial(_write_shard, writer), writer.needs)
    return shard_step({"code": 2, **writer.recipe}, work, refiner=writer.name)


def choose_writer(settings: RefinerSettings, store: Store) -> writers.Writer:
    """`settings.model` replaces the built-in refiner, or in a cascade the stage of its own kind."""
    if settings.kind == "none":
        return writers.keep_everything()
    if settings.kind == "transformers" or settings.kind == "server":
        return writers.language_model(_configured(settings.kind, settings, store), store)
    model = Path(settings.model) if settings.model else None
    tuned = None
    if model and is_fine_tuned(model):
        own = {"model": str(model), "subfolder": "", "prompt_file": None}
        model, tuned = (
            None,
            transformers_refiner(settings.transformers.model_copy(update=own), store),
        )
    lines = writers.LineRefiner.at(model, settings.strictness)
    if settings.kind == "builtin":
        return writers.language_model(tuned, store) if tuned else writers.line_model(lines)
    second = tuned or _configured(settings.cascade.language_model, settings, store)
    return writers.cascade(lines, writers.language_model(second, store), settings.cascade.share)


def _configured(kind: str, settings: RefinerSettings, store: Store) -> Refiner:
    if kind == "server":
        return server_refiner(settings.server, store)
    return transformers_refiner(settings.transformers, store)


def _write_shard(writer: writers.Writer, documents: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    programs = writer.write(documents)
    replies = programs["outputs"].list.len()
    counts = {"shown_to_language_model": (replies > 0).sum(), "windows": replies.sum()}
    return programs, {name: int(count) for name, count in counts.items() if count}
