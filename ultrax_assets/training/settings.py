"""The `[training]` table of the settings."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from resources.models.endpoint import EndpointSettings
from resources.models.fine_tuning_settings import OptimizerSettings
from resources.section import MaybePath, Section, Setting
from ultrax_assets.refiners.language_model.proposer import SMALLEST_WINDOW


class SourceSettings(Section):
    drops: list[str] = Field(min_length=1, description='names or patterns, such as "crawl-*"')


class PaidSettings(EndpointSettings):
    max_calls: NonNegativeInt = Field(
        20_000, description="the budget: replies of this model that the store may pay for in all"
    )
    max_new_tokens: PositiveInt = Field(8192, description="the longest reply")

    @property
    def is_set(self) -> bool:
        return bool(self.url or self.model)


class ExpertSettings(PaidSettings):
    prompt_file: MaybePath | None = Field(
        None, description="a file with the cleaning prompt to start from; else our own"
    )
    window_bytes: int = Field(
        12_000, ge=SMALLEST_WINDOW, description="the most text that one request cleans"
    )
    max_windows: PositiveInt = Field(4, description="a longer document is cut after so many")
    profile_documents: PositiveInt = Field(15, description="shown for a source's profile")


class SearchSettings(Section):
    rounds: NonNegativeInt = Field(200, description="the most rounds; 0 keeps the first prompt")
    patience: PositiveInt = Field(10, description="rounds without a gain that count as converged")
    calls: NonNegativeInt = Field(3000, description="the most that one source's rounds may take")
    batch: PositiveInt = Field(5, description="windows that a round cleans and judges")
    validation: PositiveInt = Field(20, description="windows that decide on a new prompt")
    test: PositiveInt = Field(30, description="other windows, on which the result is reported")


class MixSettings(Section):
    keep_all: float = Field(60, ge=0, description="the weight of examples that change nothing")
    removal_and_replacement: float = Field(24, ge=0, description="of those that do both")
    removal: float = Field(8, ge=0, description="of those that only remove lines")
    replacement: float = Field(5, ge=0, description="of those that only replace strings")
    remove_all: float = Field(3, ge=0, description="of worthless ones")
    insertion: float = Field(0.4, ge=0, description="of those that insert a line")

    @model_validator(mode="after")
    def _has_a_weight(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("at least one weight must be above 0")
        return self


class FineTuneSettings(OptimizerSettings):
    prompt_file: MaybePath | None = Field(
        None, description="a file with the system prompt to train with; else our own"
    )
    window_tokens: int = Field(
        12_000, ge=SMALLEST_WINDOW, description="the largest window; less if the context is short"
    )


class TrainingSettings(Section):
    kind: Literal["builtin", "transformers"] = Field(
        "builtin", description="the refiner that train-refiner makes"
    )
    base_model: MaybePath = Field(
        "HuggingFaceTB/SmolLM2-135M", description="the causal language model to fine-tune"
    )
    pairs: MaybePath | None = Field(
        None, description="(raw, clean) pairs or UltraX triples, in place of an expert's rewrites"
    )
    max_pairs: PositiveInt = Field(50_000, description="the most that are taken from that file")
    seed_documents: PositiveInt = Field(2000, description="of each source, for the expert")
    held_out_documents: PositiveInt = Field(
        200, description="of each source, kept for the evaluation; at most a fifth"
    )
    examples: PositiveInt = Field(200_000, description="the largest training set")
    max_repeats: PositiveInt = Field(3, description="uses of an example whose kind is scarce")
    seed: int = Field(0, ge=0, lt=2**63, description="of the samples, the split and the training")
    sources: dict[str, SourceSettings] = Field(
        {}, description="groups of drops that each get a prompt of their own, by name"
    )
    expert: ExpertSettings = ExpertSettings()
    judge: PaidSettings = PaidSettings()
    search: SearchSettings = SearchSettings()
    mix: MixSettings = MixSettings()
    fine_tune: FineTuneSettings = FineTuneSettings()

    @property
    def judging(self) -> PaidSettings:
        """The judge's endpoint, which is the expert's unless it is set."""
        return self.judge if self.judge.is_set else self.expert


TRAINING = Setting("training", TrainingSettings())
