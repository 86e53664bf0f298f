"""The store's Dagster instance: its partitions, and the runs that a kill left behind."""

import re
import shutil
import time
from pathlib import Path

import dagster as dg

from corpusmill.engine.locks import is_held, named_lock, run_markers
from corpusmill.mill import Mill
from io_managers.errors import MillError
from io_managers.store import Store
from resources.steps.asset import Scope

PARTITIONS: dict[Scope, dg.DynamicPartitionsDefinition] = {
    "drop": dg.DynamicPartitionsDefinition(name="drops"),
    "mixture": dg.DynamicPartitionsDefinition(name="mixtures"),
}
UNDER_WAY = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
START_SECONDS = 300


def home(store: Store) -> Path:
    """The instance's folder. It is made elsewhere and moved in, so that a kill cannot halve it."""
    with named_lock(store, "instance"):
        if not (store.root / "dagster").exists():
            (folder := store.scratch()).mkdir()
            shutil.copyfile(Path(__file__).with_name("dagster.yaml"), folder / "dagster.yaml")
            with dg.DagsterInstance.from_config(str(folder)) as instance:
                instance.get_runs_count()
                instance.get_asset_keys()
                instance.all_instigator_state()
            store.move_in(folder, "dagster")
    return store.root / "dagster"


def open_instance(store: Store) -> dg.DagsterInstance:
    """Its storage may have been moved to a database server, whose faults come in many classes."""
    folder = home(store)
    try:
        instance = dg.DagsterInstance.from_config(str(folder))
        instance.get_runs(limit=1)  # Dagster connects on first use.
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = re.sub(r"(?<=://)\S*@", "", " ".join(str(cause).split()))
        raise MillError(f"Cannot open Dagster as {folder}/dagster.yaml says: {reason}") from error
    return instance


def sync_partitions(instance: dg.DagsterInstance, mill: Mill) -> None:
    with named_lock(mill.store, "instance"):
        for scope, definition in PARTITIONS.items():
            name, wanted = str(definition.name), mill.partitions(scope)
            instance.add_dynamic_partitions(name, wanted)
            for gone in set(instance.get_dynamic_partitions(name)) - set(wanted):
                instance.delete_dynamic_partition(name, gone)


def fail_orphans(instance: dg.DagsterInstance, store: Store) -> None:
    """Fails the runs whose process has died, which Dagster would show as running for ever."""
    markers = run_markers(store)
    dead = [run_id for run_id in markers if not is_held(named_lock(store, run_id))]
    unfinished = dg.RunsFilter(statuses=[dg.DagsterRunStatus.NOT_STARTED, *UNDER_WAY])
    for record in instance.get_run_records(unfinished):
        run = record.dagster_run
        silent = time.time() - record.update_timestamp.timestamp() > START_SECONDS
        never_began = silent and run.status in UNDER_WAY and run.run_id not in markers
        if run.run_id in dead or never_began:
            instance.report_run_failed(run, "Its process ended before the run did.")
    for run_id in dead:
        markers[run_id].unlink(missing_ok=True)
