"""The way into a store from Python. The command line is a thin layer over it."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpusmill.audit.search import Found, search
from corpusmill.engine import graph, opening, upkeep
from corpusmill.engine.garbage import find_garbage
from corpusmill.engine.locks import run_markers
from corpusmill.engine.opening import Changes, Place
from corpusmill.engine.planner import Hold, Planner, Targets, refuse_outdated_models
from corpusmill.engine.settings import AUTOMATION
from corpusmill.engine.views import query
from corpusmill.report.asset import ASSET as REPORT
from corpusmill.report.asset import FILE
from hermes_assets.encoder.choice import chosen_anew
from hermes_assets.steps.codes import encode
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node
from io_managers.store import Store
from resources.progress import log
from resources.steps.context import Context

if TYPE_CHECKING:
    import dagster as dg


class WorkFailed(MillError):
    """Some work failed, and all the rest was done."""

    def __init__(self, failed: Mapping[Node, str]) -> None:
        super().__init__("\n".join(f"{node} failed: {why}" for node, why in failed.items()))


class Mill:
    """A store. It holds no state of its own: each call sees the store as it is then."""

    def __init__(self, store: Place = "store") -> None:
        # OpenMP reads this when torch is imported. By default its idle threads spin, which makes
        # the codebook's fit several times slower on a busy machine.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        self.store = Store(Path(store).expanduser().resolve())
        self.last_built: Context | None = None
        """The settings and drops of the last build. Listing a bucket again would be slow."""

    def __repr__(self) -> str:
        return f"Mill({str(self.store.root)!r})"

    def context(self) -> Context:
        return opening.existing(self.store)

    def configure(
        self,
        drops: Place | None = None,
        settings: Mapping[str, Any] | None = None,
        config: Place | None = None,
    ) -> None:
        """Checks and saves settings, and makes the store if it is new. Nothing is built."""
        self.adopt(Changes(drops, settings, config), may_be_empty=True)

    def run(
        self,
        drops: Place | None = None,
        settings: Mapping[str, Any] | None = None,
        config: Place | None = None,
        until: str | None = None,
    ) -> list[str]:
        """Saves the settings, does all that is due, and names what it built."""
        targets = graph.until(until)
        self.adopt(Changes(drops, settings, config))
        return self.build(targets)

    def refit(
        self, *models: str, settings: Mapping[str, Any] | None = None, config: Place | None = None
    ) -> list[str]:
        """Fits these frozen models anew, or all that are in use, and redoes all that follows."""
        frozen = graph.to_refit(models)
        self.adopt(Changes(None, settings, config))
        if models:
            return self.build([*graph.EVERYTHING, *models], refit=frozen)
        with opening.locked(self.store), chosen_anew(self.store):
            return self.build(graph.EVERYTHING, refit=frozen)

    def adopt(self, changes: Changes, may_be_empty: bool = False, save: bool = True) -> Context:
        """Nothing is saved, and no store is made, unless the changes pass every check."""
        context = changes.checked(self.store, may_be_empty)
        if cron := context[AUTOMATION].schedule:
            from corpusmill.orchestration.automation import check_cron

            check_cron(cron)
        if save:
            changes.save(self.store)
        return context

    def build(
        self, targets: Targets, hold: Hold = lambda *_: None, refit: Collection[str] = ()
    ) -> list[str]:
        with opening.locked(self.store) as context:
            self.last_built = context
            states = Planner(context, hold, refit).plan(targets)
            refuse_outdated_models(states)
            upkeep.tidy(context)
            if not any(state.status == "due" for state in states) and not run_markers(self.store):
                return []

            from corpusmill.orchestration.runner import Runner  # Dagster is slow to import.

            (runner := Runner(context, hold, refit)).run(targets)
        if runner.failed:
            raise WorkFailed(runner.failed)
        return list(map(str, runner.built))

    def sql(self, text: str) -> pl.DataFrame:
        """The rows of a DuckDB query over the views."""
        with query(self.context().store, text) as result:
            return pl.DataFrame() if result is None else pl.DataFrame(result.pl())

    def encode(self, texts: Iterable[str]) -> NDArray[np.int64]:
        """(n, stages): the codes that this store gives to documents with these refined texts."""
        if isinstance(texts, str):
            raise TypeError("encode takes a list of texts; for a single one, call encode([text])")
        context = self.context()
        if not (fitted := self.store.published(Node("codebook"))):
            raise SettingsError(f"{self.store.root} has no codebook yet. `run` fits one.")
        refuse_outdated_models([Planner(context).state(fitted.node)])
        return encode(context, fitted, list(texts))

    def search(self, phrase: str, most: int = 8) -> Found:
        """The `buckets` and the `documents` that lie nearest to the phrase."""
        return search(self.context(), phrase, most)

    def report(self) -> Path:
        """Brings the report up to date with what is published, and builds nothing else."""
        node = Node(REPORT.name)

        def hold(other: Node, _: object) -> str | None:
            return None if other == node else "only the report was asked for"

        state = Planner(self.context(), hold).state(node)
        if state.status == "blocked":
            if not ((last := self.store.published(node)) and self.store.holds(last)):
                raise MillError(f"The report {state.reason}, which `corpusmill run` builds.")
            log.warning("This is the last run's report. `corpusmill run` has work to do first.")
        if state.status == "due":
            self.build([node], hold)
        return self.store.root / FILE

    def forget(self, drop: str) -> None:
        """Takes out a drop whose source is gone."""
        with opening.locked(self.store) as context:
            upkeep.forget(context, drop)

    def gc(self, keep: int | None = None) -> tuple[int, int]:
        """Removes what nothing published needs, and gives the number of files and of bytes."""
        from corpusmill.orchestration.erasure import erase_previews

        with opening.locked(self.store) as context:
            garbage = find_garbage(context, keep)
            erase_previews(self.store, garbage)  # First, so that a kill cannot skip it.
            return upkeep.remove(garbage.paths)

    def definitions(self) -> "dg.Definitions":
        """The assets, jobs, sensors and schedule, to merge with those of a Dagster project."""
        from corpusmill.orchestration.assembly import definitions

        return definitions(self.store, alone=False)
