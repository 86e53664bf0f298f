"""The language model to fine-tune, and the windows that fit it."""

from typing import NamedTuple

import msgspec

from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.models.hub import SMALL_FILES, Model, resolve
from resources.models.token_counts import count_tokens
from ultrax_assets.refiners.language_model.local import Card, TransformersSettings
from ultrax_assets.refiners.language_model.proposer import (
    TEMPLATE_TOKENS,
    read_prompt,
    share_context,
)
from ultrax_assets.training.settings import TrainingSettings


class Base(NamedTuple):
    model: Model
    card: Card

    def measure(self, lines: list[str]) -> list[int]:
        return [tokens - 1 for tokens in count_tokens(self.model, lines)]


def find_base(settings: TrainingSettings, store: Store) -> Base:
    model = resolve(settings.base_model, "config.json", store)
    prompt = read_prompt(settings.fine_tune.prompt_file)
    try:
        config = msgspec.json.decode((model.folder(SMALL_FILES) / "config.json").read_bytes())
        context = int(config.get("text_config", config)["max_position_embeddings"])
    except (KeyError, ValueError) as error:
        raise SettingsError(
            f"Setting training.base_model: the config.json of {model.name} does not tell its "
            "max_position_embeddings."
        ) from error
    largest = settings.fine_tune.window_tokens
    window, reply = share_context(
        context,
        count_tokens(model, [prompt])[0] + TEMPLATE_TOKENS,
        largest,
        min(TransformersSettings().max_new_tokens, largest),
    )
    return Base(model, Card(system_prompt=prompt, window_tokens=window, max_new_tokens=reply))
