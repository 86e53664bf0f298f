"""The `transformers` refiner: a causal language model that runs in this process."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, PositiveInt, ValidationError, field_validator

from io_managers.errors import MillError, SettingsError, first_line
from io_managers.store import Store
from resources.models.hub import MODEL_FILES, Model, resolve
from resources.section import MaybePath
from ultrax_assets.refiners.language_model.postprocessing import Proposal
from ultrax_assets.refiners.language_model.proposer import (
    SMALLEST_WINDOW,
    PromptSettings,
    Proposer,
    propose,
    read_prompt,
    recipe,
    share_context,
)

if TYPE_CHECKING:
    from resources.models.causal_lm import CausalLM

CARD = "refiner.json"


class Card(BaseModel):
    """What a model from train-refiner was trained with. It lies beside the weights."""

    system_prompt: str
    window_tokens: PositiveInt
    max_new_tokens: PositiveInt


class TransformersSettings(PromptSettings):
    model: MaybePath | None = Field(
        None, description="a Hugging Face name, name@revision, or a folder"
    )
    subfolder: str = Field("", description="where the model lies inside it, such as models/UltraX")
    window_tokens: int = Field(
        12_000, ge=SMALLEST_WINDOW, description="the largest window; less if the context is short"
    )
    batch_tokens: PositiveInt = Field(
        65_536, description="prompt and reply tokens that one batch may grow to; sets the memory"
    )

    @field_validator("subfolder")
    @classmethod
    def _inside_the_model(cls, subfolder: str) -> str:
        path = PurePosixPath(subfolder)
        if path.is_absolute() or ".." in path.parts:
            raise ValueError("must be a relative path inside the model")
        return "/".join(path.parts)


def is_fine_tuned(folder: Path) -> bool:
    return (folder / CARD).is_file()


def transformers_proposer(settings: TransformersSettings, store: Store) -> Proposer:
    if not settings.model:
        raise SettingsError("Set refiner.transformers.model to a Hugging Face name or a folder.")
    model = resolve(settings.model, _inside(settings.subfolder, "config.json"), store)
    prompt = read_prompt(settings.prompt_file)
    if is_fine_tuned(own := Path(settings.model, settings.subfolder)):
        settings, prompt = _as_trained(own / CARD, settings, prompt)
    deciding = settings.model_dump(exclude={"model", "prompt_file"})
    folder = Path(model.name)
    name = PurePosixPath(folder.resolve().name if folder.is_dir() else folder, settings.subfolder)
    return Proposer(
        recipe(prompt, kind="transformers", model=model.revision, **deciding),
        f"{name}@{model.revision[:12]}",
        partial(_propose, settings, model, prompt),
        settings.save_every,
    )


def _as_trained(
    file: Path, settings: TransformersSettings, prompt: str
) -> tuple[TransformersSettings, str]:
    """The model gets the prompt that it knows, and no longer windows than it has seen."""
    try:
        card = Card.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise SettingsError(f"{file} is damaged.") from error
    sizes = {
        "window_tokens": min(settings.window_tokens, card.window_tokens),
        "max_new_tokens": min(settings.max_new_tokens, card.max_new_tokens),
    }
    return settings.model_copy(update=sizes), prompt if settings.prompt_file else card.system_prompt


def _propose(
    settings: TransformersSettings, model: Model, prompt: str, texts: Sequence[str]
) -> list[Proposal]:
    lm = _load_once(model, settings.subfolder, prompt)
    size, reply = share_context(
        lm.context, lm.overhead, settings.window_tokens, settings.max_new_tokens
    )
    complete = partial(lm.complete, max_tokens=reply, batch_tokens=settings.batch_tokens)
    return propose(texts, size, lm.count_tokens, complete)


def load(model: Model, subfolder: str, prompt: str, to_train: bool = False) -> "CausalLM":
    import torch
    from jinja2 import TemplateError
    from safetensors import SafetensorError

    from resources.models.causal_lm import PLAIN_TEMPLATE, CausalLM

    folder = model.folder([_inside(subfolder, pattern) for pattern in MODEL_FILES]) / subfolder
    try:
        if to_train:
            return CausalLM(folder, prompt, torch.float32, PLAIN_TEMPLATE)
        return CausalLM(folder, prompt)
    except (OSError, ValueError, SafetensorError, TemplateError) as error:
        raise MillError(f"Cannot load the model {model.name}: {first_line(error)}") from error


_load_once = lru_cache(maxsize=1)(load)


def _inside(subfolder: str, name: str) -> str:
    return str(PurePosixPath(subfolder, name))
