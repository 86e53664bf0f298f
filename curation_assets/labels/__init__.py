"""The built-in labels of a text: its language and its kind. Each depends on that text alone."""

from importlib.metadata import version

import polars as pl

from curation_assets.labels.kind import kinds
from curation_assets.labels.language import NO_LANGUAGE, languages
from io_managers.records import EDITION, Recipe

__all__ = ["label", "recipe"]

SCHEMA = {"language": pl.String, "kind": pl.String}
BATCH_TEXTS = 2048  # Bounds the arrays of a batch to some tens of MB.


def recipe() -> Recipe:
    """All that decides the labels. py3langid's release names the model that it carries."""
    return {EDITION: 1, "py3langid": version("py3langid")}


def label(texts: pl.Series) -> pl.DataFrame:
    """One row for each text. Only prose and maths have a language."""
    texts = texts.cast(pl.String).fill_null("")
    starts = range(0, len(texts), BATCH_TEXTS)
    batches = [_label_batch(texts.slice(start, BATCH_TEXTS).to_list()) for start in starts]
    return pl.concat([pl.DataFrame(schema=SCHEMA), *batches])


def _label_batch(texts: list[str]) -> pl.DataFrame:
    found = kinds(texts)
    written = found.is_in(["prose", "maths"]).arg_true()
    spoken = pl.repeat(None, len(texts), dtype=pl.String, eager=True)
    if len(written):
        spoken = spoken.scatter(written, languages([texts[row] for row in written]))
    language, kind = pl.col("language"), pl.col("kind")
    is_gibberish = (kind == "prose") & (language == NO_LANGUAGE)
    return pl.DataFrame({"language": spoken, "kind": found}).select(
        language=pl.when(language != NO_LANGUAGE).then(language),
        kind=pl.when(is_gibberish).then(pl.lit("other")).otherwise(kind),
    )
