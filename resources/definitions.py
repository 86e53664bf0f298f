"""The resource that every asset of corpusmill works through, and a declared asset in Dagster."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol, Self

import dagster as dg
import polars as pl

from io_managers.definitions import DROPS, IO_MANAGER_KEY, MIXTURES
from io_managers.errors import MillError, plain_message
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.privacy.masks import EVERY_KIND, masked_message
from resources.progress import log
from resources.steps.asset import MOST_OFFENDERS, Asset, Check, Finding, Markdown
from resources.steps.context import Scope
from resources.steps.previews import masked

RESOURCE_KEY = "corpusmill"
PARTITIONS: dict[Scope, dg.DynamicPartitionsDefinition] = {"drop": DROPS, "mixture": MIXTURES}
REFIT = {"refit": dg.Field(bool, default_value=False, description="Replace the frozen model.")}


class Builder(Protocol):
    """Plans and builds. It lies above the assets, since it has to know them all."""

    def running(self, store: Store, run: dg.DagsterRun) -> AbstractContextManager[None]: ...

    def building(
        self, store: Store, step: dg.AssetExecutionContext, node: Node, refit: bool
    ) -> AbstractContextManager[Version | None]:
        """Gives the version to publish within the block, or None if there is none to build."""


class MillResource(dg.ConfigurableResource[Any]):
    """A corpusmill store. Its corpusmill.toml names the drops, the models and the compute."""

    root: str
    builder: dg.ResourceDependency[Builder]

    @property
    def store(self) -> Store:
        return Store(Path(self.root))

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        assert context.run
        with self.builder.running(self.store, context.run):
            yield self


def asset_spec(asset: Asset) -> dg.AssetSpec:
    columns = [dg.TableColumn(c.name, str(c.dtype), c.description) for c in asset.tables[0].columns]
    return dg.AssetSpec(
        asset.name,
        deps=asset.deps,
        description=asset.description,
        group_name=asset.group,
        partitions_def=PARTITIONS.get(asset.scope),
        metadata={"dagster/column_schema": dg.TableSchema(columns)},
        skippable=True,
    ).with_io_manager_key(IO_MANAGER_KEY)


def dagster_asset(asset: Asset) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=asset.name,
        specs=[asset_spec(asset)],
        check_specs=_check_specs(asset),
        can_subset=True,
        config_schema=REFIT if asset.frozen else None,
        required_resource_keys={RESOURCE_KEY},
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        if not context.selected_asset_keys:
            yield from _check_published(asset, context)
            return
        mill: MillResource = getattr(context.resources, RESOURCE_KEY)
        node = Node(asset.name, "" if asset.scope == "corpus" else context.partition_key)
        refit = asset.frozen and context.op_execution_context.op_config["refit"]
        building = mill.builder.building(mill.store, context, node, refit)
        with reporting_to(context.log), building as version:
            if version:  # The IO manager publishes it, then Dagster records it.
                yield dg.MaterializeResult(
                    value=version,
                    metadata=metadata(mill.store, asset, version),
                    data_version=dg.DataVersion(version.fingerprint),
                    check_results=list(_check(asset, context, mill.store, version)),
                )

    return materialize


def dagster_checks(asset: Asset) -> dg.AssetChecksDefinition:
    """The checks alone, of a whole-corpus asset that is only shown."""

    @dg.multi_asset_check(
        name=f"{asset.name}_checks",
        specs=_check_specs(asset),
        can_subset=True,
        required_resource_keys={RESOURCE_KEY},
    )
    def check(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        yield from _check_published(asset, context)

    return check


Running = dg.AssetExecutionContext | dg.AssetCheckExecutionContext


def _check_specs(asset: Asset) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(check.__name__, asset=asset.name, description=check.__doc__)
        for check in asset.checks
    ]


def _check_published(asset: Asset, context: Running) -> Iterator[dg.AssetCheckResult]:
    store: Store = getattr(context.resources, RESOURCE_KEY).store
    node = Node(asset.name, context.run.tags.get("dagster/partition", ""))
    with reporting_to(context.log):
        if not (version := store.published(node if asset.scope != "corpus" else Node(asset.name))):
            raise MillError(f"There is no {node} to check. Materialize it first.")
        yield from _check(asset, context, store, version)


def _check(
    asset: Asset, context: Running, store: Store, version: Version
) -> Iterator[dg.AssetCheckResult]:
    for check in asset.checks:
        key = dg.AssetCheckKey(dg.AssetKey(asset.name), check.__name__)
        if key in context.selected_asset_check_keys:
            found = finding(check, store, version)
            yield dg.AssetCheckResult(check_name=key.name, **verdict(found))


def finding(check: Check, store: Store, version: Version) -> Finding:
    passed, message, offenders = check(store, version)
    message = masked_message(message)
    if not passed:
        log.warning("%s: %s", version.node, message)
    return Finding(passed, message, offenders)


def verdict(found: Finding) -> dict[str, Any]:
    """The arguments of a check's result."""
    listed = dg.MetadataValue.json(list(found.offenders[:MOST_OFFENDERS]))
    return {
        "passed": found.passed,
        "severity": dg.AssetCheckSeverity.WARN,
        "metadata": {"finding": found.message, "offenders": listed},
    }


class _Forward(logging.Handler):
    def __init__(self, target: logging.Logger) -> None:
        super().__init__()
        self.target = target

    def emit(self, record: logging.LogRecord) -> None:
        self.target.log(record.levelno, masked_message(record.getMessage()))


@contextmanager
def reporting_to(target: logging.Logger) -> Iterator[None]:
    """Copies progress to a run's log, and turns a known error into a plain failure.

    Any other error may quote a document too. If it does, it fails with its traceback masked.
    """
    log.addHandler(handler := _Forward(target))
    try:
        yield
    except Exception as error:
        if message := plain_message(error):
            raise dg.Failure(masked_message(message), allow_retries=False) from None
        trace, quoted = EVERY_KIND.counted("".join(traceback.format_exception(error)))
        if quoted:
            raise dg.Failure(trace, allow_retries=False) from None
        raise
    finally:
        log.removeHandler(handler)


def metadata(store: Store, asset: Asset, version: Version) -> dict[str, Any]:
    rows = "dagster/row_count" if asset.scope == "corpus" else "dagster/partition_row_count"
    values = {
        rows: 1 if asset.frozen else version.rows(asset.tables[0].name),
        **version.about,
        **version.counts,
        **{name: note for name, note in version.notes if isinstance(note, float)},
        **(asset.preview(store, version) if asset.preview else {}),
    }
    return {name: _value(value) for name, value in values.items()}


def _value(value: object) -> object:
    if isinstance(value, Markdown):
        return dg.MetadataValue.md(EVERY_KIND.text(value.source))
    if isinstance(value, pl.DataFrame):
        columns = [dg.TableColumn(name, str(dtype)) for name, dtype in value.schema.items()]
        rounded = value.with_columns(pl.selectors.float().cast(pl.Float64).round(4).fill_nan(None))
        records = [dg.TableRecord(row) for row in masked(rounded).to_dicts()]
        return dg.MetadataValue.table(records, dg.TableSchema(columns))
    return value
