"""The assets from a sample of the drops to a trained and measured refiner."""

from functools import partial

from resources.steps.asset import Asset
from ultrax_assets.construction import checks, previews

_asset = partial(Asset, group="training", scope="corpus", optional=True)

ASSETS = (
    _asset(
        "seed_sample",
        description="One row per document drawn from a source, in windows for the expert.",
        table="seed_sample",
        deps=("raw_documents",),
        preview=previews.seed_sample,
        views=("seed_sample",),
    ),
    _asset(
        "dataset_profile",
        description="One row per source: its languages, content and noise, as the expert sees it.",
        table="source_profiles",
        deps=("seed_sample",),
        preview=previews.dataset_profile,
        views=("source_profiles",),
    ),
    _asset(
        "expert_prompt",
        description="One row per source: its best cleaning prompt. Every round is kept beside it.",
        table="expert_prompts",
        deps=("dataset_profile",),
        preview=previews.expert_prompt,
        checks=(checks.prompt_holds_up,),
        views=("expert_prompts", "prompt_rounds"),
    ),
    _asset(
        "expert_rewrites",
        description="One row per seed document: the text as the expert cleaned it.",
        table="rewrites",
        deps=("expert_prompt",),
        preview=previews.expert_rewrites,
        checks=(checks.most_rewrites_are_usable,),
        views=("rewrites",),
    ),
    _asset(
        "supervision",
        description="One row per example: a text and its checked program, or why it is left out.",
        table="examples",
        deps=("expert_rewrites",),
        preview=previews.supervision,
        views=("pairs", "examples"),
    ),
    _asset(
        "training_set",
        description="One row per example drawn, so that each set of calls has its share.",
        table="training_set",
        deps=("supervision",),
        preview=previews.training_set,
        views=("training_set",),
    ),
    _asset(
        "refiner_model",
        description="One row per file of the trained refiner, which `refiner.model` can name.",
        table="model_files",
        deps=("training_set",),
        preview=previews.refiner_model,
        views=("model_files", "training_log"),
    ),
    _asset(
        "refiner_evaluation",
        description="One row each for no, the shipped and the trained refiner, on held-out text.",
        table="evaluation",
        deps=("refiner_model",),
        preview=previews.refiner_evaluation,
        checks=(checks.refiner_is_fit_for_use,),
        views=("evaluation", "evaluated"),
    ),
)
