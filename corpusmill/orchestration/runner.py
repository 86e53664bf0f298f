"""Does all that is due, as Dagster runs in this process."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import dagster as dg

from corpusmill.engine.building import attempt, find_task
from corpusmill.engine.graph import ASSETS, ORDER
from corpusmill.engine.locks import alive
from corpusmill.engine.planner import Hold, Planner, Targets, batches
from corpusmill.orchestration import jobs, many_drops
from corpusmill.orchestration.instance import (
    fail_orphans,
    naming_a_lack_of_room,
    open_instance,
    sync_partitions,
)
from io_managers.errors import DISK_FULL, TOO_LARGE, MillError, plain_message
from io_managers.records import Attempt, Node, Version
from io_managers.store import Store
from resources.progress import log
from resources.steps.context import Context

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
INTERRUPTIONS = ("KeyboardInterrupt", dg.DagsterExecutionInterruptedError.__name__)


@dataclass(eq=False)
class Runner:
    """The caller holds the store's lock. Each node gets at most one run of its own."""

    context: Context
    policy: Hold
    refit: Collection[str]
    built: list[Node] = field(default_factory=list)
    failed: dict[Node, str] = field(default_factory=dict)
    tried_together: set[Node] = field(default_factory=set)

    def run(self, targets: Targets) -> None:
        context = self.context
        resources = jobs.resources(context.store, self)
        by_scope = jobs.asset_jobs(resources)
        for_many = many_drops.job(resources, lambda: nullcontext((context, self._hold)))
        with (
            naming_a_lack_of_room(context.store),
            context.compute.confined(),
            context.compute.connected(),
            open_instance(context.store) as instance,
        ):
            fail_orphans(instance, context.store)
            sync_partitions(instance, context)
            while due := batches(Planner(context, self._hold, self._refit_left).plan(targets)):
                groups, alone = many_drops.grouped(context.store, due, self.tried_together)
                for group in groups:
                    self._materialize_many(instance, for_many, group)
                for batch in alone:
                    self._materialize(instance, by_scope[ASSETS[batch[0].asset].scope], batch)
                if any(node.asset == "raw_documents" for batch in due for node in batch):
                    context.reconsider()

    def running(self, store: Store, run: dg.DagsterRun) -> AbstractContextManager[None]:
        return nullcontext()

    def building(
        self, store: Store, step: dg.AssetExecutionContext, node: Node, refit: bool
    ) -> AbstractContextManager[Version]:
        return attempt(self.context, find_task(self.context, node, self._hold, refit))

    @property
    def _refit_left(self) -> list[str]:
        return [asset for asset in self.refit if Node(asset) not in [*self.built, *self.failed]]

    def _hold(self, node: Node, last: Attempt | None) -> str | None:
        if node in self.failed:
            return f"failed: {self.failed[node]}"
        return "it changed during the run" if node in self.built else self.policy(node, last)

    def _materialize(
        self, instance: dg.DagsterInstance, job: dg.JobDefinition, nodes: list[Node]
    ) -> None:
        assets, partition = [node.asset for node in nodes], nodes[0].partition
        refits = {name: {"config": {"refit": True}} for name in assets if name in self._refit_left}
        log.info("Materializing %s", ", ".join(assets) + (partition and f" of {partition}"))
        selection = list(map(dg.AssetKey, assets))
        result = self._execute(
            instance, job, refits, partition_key=partition or None, asset_selection=selection
        )
        failures = {
            Node(str(event.step_key), partition): _message(event)
            for event in result.get_step_failure_events()
        }
        self.built += [Node(str(e.step_key), partition) for e in result.get_step_success_events()]
        self.failed |= failures
        for message in {DISK_FULL, TOO_LARGE}.intersection(failures.values()):
            raise MillError(message)
        if not result.success and not failures:
            raise MillError(
                f"Dagster run {result.run_id} ended early. `corpusmill ui` shows its log."
            )

    def _materialize_many(
        self, instance: dg.DagsterInstance, job: dg.JobDefinition, nodes: list[Node]
    ) -> None:
        """What fails here is still due, and then fails in a run of its own."""
        assets = sorted({node.asset for node in nodes}, key=ORDER.__getitem__)
        drops = {node.partition for node in nodes}
        log.info("Materializing %s of %d drops", ", ".join(assets), len(drops))
        self.tried_together.update(nodes)
        result = self._execute(instance, job, many_drops.config(nodes))
        for event in result.get_step_failure_events():
            _message(event)
        made = (event.materialization for event in result.get_asset_materialization_events())
        self.built += [Node(each.asset_key.path[-1], str(each.partition)) for each in made]

    def _execute(
        self, instance: dg.DagsterInstance, job: dg.JobDefinition, ops: object, **options: Any
    ) -> dg.ExecuteInProcessResult:
        with alive(self.context.store, run_id := str(uuid.uuid4())):
            config = {**QUIET, "ops": ops}
            return job.execute_in_process(
                config, instance, raise_on_error=False, run_id=run_id, **options
            )


def _message(event: dg.DagsterEvent) -> str:
    """Dagster reports Ctrl-C as a failed step, so that is raised again here."""
    failure = event.step_failure_data
    if failure.user_failure_data:
        return str(failure.user_failure_data.description)
    errors = list(_causes(failure.error))
    if any(error.cls_name in INTERRUPTIONS for error in errors):
        raise KeyboardInterrupt
    return str(plain_message(MillError(errors[-1].message.strip() if errors else "unknown error")))


def _causes(error: Any) -> Iterator[Any]:
    """Dagster wraps the errors of steps and of their outputs."""
    while error:
        yield error
        error = error.cause
