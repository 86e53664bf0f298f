"""The classifier that the settings name, pinned to a revision and a label."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec
import polars as pl
from safetensors import SafetensorError

from hermes_assets.quality.settings import QualitySettings
from io_managers.errors import MillError, SettingsError, first_line
from io_managers.records import Recipe
from io_managers.store import Store
from resources.models.hub import Model, resolve

if TYPE_CHECKING:
    from resources.models.classifier import Classifier

CONFIG = "config.json"


@dataclass(frozen=True)
class Scorer:
    model: Model
    output: int
    max_tokens: int | None

    @property
    def recipe(self) -> Recipe:
        return {"model": self.model.revision, "label": self.output, "max_tokens": self.max_tokens}

    def score(self, documents: pl.DataFrame, threads: int) -> pl.DataFrame:
        """Adds `quality` to a frame with `doc_id` and `text`. Equal texts are scored once."""
        texts = documents["text"].unique(maintain_order=True).to_frame()
        scores = _load(self).score(texts["text"].to_list(), threads)
        scored = documents.join(texts.with_columns(quality=scores), "text", maintain_order="left")
        if len(bad := scored.filter(~pl.col("quality").is_finite())):
            raise MillError(f"{self.model.name} gave NaN or infinity for {bad['doc_id'][0]}.")
        return scored


def find_scorer(settings: QualitySettings, store: Store) -> Scorer:
    """Reads only the model's configuration, so a wrong choice is refused before any work."""
    model = resolve(settings.model, CONFIG, store)
    labels = _labels(model)
    if settings.label is None and len(labels) == 1:
        return Scorer(model, 0, settings.max_tokens)
    if settings.label not in labels:
        problem = f"no label {settings.label}" if settings.label else "several labels"
        choice = f"Set quality.label to the one that marks good text: {', '.join(labels)}."
        raise SettingsError(f"{model.name} has {problem}. {choice}")
    return Scorer(model, labels.index(settings.label), settings.max_tokens)


@lru_cache
def _labels(model: Model) -> list[str]:
    try:
        config = msgspec.json.decode((model.folder([CONFIG]) / CONFIG).read_bytes())
    except msgspec.DecodeError as error:
        raise SettingsError(f"The {CONFIG} of {model.name} is not JSON: {error}") from error
    kinds = config.get("architectures")
    if kinds and not kinds[0].endswith("ForSequenceClassification"):
        raise SettingsError(
            f"quality.model needs a sequence classifier, and {model.name} is a {kinds[0]}."
        )
    if names := config.get("id2label"):
        return [str(names[index]) for index in sorted(names, key=int)]
    return [f"LABEL_{index}" for index in range(config.get("num_labels", 2))]


@lru_cache(maxsize=1)
def _load(scorer: Scorer) -> "Classifier":
    from resources.models.classifier import Classifier

    folder = scorer.model.folder()
    try:
        return Classifier(folder, scorer.max_tokens, scorer.output)
    except (OSError, ValueError, SafetensorError) as error:
        raise MillError(
            f"Cannot load the classifier {scorer.model.name}: {first_line(error)}"
        ) from error
