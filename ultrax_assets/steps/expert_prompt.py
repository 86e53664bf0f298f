"""expert_prompt: each source's cleaning prompt, with every round of the search for it."""

from functools import partial

import polars as pl

from io_managers.digests import key_of
from io_managers.records import EDITION, Node, Output, Version, combine
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Finding, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import plot, verbatim
from ultrax_assets.refiners.language_model.proposer import read_prompt
from ultrax_assets.steps.seed_sample import SOURCE, open_to_training
from ultrax_assets.training.cleaning import FIRST_PROMPT
from ultrax_assets.training.paid_model import PaidModel, identity, usage
from ultrax_assets.training.prompt_search import Search
from ultrax_assets.training.settings import TRAINING, TrainingSettings

PROMPT = Column("prompt", pl.String, "A cleaning prompt for the expert")
EXPERT_PROMPTS = Table(
    "expert_prompts",
    SOURCE,
    PROMPT,
    Column("stopped", pl.String, "Why the search ended"),
    Column("first_test_score", pl.Float64, "The first prompt's mean on the test windows"),
    Column("test_score", pl.Float64, "The chosen prompt's mean on the test windows"),
)
PROMPT_ROUNDS = Table(
    "prompt_rounds",
    SOURCE,
    Column("round", pl.Int32, "The round of the prompt search; 0 is the first prompt"),
    Column("decision", pl.String, "What became of the round's prompt"),
    Column("batch_score", pl.Float64, "The judge's mean, of 10, for the round's batch"),
    Column("critique", pl.List(pl.String), "What the judge said of each failure in that batch"),
    PROMPT,
    Column("validation_score", pl.Float64, "The prompt's mean on the validation windows"),
    Column("replay_score", pl.Float64, "Its mean on the latest failures"),
)


def _step(context: Context, partition: str) -> Step:
    settings = context[TRAINING]
    first = read_prompt(settings.expert.prompt_file, FIRST_PROMPT)
    recipe = {
        EDITION: 1,
        "prompt": key_of(first),
        "expert": identity(settings.expert),
        "judge": identity(settings.judging),
        **settings.search.model_dump(),
    }
    return Step(recipe, partial(_build, settings, first))


def _build(
    settings: TrainingSettings, first: str, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store, sources = compute.store, open_to_training(compute.store, inputs[0])
    return combine(
        _search(settings, store, first, source, profile, sources[source])
        for source, profile in store.table(inputs[0], "source_profiles").rows()
    )


def _search(
    settings: TrainingSettings,
    store: Store,
    first: str,
    source: str,
    profile: str,
    documents: list[list[str]],
) -> Output:
    """One window stands for each document, so no two of the three samples share a document."""
    windows = [own[place % len(own)] for place, own in enumerate(documents)]
    third = len(windows) // 3
    validating, testing = min(settings.search.validation, third), min(settings.search.test, third)
    validation, rest = windows[:validating], windows[validating:]
    test, batches = rest[:testing], rest[testing:]
    paid_models = PaidModel(settings.expert, store), PaidModel(settings.judging, store)
    search = Search(*paid_models, settings.search, profile, first)
    stopped = search.run(batches, validation)
    scores = search.score(first, test), search.score(search.prompt, test)
    rounds = [(source, *one) for one in search.rounds]
    result = [(source, search.prompt, stopped, *scores)]
    tables = store.write_all({EXPERT_PROMPTS: result, PROMPT_ROUNDS: rounds})
    return Output(tables=tables, counts={"rounds": len(search.rounds) - 1, **usage(*paid_models)})


def _preview(store: Store, version: Version) -> Previews:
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


def prompt_holds_up(store: Store, version: Version) -> Finding:
    """On test windows, the judge scores each source's prompt no lower than the first prompt."""
    prompts = store.table(version, "expert_prompts")
    if unjudged := prompts.filter(pl.col("test_score").is_null())["source"].to_list():
        message = "There is no test score: the judge's marks are unreadable, or text is too scarce."
        return Finding(False, message, unjudged)
    if worse := prompts.filter(pl.col("test_score") < pl.col("first_test_score"))[
        "source"
    ].to_list():
        return Finding(False, f"The prompt of {', '.join(worse)} tests below the first.", worse)
    return Finding(True, "Each prompt tests at least as well as the first.")


ASSET = Asset(
    "expert_prompt",
    "training",
    "corpus",
    "One row per source: its best cleaning prompt. Every round is kept beside it.",
    _step,
    (EXPERT_PROMPTS, PROMPT_ROUNDS),
    deps=("dataset_profile",),
    settings=(TRAINING,),
    preview=_preview,
    checks=(prompt_holds_up,),
    optional=True,
)
