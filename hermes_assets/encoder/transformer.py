"""The configured transformer, loaded once in each process."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import polars as pl

from hermes_assets.encoder.choice import encoder_settings
from hermes_assets.encoder.settings import DEFAULT_MODEL, EncoderSettings
from hermes_assets.quantizer.vectors import BadVector, Floats, squared_lengths
from io_managers.errors import MillError, first_line
from io_managers.records import Recipe
from resources.models.hub import Model, resolve
from resources.steps.context import Context

if TYPE_CHECKING:
    from resources.models.encoder import Encoder

MARKER = "config.json"


class Transformer(NamedTuple):
    model: Model
    settings: EncoderSettings
    threads: int | None

    @classmethod
    def find(cls, context: Context) -> Self:
        settings = encoder_settings(context)
        model = resolve(settings.model, MARKER, context.store)
        return cls(model, settings, context.compute.threads)

    @property
    def recipe(self) -> Recipe:
        always = ("kind", "sample") if self.settings.kind == "distilled" else ("kind",)
        own = self.settings.deciding(*always, without=("model", "column", "sample"))
        return own | {"model": self.model.revision}

    def load(self) -> "Encoder":
        return _load(self.model, self.settings.max_tokens, self.settings.prefix)

    def embed(self, documents: pl.DataFrame) -> Floats:
        vectors = self.load().embed(documents["text"].to_list(), self.threads)
        try:
            squared_lengths(vectors)
        except BadVector as error:
            doc_id = documents["doc_id"][error.row]
            raise MillError(
                f"The encoder gave NaN, infinity or a zero vector for {doc_id}."
            ) from error
        return vectors


def embed(
    texts: Iterable[str],
    model: str = DEFAULT_MODEL,
    max_tokens: int | None = None,
    prefix: str | None = None,
) -> Floats:
    """(n, d) float32 vectors of unit length."""
    if isinstance(texts, str):
        raise TypeError("embed takes a list of texts; for a single one, call embed([text])")
    return _load(_resolved(str(model)), max_tokens, prefix).embed(list(texts))


@lru_cache
def _resolved(name: str) -> Model:
    return resolve(name, MARKER)


@lru_cache(maxsize=1)
def _load(model: Model, max_tokens: int | None, prefix: str | None) -> "Encoder":
    from resources.models.encoder import Encoder

    folder = model.folder()
    try:
        return Encoder(folder, max_tokens, prefix)
    except (OSError, ValueError) as error:
        raise MillError(f"Cannot load the encoder {model.name}: {first_line(error)}") from error
