"""One run for many drops: it takes them through each asset side by side.

A run for each drop costs Dagster over a second, and from a sensor a new process too. It would also
leave the workers idle whenever a drop has fewer shards than there are workers.
"""

from collections.abc import Callable, Container, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain
from typing import Any, NamedTuple

import dagster as dg
from pydantic import Field

from corpusmill.engine.building import attempt, build_ahead, find_task, record_failure
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Hold
from corpusmill.orchestration.instance import OURS
from io_managers.records import Node
from io_managers.store import Store
from resources.definitions import RESOURCE_KEY, finding, metadata, reporting_to, verdict
from resources.steps.asset import Finding
from resources.steps.context import Context

FEWEST, MOST = 5, 250
OP = "materialize_drops"

Turn = Callable[[], AbstractContextManager[tuple[Context, Hold]]]
"""Gives the store to its one writer."""
Event = dg.AssetMaterialization | dg.AssetCheckEvaluation


class Launches(NamedTuple):
    """The nodes of each run: of those for many drops, and of those for one partition."""

    together: list[list[Node]]
    alone: list[list[Node]]


def grouped(store: Store, batches: list[list[Node]], tried: Container[Node]) -> Launches:
    """Work that has failed or was killed gets a run of its own, where the UI shows its state."""
    troubled = set(store.nodes("attempts"))
    fresh = {
        batch[0]: batch
        for batch in batches
        if ASSETS[batch[0].asset].scope == "drop"
        and not any(node in tried or node in troubled for node in batch)
    }
    was_killed = any(ASSETS[node.asset].scope == "drop" and not node.partition for node in troubled)
    if was_killed or len(fresh) < FEWEST:
        return Launches([], batches)
    own = list(fresh.values())
    together = [list(chain(*own[start : start + MOST])) for start in range(0, len(own), MOST)]
    return Launches(together, [batch for batch in batches if batch[0] not in fresh])


class Wanted(dg.Config):
    drops: dict[str, list[str]] = Field(description="For each asset, the drops to materialize.")


def config(nodes: Sequence[Node]) -> dict[str, Any]:
    drops: dict[str, list[str]] = {}
    for node in nodes:
        drops.setdefault(node.asset, []).append(node.partition)
    return {OP: {"config": {"drops": drops}}}


def job(resources: Mapping[str, Any], turn: Turn) -> dg.JobDefinition:
    @dg.op(name=OP, out={}, required_resource_keys={RESOURCE_KEY})
    def materialize(context: dg.OpExecutionContext, config: Wanted) -> Iterator[Event]:
        failed: set[str] = set()
        with reporting_to(context.log), turn() as (store_context, hold):
            for name in (name for name in ASSETS if name in config.drops):
                nodes = [Node(name, drop) for drop in config.drops[name] if drop not in failed]
                built = yield from _stage(store_context, hold, nodes, context.run_id)
                failed |= {node.partition for node in nodes if node not in built}
        if failed:  # An error may quote a text, which `gc` can erase only from a drop's own run.
            raise dg.Failure(
                f"These drops are left to runs of their own: {', '.join(sorted(failed))}.",
                allow_retries=False,
            )

    @dg.job(resource_defs=resources, tags=OURS, executor_def=dg.in_process_executor)
    def corpusmill_many_drops() -> None:
        """The assets of many drops, side by side. The sensors launch it."""
        materialize()

    return corpusmill_many_drops


def _stage(
    context: Context, hold: Hold, nodes: list[Node], run_id: str
) -> Generator[Event, None, set[Node]]:
    """Builds partitions of one asset, and gives those that did not fail."""
    store, tasks = context.store, []
    for node in nodes:
        try:
            tasks.append(find_task(context, node, hold, refit=False))
        except Exception as error:
            store.begin(node, "")
            record_failure(store, node, error)
    if not tasks:
        return set()
    build_ahead(context, tasks)
    asset, built = ASSETS[nodes[0].asset], {}
    for task in tasks:
        with suppress(Exception), attempt(context, task) as version:
            shown = metadata(store, asset, version)
            findings = {check: finding(check, store, version) for check in asset.checks}
            store.publish(version, run_id)
            tags = {"dagster/data_version": version.fingerprint}
            yield dg.AssetMaterialization(asset.name, None, shown, task.node.partition, tags)
            built[task.node] = findings
    for check in asset.checks if built else ():
        whole = _for_all({node.partition: findings[check] for node, findings in built.items()})
        yield dg.AssetCheckEvaluation(dg.AssetKey(asset.name), check.__name__, **verdict(whole))
    return set(built)


def _for_all(found: Mapping[str, Finding]) -> Finding:
    """Dagster keeps one result of a check for each run, so it stands for all the drops."""
    bad = {drop: own for drop, own in found.items() if not own.passed}
    lines = [f"It holds for {len(found) - len(bad)} of {len(found)} drops."]
    lines += [f"{drop}: {own.message}" for drop, own in bad.items()]
    offenders = [offender for own in bad.values() for offender in own.offenders]
    return Finding(not bad, "\n".join(lines), offenders)
