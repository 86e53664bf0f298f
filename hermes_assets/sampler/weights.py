"""Each pool's share of the budget: its L1 bucket's weight, times its mass in that bucket."""

from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from hermes_assets.sampler.pools import Rules
from hermes_assets.sampler.settings import NAMED_WEIGHTS
from io_managers.errors import MillError, SettingsError
from io_managers.tables import CODE

Weight = Annotated[float, Field(ge=0, le=1e18, allow_inf_nan=False)]


class Weights(BaseModel, extra="forbid"):
    """Weights by c1, at any scale. A bucket that is not named has the default."""

    codebook: str
    weights: dict[NonNegativeInt, Weight]
    default: Weight = 0

    def check(self, codebook: str, size: int) -> None:
        if self.codebook != codebook:
            raise MillError(
                f"The weights were made for codebook {self.codebook}, and the store's is "
                f"{codebook}. Bucket numbers mean something else in each."
            )
        if (last := max(self.weights, default=0)) >= size:
            raise MillError(f"The weights name bucket {last}, and c1 ends at {size - 1}.")


def read_weights(path: str) -> Weights:
    try:
        return Weights.model_validate_json(Path(path).read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise SettingsError(
            f"outer is one of {', '.join(NAMED_WEIGHTS)}, or a file of weights: {error}"
        ) from error
    except ValidationError as error:
        problem = error.errors()[0]
        raise SettingsError(
            f'{path} must look like {{"codebook": "ID", "weights": {{"0": 0.7, "5": 0.3}}}}. '
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from error


def with_shares(pools: pl.DataFrame, rules: Rules, given: Weights | None) -> pl.DataFrame:
    """Adds `share`, which sums to 1, and `plain_share`, which is what it is without `topics`."""
    settings = rules.settings
    size = pl.col("tokens" if settings.draw == "quota" else "documents")
    if given:
        outer = pl.col("c1").replace_strict(
            given.weights, default=given.default, return_dtype=pl.Float64
        )
    else:
        outer = size.sum().over("c1") if settings.outer == "natural" else pl.lit(1.0)
    if settings.mass == "proportional":
        inner = size / size.sum().over("c1")
    else:
        inner = size / size.sum().over(CODE) / pl.struct(CODE).n_unique().over("c1")
    factor = pl.lit(pl.Series(rules.factors, dtype=pl.Float64)).gather("topic")
    pools = pools.with_columns(plain_share=outer * inner, share=outer * inner * factor)
    shares = pl.col("plain_share", "share")
    return pools.with_columns((shares / shares.sum()).fill_nan(0))
