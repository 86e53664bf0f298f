"""Opens a store, and saves the settings that come with a call."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from corpusmill.engine import graph, settings_file
from corpusmill.engine.locks import named_lock, writing
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.drops.remote import is_url
from resources.section import Section
from resources.steps.context import COMPUTE, DROPS, Context

Place = str | os.PathLike[str]


def existing(store: Store) -> Context:
    store.check()
    return Context(store, settings_file.load(store), graph.VIEWS)


@contextmanager
def locked(store: Store) -> Iterator[Context]:
    """Makes this the store's only writer. The settings and drops are those after any wait."""
    existing(store)  # No lock file is made where there is no store.
    with writing(store):
        yield existing(store)


@contextmanager
def mirrored(store: Store) -> Iterator[Context]:
    """A read-only store as links in a temporary folder, where work on this machine can write."""
    settings = existing(store).settings
    local = getattr(settings, COMPUTE.name).model_copy(update={"kind": "local"})
    with TemporaryDirectory(prefix="corpusmill-") as mirror:
        for folder, _, files in os.walk(store.root, followlinks=True):
            (own := Path(mirror, Path(folder).relative_to(store.root))).mkdir(exist_ok=True)
            for name in files:
                (own / name).symlink_to(Path(folder, name))
        settings = settings.model_copy(update={COMPUTE.name: local})
        yield Context(Store(Path(mirror)), settings, graph.VIEWS)


class Changes(NamedTuple):
    """The settings that come with a call. A key of `settings` is a dotted path."""

    drops: Place | None = None
    settings: Mapping[str, Any] | None = None
    config: Place | None = None

    def checked(self, store: Store, may_be_empty: bool) -> Context:
        """The store as it would be. Raises unless the drops, models and files are all found."""
        store.check()
        if not any(self):
            settings_file.load(store)
        context = Context(store, self._applied(store)[0], graph.VIEWS)
        _check_drops(context, may_be_empty, moved=DROPS.name in (self.settings or ()))
        _check_names(context.partitions("mixture"))
        context[COMPUTE].check_installed()
        context.token_ends.closing(context.tokenizer)
        for node in graph.main_nodes(context):
            graph.step_of(context, node)
        return context

    def save(self, store: Store) -> None:
        with named_lock(store, "settings"):
            settings_file.save(store, self._applied(store)[1])

    def _applied(self, store: Store) -> tuple[Section, str]:
        drops = os.fspath(self.drops) if self.drops else None
        config = Path(self.config) if self.config else None
        return settings_file.update(store, drops, config, self.settings or {})


def _check_names(mixtures: Sequence[str]) -> None:
    firsts: dict[str, str] = {}
    for name in mixtures:
        if (first := firsts.setdefault(name.lower(), name)) != name:
            raise SettingsError(
                f"The mixtures {first} and {name} differ only by case, so some file systems would "
                "give them one folder. Rename one."
            )


def _check_drops(context: Context, may_be_empty: bool, moved: bool) -> None:
    if not (source := context[DROPS]):
        if may_be_empty:
            return
        raise SettingsError(f"The store {context.store.root} has no drops. Name them: run DROPS.")
    if Path(source).is_relative_to(context.store.root):
        raise SettingsError("The drops cannot lie inside the store. Choose another --store.")
    if context.store.nodes("published", "raw_documents") and not moved:
        return
    if context.drops or (may_be_empty and (is_url(source) or Path(source).is_dir())):
        return
    if not context.found:
        raise SettingsError(f"{source} does not exist.")
    unread = [file for drop in context.found for file in drop.unread][:5]
    raise SettingsError(
        f"{source} has no file of a known format (JSON Lines, Parquet, Arrow, WET, WARC, "
        "CSV, TSV, .txt, .md, or source files as input.source_files allows)."
        f"{' Found: ' + ', '.join(unread) if unread else ''}"
    )
