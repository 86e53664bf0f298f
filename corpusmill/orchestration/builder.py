"""What an asset's step does in a Dagster run: waits its turn, asks the planner, and builds."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass

import dagster as dg

from corpusmill.engine import opening, orders
from corpusmill.engine.building import NotReady, attempt, find_task
from corpusmill.engine.graph import ASSETS, in_use
from corpusmill.engine.holds import unattended
from corpusmill.engine.locks import alive
from corpusmill.engine.planner import Hold, Task
from corpusmill.engine.upkeep import tidy
from corpusmill.orchestration.instance import is_ours
from io_managers.errors import MillError
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.steps.context import Context


@dataclass(frozen=True)
class Builder:
    """`alone` says that the definitions hold no asset of a user's, so that every run is ours."""

    alone: bool

    def running(self, store: Store, run: dg.DagsterRun) -> AbstractContextManager[None]:
        ours = store.exists and (self.alone or is_ours(run))
        return alive(store, run.run_id) if ours else nullcontext()

    @contextmanager
    def building(
        self, store: Store, step: dg.AssetExecutionContext, node: Node, refit: bool
    ) -> Iterator[Version | None]:
        with opening.locked(store) as context, context.compute.confined():
            if ASSETS[node.asset].scope != "drop":
                tidy(context)
            task = _task(context, step, node, refit)
            with attempt(context, task) if task else nullcontext() as version:
                yield version


@contextmanager
def unattended_turn(store: Store) -> Iterator[tuple[Context, Hold]]:
    with opening.locked(store) as context, context.compute.confined(), ExitStack() as cluster:
        with suppress(MillError):  # Each drop's attempt meets it again, and that one counts.
            cluster.enter_context(context.compute.connected())
        yield context, unattended(context, retry=False)


def _task(context: Context, step: dg.AssetExecutionContext, node: Node, refit: bool) -> Task | None:
    """A step that a person chose fails if it is not ready. One that was swept along is skipped."""
    asset, hold = ASSETS[node.asset], unattended(context, retry=False)
    backfill = step.run.tags.get("dagster/backfill")
    if backfill:
        keys = getattr(step.instance.get_backfill(backfill), "asset_selection", None) or []
        selected = [ASSETS[name] for name in ASSETS if dg.AssetKey(name) in keys]
        if any(not other.deps for other in selected):  # It starts from the drops.
            wanted = [other.name for other in selected if other.name in in_use(context)]
            if any(ASSETS[name].scope == "mixture" for name in wanted):  # Dagster leaves them out.
                orders.place(context.store, orders.Order(id=backfill, targets=wanted))
            if asset.name not in wanted:
                step.log.info("Not built: the settings do not use it.")
                return None
            hold = _without_mixtures(hold) if asset.may_lack else hold
    try:
        return find_task(context, node, hold, refit)
    except NotReady as error:
        if not (backfill or "dagster/sensor_name" in step.run.tags):
            raise
        step.log.warning(f"Not built. {error}")
        return None


def _without_mixtures(hold: Hold) -> Hold:
    return lambda node, last: (
        "it follows the backfill"
        if ASSETS[node.asset].scope == "mixture" or ASSETS[node.asset].optional
        else hold(node, last)
    )
