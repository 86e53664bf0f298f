"""The SQL views over a store's published files.

The schema `stored` has tables as they are on disk, a mixture's with its name in front. Each asset
declares the views over them.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import duckdb

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.published import Published
from io_managers.errors import SettingsError
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.duck import Connection, Relation, connect, no_rows, scan

VIEWS = {
    name: text
    for asset in ASSETS.values()
    for name, text in (
        {table.name: f"FROM stored.{table.name}" for table in asset.tables}
        if asset.views is None
        else asset.views
    ).items()
}


@contextmanager
def open_views(store: Store) -> Iterator[Connection]:
    published, shown = Published(store), set(re.findall(r"stored\.(\w+)", " ".join(VIEWS.values())))
    with connect() as db:
        db.execute("CREATE SCHEMA stored; USE stored")
        for asset in ASSETS.values():
            for table in (table for table in asset.tables if table.name in shown):
                rows = _by_mixture if asset.scope == "mixture" else _rows
                versions = published.current(asset.name)
                if asset.name == "duplicates" and not versions:
                    rows, versions = _exact_copies, published.current("prefix_buckets")
                rows(db, store, table, versions).create_view(table.name)
        db.execute("USE main")
        db.execute("; ".join(f"CREATE VIEW {name} AS {text}" for name, text in VIEWS.items()))
        yield db


@contextmanager
def query(store: Store, text: str) -> Iterator[Relation | None]:
    """The result of a user's query, to be read within the block."""
    with open_views(store) as db:
        try:
            yield db.sql(text)
        except duckdb.Error as error:
            raise SettingsError(str(error)) from error


def _rows(db: Connection, store: Store, table: Table, versions: Sequence[Version]) -> Relation:
    shards = [shard for version in versions for shard in version.tables.get(table.name, [])]
    return scan(db, store, shards, table.is_open) if shards else no_rows(db, table)


def _exact_copies(
    db: Connection, store: Store, table: Table, versions: Sequence[Version]
) -> Relation:
    """In a store of release 0.1.0, prefix_buckets holds the duplicates, and all are exact."""
    return _rows(db, store, table, versions).select("doc_id, duplicate_of, 1::DOUBLE AS similarity")


def _by_mixture(
    db: Connection, store: Store, table: Table, versions: Sequence[Version]
) -> Relation:
    rows = no_rows(db, table).select("'' AS mixture, *")
    for version in versions:
        name = version.node.partition.replace("'", "''")
        rows = rows.union(_rows(db, store, table, [version]).select(f"'{name}', *"))
    return rows
