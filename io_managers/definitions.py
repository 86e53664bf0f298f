"""The IO manager. Handling an asset's output publishes it, and loading it gives its rows."""

from collections.abc import Mapping
from pathlib import Path

import dagster as dg
import polars as pl

from io_managers.records import Node, Version
from io_managers.store import Store
from io_managers.tables import MODEL_FILE, Table

IO_MANAGER_KEY = "corpusmill_io"
DROPS = dg.DynamicPartitionsDefinition(name="corpusmill_drops")
MIXTURES = dg.DynamicPartitionsDefinition(name="corpusmill_mixtures")


class StoreIOManager(dg.ConfigurableIOManager):
    """Publishes corpusmill's assets to the store, and loads each as a polars.LazyFrame."""

    root: str
    tables: dg.ResourceDependency[Mapping[str, Table]]

    def handle_output(self, context: dg.OutputContext, obj: Version) -> None:
        Store(Path(self.root)).publish(obj, context.run_id)

    def load_input(self, context: dg.InputContext) -> pl.LazyFrame:
        """The published rows of the partitions asked for. A failed drop may have none."""
        store, asset = Store(Path(self.root)), context.asset_key.path[-1]
        table, partitions = self.tables[asset], _partitions(context, store)
        versions = [v for partition in partitions if (v := store.published(Node(asset, partition)))]
        if not versions and (context.has_partition_key or not context.has_asset_partitions):
            raise dg.Failure(f"The store {self.root} holds no {asset} yet. Materialize it first.")
        frames = [_rows(store, version, table) for version in versions]
        if context.has_asset_partitions and context.asset_partitions_def == MIXTURES:
            frames = [
                frame.select(pl.lit(version.node.partition).alias("mixture"), pl.all())
                for frame, version in zip(frames, versions, strict=True)
            ]
        return pl.concat(frames or [table.frame().lazy()], how="diagonal_relaxed")


def _partitions(context: dg.InputContext, store: Store) -> list[str]:
    """Asked for all, it gives all that the store has: Dagster may not have heard of some."""
    if not context.has_asset_partitions:
        return [""]
    known = context.asset_partitions_def.get_partition_keys(None, context.instance)
    if context.has_partition_key or set(context.asset_partition_keys) != set(known):
        return list(context.asset_partition_keys)
    return [node.partition for node in store.nodes("published", context.asset_key.path[-1])]


def _rows(store: Store, version: Version, table: Table) -> pl.LazyFrame:
    if table is MODEL_FILE:
        model = version.shards[0]
        return table.frame([(str(store.root / model.path), model.checksum)]).lazy()
    files = [store.root / shard.path for shard in version.tables.get(table.name, [])]
    scans = [
        pl.scan_parquet(alike, glob=False, hive_partitioning=False)
        for alike in ([[file] for file in files] if table.is_open else [files])
        if alike
    ]
    rows = pl.concat([table.frame().lazy(), *scans], how="diagonal_relaxed")
    return rows if table.is_open else rows.select(table.schema.names())
