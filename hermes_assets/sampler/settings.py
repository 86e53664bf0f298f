"""What a mixture is: one `[mixtures.NAME]` table of the settings."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from resources.section import Located, Section, Setting, existing_path

BUDGET = re.compile(r"(\d+(?:\.\d+)?(?:e\+?\d{1,2})?) ?([%kmbt]?)", re.IGNORECASE)
UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
MOST_TOKENS = 10**15
NAMED_WEIGHTS = ("uniform", "natural", "doremi")

Formats = Annotated[
    list[Literal["parquet", "megatron"]],
    BeforeValidator(
        lambda value: value.strip("[]").split(",") if isinstance(value, str) else value
    ),
]


def _locate_weights(value: str, base: Path) -> str:
    return value if value in NAMED_WEIGHTS else existing_path(value, base)


class MixtureSettings(Section):
    tokens: str = Field("50%", description="of the eligible tokens; or 25B, 500M, 120000")
    outer: Annotated[str, Located(_locate_weights)] = Field(
        "uniform", description="weights of L1 buckets: uniform | natural | doremi | a JSON file"
    )
    level: Literal["L1", "L12", "L123", "auto"] = Field(
        "auto", description="the pools that documents compete in"
    )
    min_pool: PositiveInt = Field(1000, description="for auto: least documents in a finer pool")
    mass: Literal["proportional", "equal"] = Field(
        "proportional", description="how an L1 bucket shares its weight among its pools"
    )
    keep_top: float = Field(
        0.3, gt=0, le=1, description="each pool's best share by quality; 1.0: every document"
    )
    draw: Literal["quota", "replacement"] = Field("quota", description="how documents are drawn")
    max_repeats: int = Field(1, ge=1, le=10_000, description="for quota: most uses of a document")
    seed: int = Field(0, ge=0, description="for the draw and the export's order")
    formats: Formats = Field(["parquet"], description="any of parquet, megatron")

    @field_validator("tokens")
    @classmethod
    def _is_a_budget(cls, tokens: str) -> str:
        if not BUDGET.fullmatch(tokens) or not Fraction(tokens.rstrip("%kmbtKMBT ")):
            raise ValueError("it must be a positive amount such as 50%, 25B, 500M or 120000")
        return tokens

    @model_validator(mode="after")
    def _is_within_reach(self) -> Self:
        if self.budget(eligible_tokens=100) > MOST_TOKENS:
            raise ValueError("tokens must be at most 1000T")
        return self

    def budget(self, eligible_tokens: int) -> int:
        ((number, unit),) = BUDGET.findall(self.tokens)
        scale = Fraction(eligible_tokens, 100) if unit == "%" else UNITS[unit.lower()]
        return max(1, int(Fraction(number) * scale))


MixtureName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
MIXTURES = Setting(
    "mixtures",
    {"default": MixtureSettings()},
    "a table for each mixture, under its name",
    dict[MixtureName, MixtureSettings],
)
