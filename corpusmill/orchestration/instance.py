"""The store's Dagster instance: its partitions, and the runs that a kill left behind."""

import re
import resource
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.locks import is_held, named_lock, run_markers
from io_managers.errors import DISK_FULL, TOO_LARGE, MillError
from io_managers.store import Store
from resources.definitions import PARTITIONS
from resources.steps.context import Context

OURS = {"corpusmill/job": "true"}
"""The tag of our own jobs' runs. Another run may hold a user's assets too."""
UNDER_WAY = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
START_SECONDS = 300
LEAST_ROOM = 1 << 20
FOREIGN_MARKER_SECONDS = 86_400
CAPTURE_SETTING = re.compile(
    r"(# Steps log .*\n)?compute_logs:\n  module: \S+\n  class: NoOpComputeLogManager\n"
)
"""In format 1's dagster.yaml. It named one of Dagster's private modules."""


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
        if (file := store.root / "dagster" / "dagster.yaml").exists():
            text, found = CAPTURE_SETTING.subn("", file.read_text())
            if found:
                store.put("dagster/dagster.yaml", text.encode())
    return store.root / "dagster"


def open_instance(store: Store) -> dg.DagsterInstance:
    """Its storage may have been moved to a database server, whose faults come in many classes.

    Like an ephemeral instance, it leaves this process's output alone, for the progress bars.
    """
    folder = home(store)
    with dg.DagsterInstance.ephemeral() as ephemeral:
        kind = type(ephemeral.compute_log_manager)
    overrides = {"compute_logs": {"module": kind.__module__, "class": kind.__name__}}
    try:
        instance = dg.DagsterInstance.local_temp(str(folder), overrides)
        instance.get_runs(limit=1)  # Dagster connects on first use.
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        reason = re.sub(r"(?<=://)\S*@", "", " ".join(str(cause).split()))
        raise MillError(f"Cannot open Dagster as {folder}/dagster.yaml says: {reason}") from error
    return instance


@contextmanager
def naming_a_lack_of_room(store: Store) -> Iterator[None]:
    """SQLite calls it an I/O error, or a file that does not open, and Dagster wraps that."""
    try:
        yield
    except Exception as error:
        if shutil.disk_usage(store.root).free < LEAST_ROOM:
            raise MillError(DISK_FULL) from None
        limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
        trace = "".join(traceback.format_exception(error))
        if limit != resource.RLIM_INFINITY and "disk I/O error" in trace:
            raise MillError(TOO_LARGE) from None
        raise


def sync_partitions(instance: dg.DagsterInstance, context: Context) -> None:
    with named_lock(context.store, "instance"):
        for scope, definition in PARTITIONS.items():
            name, wanted = str(definition.name), context.partitions(scope)
            instance.add_dynamic_partitions(name, wanted)
            for gone in set(instance.get_dynamic_partitions(name)) - set(wanted):
                instance.delete_dynamic_partition(name, gone)


def is_ours(run: dg.DagsterRun) -> bool:
    return OURS.items() <= run.tags.items()


def is_busy(instance: dg.DagsterInstance, store: Store) -> bool:
    """Whether a run that builds one of our assets is queued, alive, or has only just started.

    An older run without a marker may be dead. If it lives, its steps take the store's lock.
    """
    keys, markers = set(map(dg.AssetKey, ASSETS)), run_markers(store)
    unfinished = dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *UNDER_WAY])
    return any(
        run.status not in UNDER_WAY or run.run_id in markers or not _is_old(record)
        for record in instance.get_run_records(unfinished)
        if is_ours(run := record.dagster_run) or keys & (run.asset_selection or set())
    )


def _is_old(record: dg.RunRecord) -> bool:
    return time.time() - record.update_timestamp.timestamp() > START_SECONDS


def fail_orphans(instance: dg.DagsterInstance, store: Store) -> None:
    """Fails our runs whose process has died, which Dagster would show as running for ever."""
    markers, dead = run_markers(store), []
    for run_id, marker in markers.items():
        with suppress(FileNotFoundError):  # The run has just ended.
            if not is_held(named_lock(store, run_id)):
                age = time.time() - marker.stat().st_mtime
                if (run := instance.get_run_by_id(run_id)) or age > FOREIGN_MARKER_SECONDS:
                    dead.append((run, marker))  # Else it is another instance's to fail.
    for run, marker in dead:
        if run and not run.is_finished:
            instance.report_run_failed(run, "Its process ended before the run did.")
        marker.unlink(missing_ok=True)
    starting = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTING], tags=OURS)
    for record in instance.get_run_records(starting):
        if _is_old(record) and record.dagster_run.run_id not in markers:
            instance.report_run_failed(record.dagster_run, "Its process never began.")
