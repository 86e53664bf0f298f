"""The expert and the judge: an endpoint whose every reply is paid for once, within a budget."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
from pydantic import RootModel

from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.records import Recipe
from io_managers.store import Store
from resources.models import endpoint
from resources.models.chat import Chat, Reply
from resources.progress import advance
from ultrax_assets.training.settings import PaidSettings

CALLS = "models/expert-calls"
QUOTATION = 40  # Characters at the start of a line.

Kept = RootModel[Reply]


def identity(settings: PaidSettings) -> Recipe:
    """All that decides a reply besides the request. The model's name stands for its weights."""
    if not (settings.url and settings.model):
        raise SettingsError(
            "Set both url and model under training.expert (and under training.judge, if it has "
            "either). With (raw, clean) pairs no expert is needed: train-refiner --pairs FILE."
        )
    return settings.model_dump(include={"model", "thinking_off", "max_new_tokens"})


class PaidModel:
    """`used` holds the replies that this object gave, whether it paid for them or found them."""

    def __init__(self, settings: PaidSettings, store: Store) -> None:
        self.settings, self.store = settings, store
        self.folder = f"{CALLS}/{key_of(settings.model)}"
        self.used: dict[str, Reply] = {}

    def ask(self, chats: Sequence[Chat]) -> list[Reply]:
        paths = [f"{self.folder}/{key_of(identity(self.settings), one)}.json" for one in chats]
        new = {}
        for path, one in dict(zip(paths, chats, strict=True)).items():
            if kept := self.store.get(path, Kept):
                self.used[path] = kept.root
            else:
                new[path] = one
        advance(len(chats) - len(new))
        if new:
            self._buy(new)
        return [self.used[path] for path in paths]

    def _buy(self, chats: dict[str, Chat]) -> None:
        settings, paths = self.settings, list(chats)
        paid = sum(1 for _ in (self.store.root / self.folder).glob("*.json"))
        if paid + len(chats) > settings.max_calls:
            raise MillError(
                f"The budget for {settings.model} is spent: {paid:,} calls are paid for, "
                f"{len(chats):,} more are needed now, and max_calls is {settings.max_calls:,}. "
                "Raise it under training.expert or training.judge; nothing is paid for twice."
            )
        for index, reply in endpoint.complete(settings, [*chats.values()], settings.max_new_tokens):
            self.store.put_record(paths[index], Kept(reply))
            self.used[paths[index]] = reply
            advance(1)


def replies_that_quote(store: Store, texts: Iterable[pl.Series]) -> set[Path]:
    """The kept replies that share a long line with any of the texts."""
    lines = [
        (line, str(path))
        for path in (store.root / CALLS).glob("*/*.json")
        if (kept := store.get(str(path.relative_to(store.root)), Kept))
        for line in map(str.strip, kept.root.text.split("\n"))
        if len(line) >= QUOTATION
    ]
    replies = pl.DataFrame(lines, {"start": pl.String, "path": pl.String}, orient="row")
    starts = replies["start"].str.head(QUOTATION)
    quoting: set[Path] = set()
    for part in texts if lines else ():
        found = part.str.extract_many(starts.unique().to_list(), overlapping=True).explode()
        quoting.update(map(Path, replies["path"].filter(starts.is_in(found.implode()))))
    return quoting


def usage(*paid_models: PaidModel) -> dict[str, int]:
    """What some work cost, or would have without the replies that the store had."""
    replies = [reply for paid_model in paid_models for reply in paid_model.used.values()]
    return {
        "calls": len(replies),
        "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
        "reply_tokens": sum(reply.completion_tokens for reply in replies),
    }


def answer(reply: Reply) -> str:
    """The reply without a leading block of thought, or blank lines at its ends."""
    text = reply.text
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    return text.strip("\r\n") if text.strip() else ""
