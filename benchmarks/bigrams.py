"""A word-bigram model with Kneser-Ney smoothing: a quick judge of a selection of texts."""

from collections.abc import Iterable

import numpy as np
import polars as pl

DISCOUNT, VOCABULARY = 0.75, 500_000


def pairs(texts: Iterable[str]) -> pl.DataFrame:
    """Each word or mark, in lower case and hashed, with the one before it."""
    words = pl.col("text").str.to_lowercase().str.extract_all(r"\w+|[^\w\s]")
    rows = pl.DataFrame({"text": texts}).select(word=words).explode("word")
    return rows.select(pl.col("word").hash(), before=pl.col("word").hash().shift(fill_value=0))


def loss(trained_on: Iterable[str], unseen: pl.DataFrame) -> float:
    """Nats a word on the `pairs` of unseen texts."""
    col = pl.col
    both = pairs(trained_on).group_by("before", "word").agg(uses=pl.len())
    befores = both.group_by("before").agg(total=col("uses").sum(), followers=pl.len())
    words = both.group_by("word").agg(contexts=pl.len())
    rows = (
        unseen.join(both, ["before", "word"], "left")
        .join(befores, "before", "left")
        .join(words, "word", "left")
        .fill_null(0)
    )
    alone = ((col("contexts") - DISCOUNT).clip(0) + DISCOUNT * len(words) / VOCABULARY) / len(both)
    after = ((col("uses") - DISCOUNT).clip(0) + DISCOUNT * col("followers") * alone) / col("total")
    chances = rows.select(pl.when(col("total") > 0).then(after).otherwise(alone)).to_series()
    return float(-np.log(chances.to_numpy()).mean())
