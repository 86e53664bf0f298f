"""What a step may look at: a store with its settings and drops, as they are at one moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings
from resources.drops.listing import Drop, find_drops
from resources.drops.readers import InputSettings
from resources.drops.remote import checked_url, is_url
from resources.models.hub import Model, resolve
from resources.models.token_counts import TOKENIZER_FILE
from resources.models.token_ends import Ends, ends_of
from resources.section import Located, MaybePath, Section, Setting
from resources.steps.views import Views

Scope = Literal["drop", "corpus", "mixture"]
Value = TypeVar("Value")


def _locate_drops(value: str, base: Path) -> str:
    return checked_url(value) if is_url(value) else str((base / Path(value).expanduser()).resolve())


DROPS: Setting[str | None] = Setting(
    "drops",
    None,
    "a file, or a folder with a subfolder for each drop; local or a URL",
    Annotated[str, Located(_locate_drops)] | None,
)
TOKENIZER = Setting(
    "tokenizer", "openai-community/gpt2", "the trainer's; budgets count its tokens", MaybePath
)
COMPUTE = Setting("compute", ComputeSettings())
MIXTURE_NAMES: Setting[Mapping[str, object]] = Setting("mixtures", {})
TAGGER_NAMES: Setting[Mapping[str, object]] = Setting("taggers", {})
INPUT_FORM = Setting("input", InputSettings())


@dataclass(frozen=True)
class Context:
    store: Store
    settings: Section
    views: Views
    _results: dict[object, Any] = field(default_factory=dict, repr=False)

    def __getitem__(self, setting: Setting[Value]) -> Value:
        return cast(Value, getattr(self.settings, setting.name))

    def once(self, function: Callable[..., Value], *arguments: object) -> Value:
        """`function(self, *arguments)`, worked out only the first time."""
        if (key := (function, arguments)) not in self._results:
            self._results[key] = function(self, *arguments)
        return cast(Value, self._results[key])

    def reconsider(self) -> None:
        """Forgets those results, since some follow from how many documents have been read."""
        self._results.clear()

    @cached_property
    def compute(self) -> Compute:
        source = self[DROPS]
        local = [Path(source)] if source and Path(source).exists() else []
        return Compute(self.store, self[COMPUTE], local)

    @cached_property
    def tokenizer(self) -> Model:
        return resolve(self[TOKENIZER], TOKENIZER_FILE, self.store)

    @cached_property
    def token_ends(self) -> Ends:
        return ends_of(self.tokenizer, self.store)

    @cached_property
    def found(self) -> list[Drop]:
        """All that the source holds now, folders without a readable file too."""
        source = self[DROPS]
        try:
            return find_drops(source, self.store.root, self[INPUT_FORM]) if source else []
        except OSError as error:
            raise SettingsError(f"Cannot read {source}: {error.strerror}") from error

    @cached_property
    def drops(self) -> dict[str, Drop]:
        return {drop.key: drop for drop in self.found if drop.files or drop.errors}

    def partitions(self, scope: Scope) -> list[str]:
        """A drop whose source has vanished is still a partition."""
        if scope == "drop":
            stored = self.store.nodes("published", "raw_documents")
            return sorted({*self.drops, *(node.partition for node in stored)})
        return list(self[MIXTURE_NAMES]) if scope == "mixture" else [""]
