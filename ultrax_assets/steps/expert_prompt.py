"""expert_prompt: each source's cleaning prompt, with every round of the search for it."""

from functools import partial

from io_managers.digests import key_of
from io_managers.records import Node, Output, Version, combine
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.steps.shards import Step
from ultrax_assets.construction.tables import write_rows
from ultrax_assets.refiners.language_model.refiner import read_prompt
from ultrax_assets.steps.seed_sample import open_to_training
from ultrax_assets.training.cleaning import FIRST_PROMPT
from ultrax_assets.training.paid_model import Teacher, identity, usage
from ultrax_assets.training.prompt_search import Search
from ultrax_assets.training.settings import TrainingSettings


def step(settings: TrainingSettings) -> Step:
    first = read_prompt(settings.expert.prompt_file, FIRST_PROMPT)
    recipe = {
        "code": 1,
        "prompt": key_of(first),
        "expert": identity(settings.expert),
        "judge": identity(settings.judging),
        **settings.search.model_dump(),
    }
    return Step(recipe, partial(_build, settings, first), uses=("dataset_profile",))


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
    teachers = Teacher(settings.expert, store), Teacher(settings.judging, store)
    search = Search(*teachers, settings.search, profile, first)
    stopped = search.run(batches, validation)
    scores = search.score(first, test), search.score(search.prompt, test)
    tables = write_rows(
        store,
        expert_prompts=[(source, search.prompt, stopped, *scores)],
        prompt_rounds=[(source, *one) for one in search.rounds],
    )
    return Output(tables=tables, counts={"rounds": len(search.rounds) - 1, **usage(*teachers)})
