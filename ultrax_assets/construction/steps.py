"""The step of each asset of the chain that the `[training]` table alone decides."""

from io_managers.store import Store
from resources.steps.shards import Step
from ultrax_assets.steps import (
    dataset_profile,
    expert_prompt,
    expert_rewrites,
    refiner_model,
    seed_sample,
    supervision,
    training_set,
)
from ultrax_assets.training.settings import TrainingSettings


def step(asset: str, training: TrainingSettings, store: Store) -> Step:
    match asset:
        case "seed_sample":
            return seed_sample.step(training)
        case "dataset_profile":
            return dataset_profile.step(training.expert)
        case "expert_prompt":
            return expert_prompt.step(training)
        case "expert_rewrites":
            return expert_rewrites.step(training.expert)
        case "supervision":
            return supervision.step(training, store)
        case "training_set":
            return training_set.step(training)
        case "refiner_model":
            return refiner_model.step(training, store)
    raise KeyError(asset)
