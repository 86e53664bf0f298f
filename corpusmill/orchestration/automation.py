"""The sensors, which launch the asset runs that can run now, and the schedule.

No request has a run key: Dagster remembers those for ever, and the planner decides what is due.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial

import dagster as dg
from pydantic import BaseModel

from corpusmill.engine import opening, orders
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.holds import unattended
from corpusmill.engine.locks import is_held, named_lock
from corpusmill.engine.planner import Hold, Planner, batches, refuse_outdated_models
from corpusmill.engine.settings import AUTOMATION
from corpusmill.orchestration import many_drops
from corpusmill.orchestration.instance import OURS, fail_orphans, is_busy, sync_partitions
from corpusmill.orchestration.jobs import RunConfig, run_everything, targets
from corpusmill.orchestration.many_drops import Launches
from io_managers.errors import MillError, SettingsError
from io_managers.records import Attempt, Node
from io_managers.store import Store
from resources.steps.context import Context, Scope

OFF_SCHEDULE = "0 3 * * *"
BUSY = "A run is under way."

Jobs = Mapping[Scope, dg.JobDefinition]
Look = Callable[[Store, dg.SensorEvaluationContext], Launches | str]
"""Gives the runs to launch, or why there are none."""


def sensors(store: Store, jobs: Jobs, for_many: dg.JobDefinition) -> list[dg.SensorDefinition]:
    sensor = partial(_sensor, store, jobs, for_many)
    return [sensor(new_drops, 15), sensor(standing_orders, 5)]


def _sensor(
    store: Store, jobs: Jobs, for_many: dg.JobDefinition, look: Look, seconds: int
) -> dg.SensorDefinition:
    @dg.sensor(
        name=look.__name__,
        description=look.__doc__,
        jobs=[*jobs.values(), for_many],
        minimum_interval_seconds=seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            found = look(store, context)
        except MillError as error:
            found = str(error)
        if isinstance(found, str):
            return dg.SensorResult(skip_reason=found)
        requests = [
            dg.RunRequest(
                job_name=jobs[ASSETS[batch[0].asset].scope].name,
                asset_selection=[dg.AssetKey(node.asset) for node in batch],
                partition_key=batch[0].partition or None,
                tags=OURS,
            )
            for batch in found.alone
        ]
        requests += [
            dg.RunRequest(
                job_name=for_many.name, run_config={"ops": many_drops.config(group)}, tags=OURS
            )
            for group in found.together
        ]
        return dg.SensorResult(requests)

    return sensor


def new_drops(store: Store, tick: dg.SensorEvaluationContext) -> Launches | str:
    """Carries new and changed drops, and changed settings, through to fresh mixtures."""
    context = opening.existing(store)
    if not _is_free(context, tick.instance):
        return BUSY
    if orders.standing(store):
        return "The sensor standing_orders has work to finish first."
    wanted = targets(None, context[AUTOMATION].auto_export)
    return _next(context, wanted, unattended(context))


class Progress(BaseModel):
    """The cursor of standing_orders: what it has launched, by order."""

    launched: dict[str, set[Node]] = {}
    together: dict[str, set[Node]] = {}


def standing_orders(store: Store, tick: dg.SensorEvaluationContext) -> Launches | str:
    """Finishes what run_everything, the schedule or a backfill has asked for. Leave it on."""
    if not (standing := orders.standing(store)):
        return "Nothing is ordered."
    progress = Progress.model_validate_json(tick.cursor or "{}")
    order = max(standing, key=lambda order: order.id in progress.launched)
    launched = progress.launched.get(order.id, set())
    together = progress.together.get(order.id, set())
    backfill = tick.instance.get_backfill(order.id)
    status = backfill.status.value if backfill else ""
    context = opening.existing(store)
    if status == "REQUESTED" or not _is_free(context, tick.instance):
        return BUSY
    policy = unattended(context)

    def hold(node: Node, attempt: Attempt | None) -> str | None:
        if node in launched:  # As in `corpusmill run`, each is tried once.
            return f"failed: {attempt.error}" if attempt and attempt.error else "it was tried"
        return policy(node, attempt) if order.unattended else None

    found: Launches | str = "The backfill was cancelled."
    try:
        if not status.startswith("CANCEL"):
            found = _next(context, order.targets, hold, together)
    finally:
        if isinstance(found, str):
            orders.close(store, order)
        else:
            launched.update(*found.alone)
            together.update(*found.together)
            progress = Progress(launched={order.id: launched}, together={order.id: together})
            tick.update_cursor(progress.model_dump_json())
    return found


def _is_free(context: Context, instance: dg.DagsterInstance) -> bool:
    fail_orphans(instance, context.store)
    sync_partitions(instance, context)
    return not (is_busy(instance, context.store) or is_held(named_lock(context.store, "store")))


def _next(
    context: Context, wanted: Sequence[str], hold: Hold, tried_together: Container[Node] = ()
) -> Launches | str:
    """A tick is kept for good, so it leaves out an error's later lines, which may quote a text."""
    states = Planner(context, hold).plan(wanted)
    refuse_outdated_models(states)
    held = [f"{s.node}: {s.reason.splitlines()[0]}" for s in states if s.status == "held"]
    if due := batches(states):
        return many_drops.grouped(context.store, due, tried_together)
    return "\n".join(held) or "Nothing is due."


def check_cron(cron: str) -> None:
    try:
        dg.ScheduleDefinition(cron_schedule=cron, job_name="any")
    except dg.DagsterInvalidDefinitionError as error:
        raise SettingsError(f"Setting automation.schedule = {cron!r} is not cron.") from error


def schedule(cron: str | None) -> dg.ScheduleDefinition:
    status = dg.DefaultScheduleStatus.RUNNING if cron else dg.DefaultScheduleStatus.STOPPED

    @dg.schedule(cron_schedule=cron or OFF_SCHEDULE, job=run_everything, default_status=status)
    def scheduled_export() -> dg.RunRequest:
        """Orders all that is due, exports too. It is on when automation.schedule is set."""
        config = RunConfig(unattended=True)
        return dg.RunRequest(run_config=dg.RunConfig(ops={"do_what_is_due": config}))

    return scheduled_export
