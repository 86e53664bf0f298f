"""Takes the previews of documents that leave the store out of the store's Dagster instance.

Dagster cannot change an event, so the runs that hold such previews are deleted.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing

import dagster as dg

from corpusmill.engine.garbage import Garbage
from corpusmill.engine.graph import ASSETS
from corpusmill.orchestration.instance import OURS, home, open_instance
from io_managers.errors import MillError
from io_managers.store import Store
from resources.definitions import PARTITIONS

ERASING = "dagster/erasing"
"""A file that stays until the databases are rewritten, so that the next `gc` ends a killed one."""
RECORDED_AGAIN = "The run that built it was deleted: it showed documents that have left the store."


def erase_previews(store: Store, garbage: Garbage) -> None:
    if not (store.root / "dagster").exists():
        return
    with open_instance(store) as instance:
        published = {node.partition for node in store.nodes("published", "raw_documents")}
        recorded = instance.get_materialized_partitions(dg.AssetKey("raw_documents"))
        if drops := garbage.drops | (recorded - published):
            (store.root / ERASING).touch()
            _delete_runs(instance, store, set(_showing(instance, garbage, drops)))
        if (store.root / ERASING).exists():
            _record_again(instance, store)
        surviving = set(instance.get_run_ids())
    if (store.root / ERASING).exists():
        _rewrite_databases(store, surviving)
        (store.root / ERASING).unlink()


def _showing(instance: dg.DagsterInstance, garbage: Garbage, drops: set[str]) -> Iterator[str]:
    """The runs of those drops, and of all that reads drops, whose results are no longer needed."""
    needed = {version.fingerprint for version in garbage.needed}
    for asset in (asset for asset in ASSETS.values() if not asset.frozen):
        partitions = sorted(drops) if asset.scope == "drop" else None
        wanted = dg.AssetRecordsFilter(dg.AssetKey(asset.name), asset_partitions=partitions)
        page = instance.fetch_materializations(wanted, 100)
        while page.records:
            for record in page.records:
                tags = getattr(record.asset_materialization, "tags", None) or {}
                if record.run_id and tags.get("dagster/data_version") not in needed:
                    yield record.run_id
            page = instance.fetch_materializations(wanted, 100, page.cursor)
    for drop in drops:  # The error of a user's function may quote a text.
        failed = dg.RunsFilter(
            statuses=[dg.DagsterRunStatus.FAILURE], tags={"dagster/partition": drop}
        )
        for run in instance.get_runs(failed):
            if OURS.items() <= run.tags.items() or run.asset_selection:
                yield run.run_id


def _delete_runs(instance: dg.DagsterInstance, store: Store, runs: set[str]) -> None:
    for run_id in runs:
        shutil.rmtree(home(store) / "storage" / run_id, ignore_errors=True)  # What it printed.
        instance.delete_run(run_id)


def _record_again(instance: dg.DagsterInstance, store: Store) -> None:
    """Dagster keeps a copy of each asset's latest event, and forgets what a deleted run built."""
    for name, asset in ASSETS.items():
        key, versions = dg.AssetKey(name), store.all_published(name)
        latest = instance.get_latest_materialization_event(key)
        is_copied = bool(latest and latest.run_id and not instance.has_run(latest.run_id))
        if is_copied and not versions:
            instance.wipe_assets([key])
        known = instance.get_materialized_partitions(key) if asset.scope in PARTITIONS else {""}
        lost = [version for version in versions if version.node.partition not in known]
        for version in lost or versions[:is_copied]:
            instance.report_runless_asset_event(
                dg.AssetMaterialization(
                    key,
                    RECORDED_AGAIN if lost else None,
                    partition=version.node.partition or None,
                    tags={"dagster/data_version": version.fingerprint},
                )
            )


def _rewrite_databases(store: Store, surviving: set[str]) -> None:
    """SQLite keeps deleted rows in its free pages and its log. Each run has a file of its own."""
    for file in home(store).rglob("*.db"):
        if file.stem not in surviving:
            try:
                with closing(sqlite3.connect(file, timeout=60)) as database:
                    database.execute("VACUUM")
                    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        raise sqlite3.OperationalError("it is in use")
            except sqlite3.Error as error:
                raise MillError(f"Cannot rewrite {file}: {error}. Stop the UI, then gc.") from error
