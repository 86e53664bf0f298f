"""The asset jobs, one for each scope since no job can span two partition sets, and their order."""

from importlib import import_module
from typing import Any

import dagster as dg
from pydantic import Field

from corpusmill.engine import graph, opening, orders
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Planner, refuse_outdated_models
from corpusmill.orchestration.instance import OURS
from corpusmill.report.asset import ASSET as REPORT
from io_managers.definitions import IO_MANAGER_KEY, StoreIOManager
from io_managers.store import Store
from resources.definitions import RESOURCE_KEY, Builder, MillResource, dagster_asset, reporting_to
from resources.steps.context import Scope

DAGSTER_ASSETS: list[dg.AssetsDefinition] = [
    *(a for package in graph.PACKAGES for a in import_module(f"{package}.definitions").assets),
    dagster_asset(REPORT),
]
SCOPES: dict[Scope, str] = {"drop": "one drop", "corpus": "the corpus", "mixture": "one mixture"}


def resources(store: Store, builder: Builder) -> dict[str, Any]:
    root, tables = str(store.root), {name: asset.tables[0] for name, asset in ASSETS.items()}
    return {
        RESOURCE_KEY: MillResource(root=root, builder=builder),
        IO_MANAGER_KEY: StoreIOManager(root=root, tables=tables),
    }


def asset_jobs(bound: dict[str, Any]) -> dict[Scope, dg.JobDefinition]:
    """Steps run in one process, whatever a host's executor: a process for each costs seconds."""
    jobs = {
        scope: dg.define_asset_job(
            f"corpusmill_{scope}",
            [name for name, asset in ASSETS.items() if asset.scope == scope],
            description=f"The assets of {what}. The sensors launch those that are due.",
            tags=OURS,
            executor_def=dg.in_process_executor,
        )
        for scope, what in SCOPES.items()
    }
    whole = dg.Definitions(assets=DAGSTER_ASSETS, jobs=list(jobs.values()), resources=bound)
    return {scope: whole.resolve_job_def(job.name) for scope, job in jobs.items()}


def targets(until: str | None, export: bool) -> list[str]:
    return [name for name in graph.until(until) if export or name != "training_shards"]


class RunConfig(dg.Config):
    until: str | None = Field(
        default=None, description="Stop after this asset, which may be optional."
    )
    export: bool = True
    unattended: bool = False


@dg.op
def do_what_is_due(
    context: dg.OpExecutionContext, config: RunConfig, corpusmill: MillResource
) -> None:
    with reporting_to(context.log):
        wanted = targets(config.until, config.export)
        states = Planner(opening.existing(corpusmill.store)).plan(wanted)
        refuse_outdated_models(states)
        order = orders.Order(id=context.run_id, targets=wanted, unattended=config.unattended)
        orders.place(corpusmill.store, order)
        due = ", ".join(str(state.node) for state in states if state.status == "due")
        context.log.info(f"The sensor standing_orders launches what is due: {due or 'nothing'}.")


@dg.job(tags=OURS, executor_def=dg.in_process_executor)
def run_everything() -> None:
    """Orders all that is due, like `corpusmill run`. Asset runs follow, until nothing is left."""
    do_what_is_due()
