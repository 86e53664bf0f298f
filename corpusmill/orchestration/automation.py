"""The job that does all that is due, and the sensor and the schedule that launch it."""

import dagster as dg
from pydantic import Field

from corpusmill.dagster_assets import reporting_to
from corpusmill.engine import settings_file
from corpusmill.engine.building import refit_advice
from corpusmill.engine.graph import EVERYTHING, until
from corpusmill.engine.holds import unattended
from corpusmill.engine.locks import is_held, named_lock, writing
from corpusmill.engine.planner import plan
from corpusmill.mill import Mill
from corpusmill.orchestration.instance import UNDER_WAY, fail_orphans, sync_partitions
from corpusmill.session import run_due
from io_managers.errors import MillError
from io_managers.store import Store

SENSOR_SECONDS = 15
OFF_SCHEDULE = "0 3 * * *"


class RunConfig(dg.Config):
    until: str | None = Field(
        default=None, description="Stop after this asset, which may be optional."
    )
    export: bool = True
    unattended: bool = False


def _assets(export: bool) -> list[str]:
    return [asset for asset in EVERYTHING if export or asset != "training_shards"]


def _request(export: bool) -> dg.RunRequest:
    """It has no run key: Dagster remembers those for ever, and the planner decides what is due."""
    config = RunConfig(export=export, unattended=True)
    return dg.RunRequest(run_config=dg.RunConfig(ops={"do_what_is_due": config}))


def run_everything(store: Store) -> dg.JobDefinition:
    @dg.op(required_resource_keys={"mill"})
    def do_what_is_due(context: dg.OpExecutionContext, config: RunConfig) -> None:
        """Starts a run for each partition that needs work."""
        with reporting_to(context.log), writing(store):
            mill = Mill(store, settings_file.load(store))  # They may have changed during a wait.
            hold = unattended(mill) if config.unattended else lambda *_: None
            assets = until(config.until) if config.until else _assets(config.export)
            outcome = run_due(mill, assets, hold, instance=context.instance)
            context.log.info(f"Materialized {', '.join(map(str, outcome.built)) or 'nothing'}.")
            if outcome.failed:
                raise MillError("\n".join(f"{node}: {why}" for node, why in outcome.failed.items()))

    @dg.job(name="run_everything", description="Does all that is due, like `corpusmill run`.")
    def job() -> None:
        do_what_is_due()

    return job


def new_drops_sensor(store: Store, job: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def new_drops(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Carries new and changed drops, and changed settings, through to fresh mixtures."""
        try:
            return _look(Mill(store, settings_file.load(store)), context.instance)
        except MillError as error:
            return dg.SkipReason(str(error))

    return new_drops


def _look(mill: Mill, instance: dg.DagsterInstance) -> dg.RunRequest | dg.SkipReason:
    fail_orphans(instance, mill.store)
    sync_partitions(instance, mill)
    busy = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *UNDER_WAY])
    if instance.get_runs_count(busy) or is_held(named_lock(mill.store, "store")):
        return dg.SkipReason("A run is under way.")
    export = mill.settings.automation.auto_export
    states = plan(mill, _assets(export), unattended(mill))
    for state in states:
        if state.status == "needs refit":
            return dg.SkipReason(refit_advice(state.node, state.reason))
    if any(state.status == "due" for state in states):
        return _request(export)
    held = [f"{state.node}: {state.reason}" for state in states if state.status == "held"]
    return dg.SkipReason("\n".join(held) or "Nothing is due.")


def export_schedule(cron: str | None, job: dg.JobDefinition) -> dg.ScheduleDefinition:
    status = dg.DefaultScheduleStatus.RUNNING if cron else dg.DefaultScheduleStatus.STOPPED

    @dg.schedule(cron_schedule=cron or OFF_SCHEDULE, job=job, default_status=status)
    def scheduled_export() -> dg.RunRequest:
        """Does all that is due, exports too. It is on when automation.schedule is set."""
        return _request(export=True)

    return scheduled_export
