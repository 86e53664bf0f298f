"""What the two backends share: their common settings, and the way from texts to programs."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, PositiveInt

from io_managers.digests import key_of
from io_managers.errors import SettingsError, first_line
from io_managers.records import EDITION, Recipe
from resources.models.chat import Reply
from resources.progress import advance
from resources.section import MaybePath, Section
from ultrax_assets.refiners.language_model.postprocessing import Proposal, merge_replies
from ultrax_assets.refiners.language_model.windows import Measure, split_windows

LANGUAGE_MODEL_EDITION = 1
DEFAULT_PROMPT = Path(__file__).with_name("system_prompt.txt")
SMALLEST_WINDOW = 64
TEMPLATE_TOKENS = 128  # Set aside for what the chat template adds.

Complete = Callable[[list[str]], Iterator[tuple[int, Reply]]]


class PromptSettings(Section):
    prompt_file: MaybePath | None = Field(
        None, description="a file with the system prompt that the model expects; else our own"
    )
    max_new_tokens: PositiveInt = Field(
        4096, description="the longest reply for one window; at most a quarter of the context"
    )
    save_every: PositiveInt = Field(
        128, description="documents handled together and then saved; a kill loses no more"
    )


class Proposer(NamedTuple):
    """A language model, ready to propose programs.

    `name` is for lineage. `propose` can be pickled, and loads what it needs when called.
    """

    recipe: Recipe
    name: str
    propose: Callable[[Sequence[str]], list[Proposal]]
    save_every: int


def read_prompt(file: str | None, default: Path = DEFAULT_PROMPT) -> str:
    path = Path(file).expanduser() if file else default
    try:
        prompt = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot read the prompt file {path}: {first_line(error)}") from error
    if not prompt:
        raise SettingsError(f"The prompt file {path} is empty.")
    return prompt


def recipe(prompt: str, **deciding: object) -> Recipe:
    return {EDITION: LANGUAGE_MODEL_EDITION, "prompt": key_of(prompt), **deciding}


def share_context(context: int, prompt: int, window: int, reply: int) -> tuple[int, int]:
    """The sizes of a window and a reply, cut down to fit the context beside the prompt."""
    reply = min(reply, context // 4)
    room = context - prompt - reply
    if room < SMALLEST_WINDOW:
        raise SettingsError(
            f"A context of {context} tokens leaves no room for text beside the system prompt. "
            "Use a shorter prompt_file or a longer context."
        )
    return min(window, room), reply


def propose(
    texts: Sequence[str], size: int, measure: Measure, complete: Complete
) -> list[Proposal]:
    """`complete` answers window texts in any order, each with its index."""
    windows = [split_windows(text, size, measure) for text in texts]
    owners = [document for document, parts in enumerate(windows) for _ in parts]
    replies: list[dict[int, Reply]] = [{} for _ in texts]
    shown = [window.text for parts in windows for window in parts]
    advance(0 if shown else len(texts))
    for done, (index, reply) in enumerate(complete(shown)):
        replies[owners[index]][index] = reply
        # By the share of the windows: a batch mixes documents, so most of them finish last.
        advance((done + 1) * len(texts) // len(shown) - done * len(texts) // len(shown))
    return [
        merge_replies(text, parts, [found[index] for index in sorted(found)])
        for text, parts, found in zip(texts, windows, replies, strict=True)
    ]
