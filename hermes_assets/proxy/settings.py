"""The `[proxy]` table, and the shapes that it chooses from."""

from typing import Literal, NamedTuple

from pydantic import Field, PositiveInt

from io_managers.records import EDITION, Recipe
from resources.section import MaybePath, Section, Setting


class Shape(NamedTuple):
    vocabulary: int
    width: int
    layers: int
    heads: int
    context: int
    batch: int
    rate: float
    tokens: int

    @property
    def steps(self) -> int:
        return -(-self.tokens // (self.batch * self.context))


SHAPES = {
    "tiny": Shape(512, 48, 1, 2, 32, 32, 1e-2, 200_000),
    "small": Shape(2048, 128, 2, 4, 64, 64, 5e-3, 2_000_000),
    "paper": Shape(32768, 768, 13, 12, 1024, 32, 6e-4, 2_500_000_000),
}


class ProxySettings(Section):
    size: Literal["tiny", "small", "paper"] = Field(
        "small", description="0.05M, 0.7M or 120M parameters"
    )
    tokens: PositiveInt | None = Field(
        None, description="proxy tokens that each model trains on; by size: 200k, 2M or 2.5B"
    )
    seeds: int = Field(3, ge=2, description="training runs for each mixture that is evaluated")
    compare_raw: bool = Field(False, description="also train on the same documents, unrefined")
    on: MaybePath | None = Field(
        None, description="a file of outside text to evaluate on; else the held-out split"
    )
    screen: bool = Field(True, description="for DoReMi: cap the weights, those of noise lowest")

    @property
    def shape(self) -> Shape:
        shape = SHAPES[self.size]
        return shape._replace(tokens=self.tokens or shape.tokens)

    @property
    def recipe(self) -> Recipe:
        return {EDITION: 1, "size": self.size, "tokens": self.shape.tokens}


PROXY = Setting("proxy", ProxySettings())
