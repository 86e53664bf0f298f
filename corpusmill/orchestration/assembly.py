"""A store's Dagster definitions."""

from contextlib import suppress
from functools import partial

import dagster as dg

from corpusmill.engine import opening
from corpusmill.engine.graph import ASSETS, EVERYTHING, in_use
from corpusmill.engine.settings import AUTOMATION
from corpusmill.orchestration import automation, jobs, many_drops
from corpusmill.orchestration.builder import Builder, unattended_turn
from io_managers.errors import MillError
from io_managers.store import Store
from resources.definitions import asset_spec, dagster_checks


def definitions(store: Store, alone: bool) -> dg.Definitions:
    """Unless they stand `alone`, they set nothing that a host's definitions could set too.

    A whole-corpus asset that the settings do not use is only shown. "Materialize all" would
    otherwise have to build it, or end as a failed backfill. The asset jobs can still build it.
    """
    cron, used = None, set(EVERYTHING)
    with suppress(MillError):  # The graph still loads. Runs and the sensor report the error.
        context = opening.existing(store)
        cron, used = context[AUTOMATION].schedule, in_use(context)
    shown = {name: a for name, a in ASSETS.items() if name not in used and a.scope == "corpus"}
    resources = jobs.resources(store, Builder(alone))
    asset_jobs = jobs.asset_jobs(resources)
    for_many = many_drops.job(resources, partial(unattended_turn, store))
    return dg.Definitions(
        assets=[
            *(asset for asset in jobs.DAGSTER_ASSETS if asset.key.path[-1] not in shown),
            *map(asset_spec, shown.values()),
        ],
        asset_checks=[dagster_checks(asset) for asset in shown.values() if asset.checks],
        jobs=[jobs.run_everything, *asset_jobs.values(), for_many],
        sensors=automation.sensors(store, asset_jobs, for_many),
        schedules=[automation.schedule(cron)],
        resources=resources,
        executor=dg.in_process_executor if alone else None,
    )
