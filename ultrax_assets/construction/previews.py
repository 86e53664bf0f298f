"""What the Dagster UI shows of each construction asset."""

import polars as pl

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.asset import Previews
from resources.steps.previews import first_rows, plot, verbatim
from ultrax_assets.steps.refiner_model import folder_of


def seed_sample(store: Store, version: Version) -> Previews:
    sources = store.table(version, "seed_sample").group_by("source", maintain_order=True)
    return {
        "sources": sources.agg(
            pl.len().alias("documents"), pl.sum("held_out"), pl.col("windows").list.len().sum()
        )
    }


def dataset_profile(store: Store, version: Version) -> Previews:
    profiles = store.table(version, "source_profiles").rows()
    return {f"profile of {source}": verbatim(profile) for source, profile in profiles}


def expert_prompt(store: Store, version: Version) -> Previews:
    prompts = store.table(version, "expert_prompts")
    rounds = store.table(version, "prompt_rounds").drop_nulls("validation_score")
    curves = {
        str(source): (own["round"], own["validation_score"])
        for (source,), own in rounds.partition_by("source", as_dict=True).items()
    }
    return {
        "results": prompts.drop("prompt"),
        **({"prompts tried": plot(curves, "round", "validation score")} if curves else {}),
        **{f"prompt of {source}": verbatim(text) for source, text, *_ in prompts.rows()},
    }


def expert_rewrites(store: Store, version: Version) -> Previews:
    return {"first rewrites": first_rows(store, version.tables["rewrites"])}


def supervision(store: Store, version: Version) -> Previews:
    return {"first examples": first_rows(store, version.tables.get("examples", []))}


def training_set(store: Store, version: Version) -> Previews:
    return {"mix": pl.DataFrame(version.notes["mix"])}


def refiner_model(store: Store, version: Version) -> Previews:
    log = store.table(version, "training_log")
    previews: Previews = {"refiner.model": str(folder_of(store, version))}
    if len(log):
        previews["loss"] = plot({"training": (log["step"], log["loss"])}, "step", "loss", "log")
    return previews


def refiner_evaluation(store: Store, version: Version) -> Previews:
    return {"held-out documents": store.table(version, "evaluation")}
