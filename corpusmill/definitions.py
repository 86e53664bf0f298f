"""Dagster's entry point. The store is $CORPUSMILL_STORE, or else ./store."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import dagster as dg

from corpusmill.dagster_assets import DAGSTER_ASSETS, Session
from corpusmill.engine import settings_file
from corpusmill.engine.holds import unattended
from corpusmill.engine.locks import alive
from corpusmill.mill import Mill
from corpusmill.orchestration.automation import export_schedule, new_drops_sensor, run_everything
from io_managers.errors import MillError
from io_managers.store import Store
from io_managers.version_io import VersionIOManager


def definitions(store: Store) -> dg.Definitions:
    @dg.resource(
        description="The store, with its settings and drops as they are when a run starts."
    )
    def mill(context: dg.InitResourceContext) -> Iterator[Session]:
        try:
            store.check()
            opened = Mill(store, settings_file.load(store))
        except MillError as error:
            raise dg.Failure(str(error)) from None
        with alive(store, context.run.run_id if context.run else ""):
            yield Session(opened, unattended(opened, retry=False))

    cron = None
    with suppress(MillError):  # The graph still loads. Runs and the sensor report the error.
        cron = settings_file.load(store).automation.schedule
    job = run_everything(store)
    return dg.Definitions(
        assets=list(DAGSTER_ASSETS.values()),
        jobs=[job],
        sensors=[new_drops_sensor(store, job)],
        schedules=[export_schedule(cron, job)],
        resources={"mill": mill, "io_manager": VersionIOManager(store)},
        executor=dg.in_process_executor,
    )


defs = definitions(Store(Path(os.environ.get("CORPUSMILL_STORE") or "store").resolve()))
