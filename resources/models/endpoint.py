"""A client for any OpenAI-compatible chat endpoint, such as vLLM's or llama.cpp's.

The key is read from the environment at each use, so these settings can be stored and sent to
workers. It goes to the configured host alone, and is blanked out of every error message.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, PositiveInt, ValidationError, field_validator

from io_managers.errors import MillError, SettingsError, first_line
from resources.models.chat import Chat, Reply
from resources.privacy.masks import masked_message
from resources.section import Section

if TYPE_CHECKING:
    import openai

CONNECT_SECONDS = 10
THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
# The client would add headers from OPENAI_* variables, which were set for another host.
PLAIN_HEADERS = {"host", "accept", "content-length", "content-type", "user-agent"}


class EndpointSettings(Section):
    url: str | None = Field(None, description="the API's root, such as http://localhost:8000/v1")
    model: str | None = Field(
        None, description="the server's name for the model; give new weights a new name"
    )
    key_variable: str = Field(
        "CORPUSMILL_API_KEY",
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="the environment variable that holds the key, if the server needs one",
    )
    thinking_off: bool = Field(
        True, description="send enable_thinking=false; false for an API that refuses the field"
    )
    concurrency: PositiveInt = Field(16, description="requests in flight at a time")
    timeout_seconds: float = Field(600.0, gt=0, description="the wait for one reply")
    retries: int = Field(5, ge=0, description="further tries of a request that failed")

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must look like http://host:port/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password or query; put the key in the environment")
        return url.rstrip("/")

    def address(self) -> tuple[str, str]:
        """The URL and the model, neither of which has a default."""
        if not (self.url and self.model):
            raise SettingsError("A language-model server needs both its url and its model set.")
        return self.url, self.model


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message
    finish_reason: Literal["stop", "length"]


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def complete(
    settings: EndpointSettings, chats: Sequence[Chat], max_tokens: int, temperature: float = 0.0
) -> Iterator[tuple[int, Reply]]:
    """Each chat's index and reply, as they arrive. The first request to fail for good raises."""
    request = {
        "model": settings.address()[1],
        "max_tokens": max_tokens,
        "temperature": temperature,
        **(THINKING_OFF if settings.thinking_off else {}),
    }
    # Unlike an executor's threads, these do not hold up an error or Ctrl-C.
    with (
        _client(settings) as client,
        ThreadPool(min(settings.concurrency, len(chats) or 1)) as threads,
    ):

        def ask(index: int) -> tuple[int, Reply]:
            return index, _ask(settings, client, {**request, "messages": chats[index]})

        yield from threads.imap_unordered(ask, range(len(chats)))


def _ask(settings: EndpointSettings, client: "openai.OpenAI", request: dict[str, Any]) -> Reply:
    """The client retries time-outs, 429 and 5xx by itself, but not a malformed reply."""
    for _ in range(settings.retries + 1):
        body = client.post("/chat/completions", body=request, cast_to=bytes)
        try:
            completion = _Completion.model_validate_json(body)
        except ValidationError as error:
            fault = error.errors()[0]
            problem = f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}"
            continue
        choice, usage = completion.choices[0], completion.usage or _Usage()
        if choice.message.content or choice.finish_reason == "stop":
            return Reply(choice.message.content, choice.finish_reason, **usage.model_dump())
        problem = "it was cut off before it began; is the model thinking?"
    raise MillError(f"The server at {settings.url} gave no usable reply ({problem}).")


def context_tokens(settings: EndpointSettings) -> int | None:
    """The tokens that one request may hold, where the server tells: vLLM and llama.cpp do."""
    url, model = settings.address()
    with _client(settings) as client:
        match _look_up(client, f"{url}/models"):
            case {"data": [*cards]}:
                for card in cards:
                    match card:
                        case {"id": name, "max_model_len": int(tokens)} if name == model:
                            return tokens
        match _look_up(client, f"{url.removesuffix('/v1')}/props"):
            case {"default_generation_settings": {"n_ctx": int(tokens)}} if tokens > 0:
                return tokens
    return None


def _look_up(client: "openai.OpenAI", url: str) -> object:
    import openai

    try:
        return client.get(url, cast_to=object)
    except (openai.NotFoundError, ValueError):
        return None


@contextmanager
def _client(settings: EndpointSettings) -> Iterator["openai.OpenAI"]:
    import openai

    url, _ = settings.address()
    key = os.environ.get(settings.key_variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{settings.key_variable} holds characters that no key can have.")

    def set_headers(request: Any) -> None:
        for name in set(request.headers) - PLAIN_HEADERS:
            del request.headers[name]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    connect = min(CONNECT_SECONDS, settings.timeout_seconds)
    try:
        with openai.OpenAI(
            base_url=url,
            api_key="unused",
            max_retries=settings.retries,
            timeout=openai.Timeout(settings.timeout_seconds, connect=connect),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=urlsplit(url).scheme == "https",  # A proxy could read plain HTTP.
                event_hooks={"request": [set_headers]},
            ),
        ) as client:
            yield client
    except openai.APIError as error:
        problem = _problem(settings, error)
        problem = problem.replace(key, "***") if key else problem
        raise MillError(f"The server at {url} {masked_message(problem)[:500]}") from None


def _problem(settings: EndpointSettings, error: "openai.APIError") -> str:
    import openai

    if isinstance(error, openai.APITimeoutError):
        return f"did not answer in {settings.timeout_seconds:g} s. Raise timeout_seconds."
    if not isinstance(error, openai.APIStatusError):
        return f"cannot be reached: {first_line(error.__cause__ or error)}"
    if error.status_code == 401:
        return f"needs a valid key in the environment variable {settings.key_variable}."
    if error.response.is_redirect:
        return "redirects, which is not followed. Set url to the final address."
    return f"answered {error.status_code}: {' '.join(error.response.text.split())}"
