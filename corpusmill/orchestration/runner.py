"""Does all that is due, as Dagster runs in this process: one for each partition at each stage."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, field

import dagster as dg

from corpusmill.dagster_assets import DAGSTER_ASSETS, Session
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.locks import alive
from corpusmill.engine.planner import Hold, State, Targets, plan
from corpusmill.mill import Mill
from corpusmill.orchestration.instance import fail_orphans, sync_partitions
from io_managers.errors import DISK_FULL, MillError, plain_message
from io_managers.records import Attempt, Node
from io_managers.version_io import VersionIOManager
from resources.progress import log

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class Runner:
    """The caller holds the store's lock. Each node is tried at most once."""

    mill: Mill
    instance: dg.DagsterInstance
    policy: Hold = lambda *_: None
    refit: Collection[str] = ()
    built: list[Node] = field(default_factory=list)
    failed: dict[Node, str] = field(default_factory=dict)

    def run(self, targets: Targets) -> None:
        fail_orphans(self.instance, self.mill.store)
        sync_partitions(self.instance, self.mill)
        while batches := _batches(plan(self.mill, targets, self._hold, self._refit_left)):
            for batch in batches:
                self._materialize(batch)

    @property
    def _refit_left(self) -> list[str]:
        return [asset for asset in self.refit if Node(asset) not in [*self.built, *self.failed]]

    def _hold(self, node: Node, attempt: Attempt | None) -> str | None:
        if node in self.failed:
            return f"failed: {self.failed[node]}"
        return "it changed during the run" if node in self.built else self.policy(node, attempt)

    def _materialize(self, nodes: list[Node]) -> None:
        store, partition = self.mill.store, nodes[0].partition
        refits = {
            n.asset: {"config": {"refit": True}} for n in nodes if n.asset in self._refit_left
        }
        job = dg.Definitions(
            assets=list(DAGSTER_ASSETS.values()),
            jobs=[dg.define_asset_job("run", selection=[node.asset for node in nodes])],
            resources={
                "mill": Session(self.mill, self._hold),
                "io_manager": VersionIOManager(store),
            },
        ).resolve_job_def("run")
        log.info(
            "Materializing %s",
            ", ".join(node.asset for node in nodes) + (partition and f" of {partition}"),
        )
        with alive(store, run_id := str(uuid.uuid4())):
            result = job.execute_in_process(
                {**QUIET, "ops": refits},
                self.instance,
                partition_key=partition or None,
                raise_on_error=False,
                run_id=run_id,
            )
        done = [Node(str(event.step_key), partition) for event in result.get_step_success_events()]
        failures = {
            Node(str(event.step_key), partition): _message(event)
            for event in result.get_step_failure_events()
        }
        if any("Interrupt" in message.split(":")[0] for message in failures.values()):
            raise KeyboardInterrupt
        self.built += done
        self.failed |= failures
        if DISK_FULL in failures.values():
            raise MillError(DISK_FULL)
        if not result.success and not failures:
            raise MillError(f"Dagster run {run_id} ended early. `corpusmill ui` shows its log.")


def _batches(states: list[State]) -> list[list[Node]]:
    """For each partition, the due nodes that wait for nothing but each other."""
    batches: dict[tuple[str, str], list[Node]] = {}
    for state in states:
        batch = batches.setdefault((ASSETS[state.node.asset].scope, state.node.partition), [])
        if state.status == "due" and set(state.waits_for) <= set(batch):
            batch.append(state.node)
    return [batch for batch in batches.values() if batch]


def _message(event: dg.DagsterEvent) -> str:
    failure = event.step_failure_data
    if failure.user_failure_data:
        return str(failure.user_failure_data.description)
    error = failure.error
    while error and error.cause:  # Dagster wraps errors of steps and of their outputs.
        error = error.cause
    return str(plain_message(MillError(error.message.strip() if error else "unknown error")))
