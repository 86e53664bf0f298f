"""refiner_model: the trained refiner of either kind, in a folder that `refiner.model` can name."""

import os
import shutil
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from io_managers.digests import checksum, key_of
from io_managers.errors import MillError
from io_managers.folder import seal
from io_managers.records import EDITION, Node, Notes, Output, Recipe, Shard, Version
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.compute.pieces import Compute
from resources.progress import log
from resources.steps.asset import Asset, Previews, Step, Sweep
from resources.steps.context import Context
from resources.steps.previews import plot
from ultrax_assets.refiners.language_model.local import CARD, load
from ultrax_assets.refiners.line_model import LINE_MODEL_EDITION, WEIGHTS
from ultrax_assets.steps.op_programs import REFINER
from ultrax_assets.training.base_model import Base, find_base
from ultrax_assets.training.settings import TRAINING, TrainingSettings

REFINERS = "models/refiners"


MODEL_FILES = Table(
    "model_files",
    Column("model_file", pl.String, "A file of the trained refiner, relative to the store"),
    Column("bytes", pl.Int64, "Its size"),
    Column("checksum", pl.String, "128 bits of its SHA-256"),
)
TRAINING_LOG = Table(
    "training_log",
    Column("step", pl.Int32, "The optimizer's step, from 1"),
    Column("loss", pl.Float64, "The mean cross-entropy of the programs' tokens"),
    Column("learning_rate", pl.Float64, "The step's learning rate"),
)


class RefinerNotes(Notes):
    refiner_folder: str


def _step(context: Context, partition: str) -> Step:
    settings, store = context[TRAINING], context.store
    recipe: Recipe = {EDITION: 1, "kind": settings.kind, "seed": settings.seed}
    if settings.kind == "builtin":
        recipe |= {"line_model": LINE_MODEL_EDITION, "shipped": checksum(WEIGHTS)}
        return Step(recipe, partial(_adapt_line_model, settings.seed))
    base = find_base(settings, store)
    recipe |= settings.fine_tune.model_dump(exclude={"prompt_file", "checkpoint_minutes"})
    recipe |= {"base_model": base.model.revision, "card": key_of(base.card.model_dump())}
    return Step(recipe, partial(_fine_tune, settings, base, recipe))


def folder_of(store: Store, model: Version) -> Path:
    return store.root / RefinerNotes.of(model).refiner_folder


def _adapt_line_model(seed: int, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    from ultrax_assets.training.line_model.fitting import train_on_pairs

    store = compute.store
    pairs = store.table(inputs[0], "pairs")
    chosen = _repeated(store, inputs[0]).join(pairs, on="doc_id", maintain_order="left")
    log.info("Training the line model on %s pages.", f"{len(chosen):,}")
    model = train_on_pairs(chosen.select("raw", "clean").rows(), seed=seed)
    (folder := store.scratch()).mkdir()
    model.save(folder / WEIGHTS.name)
    return _keep(store, folder, steps=[])


def _fine_tune(
    settings: TrainingSettings,
    base: Base,
    recipe: Recipe,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    import torch

    from resources.models.fine_tuning import Example, fine_tuned, learning_rate

    store, tuning = compute.store, settings.fine_tune
    lm = load(base.model, "", base.card.system_prompt, to_train=True)
    examples = []
    for shown, program in _repeated(store, inputs[0]).select("shown", "program").iter_rows():
        prompt, reply = lm.exchange(shown, program)
        if len(reply) <= base.card.max_new_tokens:  # A longer one would be cut off in use.
            examples.append(Example(torch.tensor(prompt + reply, dtype=torch.int32), len(reply)))
    if not examples:
        raise MillError("Every program is longer than a window. Raise fine_tune.window_tokens.")
    key = key_of(recipe, inputs[0].fingerprint)
    with fine_tuned(lm.model, examples, tuning, settings.seed, store, key) as losses:
        lm.save(folder := store.scratch())
        (folder / CARD).write_text(base.card.model_dump_json(indent=2), encoding="utf-8")
        rates = (learning_rate(tuning, number, len(losses)) for number in range(len(losses)))
        return _keep(store, folder, list(zip(count(1), losses, rates, strict=False)))


def _repeated(store: Store, training_set: Version) -> pl.DataFrame:
    examples = store.table(training_set, "training_set")
    return examples[np.repeat(np.arange(len(examples)), examples["repeats"])]


def _keep(store: Store, scratch: Path, steps: list[tuple[int, float, float]]) -> Output:
    """Moves a model's folder into the store, whole, under a name that its content gives."""
    contents = seal(scratch)
    # A line model's folder is named as `programs.refiner` names its weights.
    name = contents.get(WEIGHTS.name) or key_of(*contents.values())
    folder = f"{REFINERS}/{name[:12]}"
    files = [(f"{folder}/{f}", (scratch / f).stat().st_size, own) for f, own in contents.items()]
    shutil.rmtree(store.root / folder, ignore_errors=True)
    store.move_in(scratch, folder)
    tables = store.write_all({MODEL_FILES: files, TRAINING_LOG: steps})
    # As shards, so that a lost file makes this asset due.
    tables["refiner"] = [Shard(path=path, checksum=content, rows=0) for path, _, content in files]
    return Output(tables=tables, notes=RefinerNotes(refiner_folder=folder))


def _old_refiners(context: Context, sweep: Sweep) -> list[Path]:
    """All but the latest, those that the settings name, and those that wrote stored programs."""
    store, settings = context.store, context[REFINER]
    named = (settings.model, settings.transformers.model, context[TRAINING].base_model)
    in_use = [Path(path) for path in named if path]
    folders = sorted((store.root / REFINERS).glob("[0-9a-f]" * 12), key=os.path.getmtime)
    published = [folder_of(store, v) for v in sweep.needed if v.node.asset == ASSET.name]
    in_use += published or folders[-1:]  # Forgetting a drop withdraws the asset.
    authors = " ".join({version.about.get("refiner", "") for version in sweep.needed})
    return [
        folder
        for folder in folders
        if folder.name not in authors and not any(p.is_relative_to(folder) for p in in_use)
    ]


def _preview(store: Store, version: Version) -> Previews:
    log = store.table(version, "training_log")
    previews: Previews = {"refiner.model": str(folder_of(store, version))}
    if len(log):
        previews["loss"] = plot({"training": (log["step"], log["loss"])}, "step", "loss", "log")
    return previews


ASSET = Asset(
    "refiner_model",
    "training",
    "corpus",
    "One row per file of the trained refiner, which `refiner.model` can name.",
    _step,
    (MODEL_FILES, TRAINING_LOG),
    deps=("training_set",),
    settings=(TRAINING,),
    preview=_preview,
    garbage=_old_refiners,
    optional=True,
)
