"""Each pool's share of the budget: its L1 bucket's weight, times its mass in that bucket."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from hermes_assets.sampler.settings import NAMED_WEIGHTS, MixtureSettings
from io_managers.errors import MillError, SettingsError


class Weights(BaseModel):
    """Weights by c1, at any scale. A bucket that is not named has none."""

    codebook: str
    weights: dict[NonNegativeInt, Annotated[float, Field(ge=0, le=1e18, allow_inf_nan=False)]]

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


def with_shares(
    pools: pl.DataFrame, mixture: MixtureSettings, given: Mapping[int, float] | None
) -> pl.DataFrame:
    """Adds `share`, which sums to 1."""
    size = pl.col("tokens" if mixture.draw == "quota" else "documents")
    if given is not None:
        outer = pl.col("c1").replace_strict(given, default=0.0, return_dtype=pl.Float64)
    else:
        outer = size.sum().over("c1") if mixture.outer == "natural" else pl.lit(1.0)
    inner = size / size.sum() if mixture.mass == "proportional" else 1 / pl.len()
    pools = pools.with_columns(share=outer * inner.over("c1"))
    if not pools["share"].sum():
        raise MillError("The weights give nothing to any bucket that holds documents.")
    return pools.with_columns(pl.col("share") / pl.col("share").sum())
