"""What a mixture is: one `[mixtures.NAME]` table of the settings, with its parts."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from resources.section import Located, MaybePath, Section, Setting, existing_path

BUDGET = re.compile(r"(\d+(?:\.\d+)?(?:e\+?\d{1,2})?) ?([%kmbt]?)", re.IGNORECASE)
UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
MOST_TOKENS = 10**15
MOST_PARTS = 100  # And as many topics.
SHARE_SLACK = 0.0101  # Three parts of 0.33 are thirds.
NAMED_WEIGHTS = ("natural", "uniform", "doremi")

LISTED = BeforeValidator(
    lambda value: (
        [name.strip() for name in value.strip("[]").split(",")] if isinstance(value, str) else value
    )
)
Format = Literal["parquet", "jsonl", "megatron", "npy", "nanotron"]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Phrase = Annotated[str, StringConstraints(pattern=r"\S")]


def _locate_weights(value: str, base: Path) -> str:
    return value if value in NAMED_WEIGHTS else existing_path(value, base)


class DrawSettings(Section):
    """What a part may set for itself."""

    where: str | None = Field(None, description="a condition in SQL over the view corpus")
    like: MaybePath | None = Field(None, description="a file of examples; the closest are drawn")
    topics: dict[Phrase, Annotated[float, Field(ge=0, le=1e6)]] = Field(
        {}, description="phrase = how many times the weight near it"
    )
    closeness: Literal["auto", "vectors", "codes"] = Field(
        "auto", description="what like and topics read; auto is vectors up to 1M documents"
    )
    outer: Annotated[str, Located(_locate_weights)] = Field(
        "natural", description="weights of L1 buckets: natural | uniform | doremi | a JSON file"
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
    seed: int = Field(0, ge=0, lt=2**63, description="for the draw and the export's order")


class PartSettings(DrawSettings):
    share: float = Field(gt=0, le=1, description="of the mixture's tokens")

    @model_validator(mode="before")
    @classmethod
    def _is_no_mixture(cls, given: Any) -> Any:
        whole = MixtureSettings.model_fields.keys() - cls.model_fields.keys()
        if isinstance(given, dict) and (misplaced := whole & given.keys()):
            raise ValueError(f"{min(misplaced)} is a setting of the whole mixture, not of a part")
        return given


class Part(NamedTuple):
    """What is drawn in one go. A mixture without parts is one part, which has no name."""

    name: str | None
    share: Fraction
    settings: DrawSettings


class MixtureSettings(DrawSettings):
    tokens: str = Field("50%", description="of the eligible tokens; or 25B, 500M, 120000")
    validation: str | None = Field(None, description="tokens to export apart, such as 5M or 1%")
    formats: Annotated[list[Format], LISTED] = Field(
        ["parquet"], description="any of parquet, jsonl, megatron, npy, nanotron"
    )
    fields: Annotated[list[Phrase], LISTED] = Field(
        [], description='of metadata, copied into Parquet and JSONL; "*" for all'
    )
    parts: dict[Name, PartSettings] = Field({}, description="a table for each part, with its share")

    @field_validator("tokens", "validation")
    @classmethod
    def _is_an_amount(cls, amount: str | None) -> str | None:
        if amount is None:
            return None
        if not BUDGET.fullmatch(amount) or not Fraction(amount.rstrip("%kmbtKMBT ")):
            raise ValueError("it must be a positive amount such as 50%, 25B, 500M or 120000")
        if in_tokens(amount, eligible_tokens=100) > MOST_TOKENS:
            raise ValueError("it must be at most 1000T")
        return amount

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        total = sum(part.share for part in self.parts.values())
        if self.parts and abs(total - 1) > SHARE_SLACK:
            raise ValueError(f"the shares of its parts must sum to 1, and they sum to {total:g}")
        if max(len(self.parts), *(len(p.settings.topics) for p in self.in_parts())) > MOST_PARTS:
            raise ValueError(f"it may have at most {MOST_PARTS} parts, and each as many topics")
        return self

    def in_parts(self) -> list[Part]:
        """Each with all that it inherits. Its `where` is joined to the mixture's."""
        common = {name: getattr(self, name) for name in DrawSettings.model_fields}
        shares = {name: Fraction(str(part.share)) for name, part in self.parts.items()}
        parts = []
        for name, part in self.parts.items():
            own = part.model_dump(include=part.model_fields_set - {"share"})
            if self.where and part.where:  # The line ends close a comment.
                own["where"] = f"({self.where}\n) AND ({part.where}\n)"
            elif self.where:
                own.pop("where", None)
            parts.append(Part(name, shares[name] / sum(shares.values()), _in_effect(common | own)))
        return parts or [Part(None, Fraction(1), _in_effect(common))]


def _in_effect(values: dict[str, Any]) -> DrawSettings:
    """`like` takes the place of the weights, and of the way to draw by them."""
    unweighted = {"outer": "natural", "level": "auto", "draw": "quota"} if values["like"] else {}
    values = values | unweighted
    return DrawSettings.model_construct(**values)


def in_tokens(amount: str, eligible_tokens: int) -> int:
    ((number, unit),) = BUDGET.findall(amount)
    scale = Fraction(eligible_tokens, 100) if unit == "%" else UNITS[unit.lower()]
    return max(1, int(Fraction(number) * scale))


MIXTURES = Setting(
    "mixtures",
    {"default": MixtureSettings()},
    "a table for each mixture, under its name",
    dict[Name, MixtureSettings],
)
