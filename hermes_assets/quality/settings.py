"""The [quality] table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from resources.section import MaybePath, Section, Setting
from resources.steps.sample import LEAST_TAUGHT


class QualitySettings(Section):
    kind: Literal["builtin", "column", "classifier", "probe"] = Field(
        "builtin", description="where scores come from"
    )
    column: str | None = Field(None, description="for column: the dotted path of your own score")
    model: MaybePath = Field(
        "HuggingFaceFW/fineweb-edu-classifier",
        description="for classifier and probe: a Hugging Face name, name@revision, or a folder",
    )
    label: str | None = Field(None, description="for a model with several labels: the good one")
    max_tokens: int | None = Field(
        None, ge=8, description="tokens that the model reads of each document; up to 512 when unset"
    )
    sample: int = Field(
        10_000, ge=LEAST_TAUGHT, description="for probe: most documents that the model scores"
    )

    @model_validator(mode="after")
    def _names_its_column(self) -> Self:
        if self.kind == "column" and not self.column:
            raise ValueError('kind = "column" needs quality.column')
        return self


QUALITY_SETTINGS = Setting("quality", QualitySettings())
