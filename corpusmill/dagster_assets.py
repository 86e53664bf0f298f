"""Each declared asset as a Dagster asset."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import dagster as dg
import polars as pl

from corpusmill.engine.building import build, find_task
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.locks import writing
from corpusmill.engine.planner import Hold
from corpusmill.mill import Mill
from corpusmill.orchestration.instance import PARTITIONS
from io_managers import schemas
from io_managers.errors import first_line, plain_message
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.progress import log
from resources.steps.asset import Asset, Check, Markdown

REFIT = {"refit": dg.Field(bool, default_value=False, description="Replace the frozen model.")}


class Session(NamedTuple):
    """The resource `mill`."""

    mill: Mill
    hold: Hold


def dagster_asset(asset: Asset) -> dg.AssetsDefinition:
    columns = [
        dg.TableColumn(name, str(dtype), schemas.COLUMNS[name].description)
        for name, dtype in schemas.schema(asset.table).items()
    ]

    @dg.asset(
        name=asset.name,
        group_name=asset.group,
        description=asset.description,
        partitions_def=PARTITIONS.get(asset.scope),
        deps=asset.deps,
        metadata={"dagster/column_schema": dg.TableSchema(columns)},
        check_specs=[
            dg.AssetCheckSpec(check.__name__, asset=asset.name, description=check.__doc__)
            for check in asset.checks
        ],
        config_schema=REFIT if asset.frozen else None,
        required_resource_keys={"mill"},
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        mill, hold = context.resources.mill
        node = Node(asset.name, "" if asset.scope == "corpus" else context.partition_key)
        refit = asset.frozen and context.op_execution_context.op_config["refit"]
        with reporting_to(context.log), writing(mill.store):
            if asset.optional and _swept_along(context, mill, asset):
                yield _unused(asset)
                return
            task = find_task(mill, node, hold, refit)
            with _attempt(mill.store, node, task.key):
                version = build(mill, task)
                metadata = _metadata(mill.store, asset, version)
                results = [_result(check, mill.store, version) for check in asset.checks]
                # The IO manager publishes the version, then Dagster records it.
                data_version = dg.DataVersion(version.fingerprint)
                yield dg.MaterializeResult(
                    value=version,
                    metadata=metadata,
                    data_version=data_version,
                    check_results=results,
                )

    return materialize


def _swept_along(context: dg.AssetExecutionContext, mill: Mill, asset: Asset) -> bool:
    """Whether a backfill from the drops onward has reached an asset that nothing needs."""
    backfill_id = context.run.tags.get("dagster/backfill")
    backfill = context.instance.get_backfill(backfill_id) if backfill_id else None
    selection = (backfill.asset_selection or []) if backfill else []
    from_drops = dg.AssetKey("raw_documents") in selection
    return from_drops and asset.name not in mill.optional_assets_in_use()


def _unused(asset: Asset) -> dg.MaterializeResult[None]:
    """Without a materialization, the backfill would skip all that lies downstream."""
    note = {"not built": "The settings do not use it. Materialize it by itself to build it."}
    checks = [
        dg.AssetCheckResult(check_name=c.__name__, passed=True, metadata=note) for c in asset.checks
    ]
    return dg.MaterializeResult(metadata=note, check_results=checks)


@contextmanager
def _attempt(store: Store, node: Node, key: str) -> Iterator[None]:
    """The record outlives a kill, so the next run knows that Dagster's log may be behind."""
    store.begin(node, key)
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            store.fail(node, plain_message(error) or f"{type(error).__name__}: {first_line(error)}")
        raise
    store.finish(node)


class _Forward(logging.Handler):
    def __init__(self, target: logging.Logger) -> None:
        super().__init__()
        self.target = target

    def emit(self, record: logging.LogRecord) -> None:
        self.target.log(record.levelno, record.getMessage())


@contextmanager
def reporting_to(target: logging.Logger) -> Iterator[None]:
    """Copies progress to a run's log, and turns a known error into a plain failure."""
    log.addHandler(handler := _Forward(target))
    try:
        yield
    except Exception as error:
        if message := plain_message(error):
            raise dg.Failure(message, allow_retries=False) from None
        raise
    finally:
        log.removeHandler(handler)


def _metadata(store: Store, asset: Asset, version: Version) -> dict[str, Any]:
    rows = "dagster/row_count" if asset.scope == "corpus" else "dagster/partition_row_count"
    previews = asset.preview(store, version) if asset.preview else {}
    figures = {name: note for name, note in version.notes.items() if isinstance(note, float)}
    values = {
        rows: version.rows(asset.table),
        **version.about,
        **version.counts,
        **figures,
        **previews,
    }
    return {name: _value(value) for name, value in values.items()}


def _value(value: object) -> object:
    if isinstance(value, Markdown):
        return dg.MetadataValue.md(value.source)
    if isinstance(value, pl.DataFrame):
        columns = [dg.TableColumn(name, str(dtype)) for name, dtype in value.schema.items()]
        rounded = value.with_columns(pl.selectors.float().cast(pl.Float64).round(4).fill_nan(None))
        records = [dg.TableRecord(row) for row in rounded.to_dicts()]
        return dg.MetadataValue.table(records, dg.TableSchema(columns))
    return value


def _result(check: Check, store: Store, version: Version) -> dg.AssetCheckResult:
    passed, message, offenders = check(store, version)
    if not passed:
        log.warning("%s: %s", version.node, message)
    return dg.AssetCheckResult(
        check_name=check.__name__,
        passed=passed,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"finding": message, "offenders": dg.MetadataValue.json(list(offenders))},
    )


DAGSTER_ASSETS = {name: dagster_asset(asset) for name, asset in ASSETS.items()}
