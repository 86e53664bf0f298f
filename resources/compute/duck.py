"""DuckDB in memory, over the store's Parquet files."""

import glob
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from io_managers.errors import MillError
from io_managers.records import Shard
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.pieces import Compute

PARQUET = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, DICTIONARY_SIZE_LIMIT 4096"

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation


@contextmanager
def connect(spill: Path | None = None, **config: str) -> Iterator[Connection]:
    """A private database that downloads nothing, and spills to a folder that it then removes."""
    spill = spill or Path(tempfile.mkdtemp(prefix="corpusmill-"))
    offline = {"autoinstall_known_extensions": "false", "temp_directory": str(spill)}
    try:
        with duckdb.connect(config={**offline, **config}) as db:
            db.execute("SET enable_progress_bar = false")
            yield db
    finally:
        shutil.rmtree(spill, ignore_errors=True)


@contextmanager
def open_tables(compute: Compute, tables: Mapping[str, Sequence[Shard]]) -> Iterator[Connection]:
    """A database for a whole-corpus step, within its memory limit.

    It has a view for each table that has shards.
    """
    limits = {"memory_limit": f"{compute.settings.memory_gb}GB", "threads": str(compute.workers)}
    with connect(compute.store.scratch(), **limits) as db:
        try:
            for table, shards in tables.items():
                if shards:
                    scan(db, compute.store, shards).create_view(table)
            yield db
        except duckdb.OutOfMemoryException as error:
            raise MillError(
                "DuckDB ran out of room. Raise compute.memory_gb, or free some disk space."
            ) from error


def passes_for(compute: Compute, numbers: int) -> int:
    """In how many parts so many 8-byte numbers fit in memory, where they cannot spill."""
    return 1 + int(4 * 8 * numbers / (compute.settings.memory_gb * 1e9))


def scan(db: Connection, store: Store, shards: Sequence[Shard], differ: bool = False) -> Relation:
    """The rows of one or more shards, whose columns may `differ`."""
    return scan_files(db, [f"{store.root}/{shard.path}" for shard in shards], differ)


def scan_files(db: Connection, files: Sequence[str], differ: bool = False) -> Relation:
    """DuckDB expands [ and * even in a list of files, and reads k=v folders as columns."""
    exact = list(map(glob.escape, files))
    return db.read_parquet(exact, hive_partitioning=False, union_by_name=differ)


def no_rows(db: Connection, table: Table) -> Relation:
    return db.from_arrow(table.frame().to_arrow())


def sql_beside(caller: str, name: str) -> str:
    """A longer query, from the folder of the file that runs it."""
    return Path(caller).with_name(f"{name}.sql").read_text()


def write_query(db: Connection, store: Store, table: Table, query: str) -> Shard:
    """Streams a query's rows into one shard of the table."""
    scratch = store.scratch()
    types = no_rows(db, table)
    columns = ", ".join(
        f'"{n}"::{t} AS "{n}"' for n, t in zip(types.columns, types.types, strict=True)
    )
    rows = db.execute(
        f"COPY (SELECT {columns} FROM ({query})) TO $file ({PARQUET})",
        {"file": str(scratch)},
    ).fetchall()[0][0]
    return store.adopt(table.name, scratch, rows)
