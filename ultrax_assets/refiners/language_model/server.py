"""The `server` refiner: a language model behind an OpenAI-compatible endpoint.

The server's tokenizer is unknown, so windows are measured in UTF-8 bytes. No token is shorter than
a byte, so a window fits the context in any script.
"""

from collections.abc import Iterator
from functools import partial

from pydantic import Field, PositiveInt, RootModel

from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.models import endpoint
from resources.models.chat import Reply, chat
from ultrax_assets.refiners.language_model.proposer import (
    SMALLEST_WINDOW,
    TEMPLATE_TOKENS,
    PromptSettings,
    Proposer,
    propose,
    read_prompt,
    recipe,
    share_context,
)
from ultrax_assets.refiners.language_model.windows import utf8_bytes


class ServerSettings(PromptSettings, endpoint.EndpointSettings):
    context_tokens: PositiveInt | None = Field(
        None, description="tokens that one request may hold; asked of the server once when unset"
    )
    window_bytes: int = Field(
        48_000, ge=SMALLEST_WINDOW, description="the largest window; less if the context is short"
    )


def server_proposer(settings: ServerSettings, store: Store) -> Proposer:
    _, model = settings.address()
    prompt = read_prompt(settings.prompt_file)
    size, reply = share_context(
        settings.context_tokens or _pinned_context(settings, store),
        len(prompt.encode()) + TEMPLATE_TOKENS,
        settings.window_bytes,
        settings.max_new_tokens,
    )
    sizes = {"window_bytes": size, "max_new_tokens": reply}
    complete = partial(_complete, settings, prompt, reply)
    return Proposer(
        recipe(prompt, kind="server", model=model, thinking_off=settings.thinking_off, **sizes),
        model,
        partial(propose, size=size, measure=utf8_bytes, complete=complete),
        settings.save_every,
    )


def _complete(
    settings: ServerSettings, prompt: str, max_tokens: int, windows: list[str]
) -> Iterator[tuple[int, Reply]]:
    return endpoint.complete(settings, [chat(prompt, window) for window in windows], max_tokens)


def _pinned_context(settings: ServerSettings, store: Store) -> int:
    """The server's first answer is kept, so that planning does not need it to be up."""
    path = f"models/contexts/{key_of(*settings.address())}.json"
    if pinned := store.get(path, RootModel[int]):
        return pinned.root
    tokens = endpoint.context_tokens(settings)
    if tokens is None:
        raise SettingsError(
            f"The server at {settings.url} does not tell the context length of {settings.model}. "
            "Check the url and the model, or set refiner.server.context_tokens."
        )
    if store.exists:
        store.put_record(path, RootModel[int](tokens))
    return tokens
