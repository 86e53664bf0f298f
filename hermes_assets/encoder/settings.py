"""The `[encoder]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from resources.section import MaybePath, Section, Setting
from resources.steps.sample import LEAST_TAUGHT

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class EncoderSettings(Section):
    kind: Literal["auto", "transformer", "distilled", "column"] = Field(
        "auto",
        description="auto is the transformer on a GPU or for a small corpus, else distilled",
    )
    model: MaybePath = Field(
        DEFAULT_MODEL, description="a Hugging Face name, name@revision, or a folder"
    )
    max_tokens: int | None = Field(
        None, ge=8, description="tokens read of each document; the model's own limit when unset"
    )
    prefix: str | None = Field(
        None, description='put before each text, such as "passage: "; else the model\'s default'
    )
    sample: int = Field(
        1536,
        ge=LEAST_TAUGHT,
        le=16_384,
        description="for distilled: documents that the model embeds",
    )
    column: str | None = Field(None, description="for column: the dotted path of your own vectors")

    @model_validator(mode="after")
    def _names_its_column(self) -> Self:
        if self.kind == "column" and not self.column:
            raise ValueError('kind = "column" needs encoder.column')
        return self


ENCODER = Setting("encoder", EncoderSettings())
