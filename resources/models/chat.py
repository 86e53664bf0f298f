"""What goes to a chat model and what comes back, whether it runs here or behind a server."""

from typing import Literal, NamedTuple

Chat = list[dict[str, str]]


class Reply(NamedTuple):
    """`finish_reason` is "length" for a reply that was cut off. Unreported token counts are 0."""

    text: str
    finish_reason: Literal["stop", "length"] = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0


def chat(system: str, user: str) -> Chat:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
