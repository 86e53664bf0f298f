"""The SQL views that the assets declare, over any versions of them.

The schema `stored` has tables as they are on disk, a mixture's with its name in front.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.duck import Connection, Relation, no_rows, scan


class Source(NamedTuple):
    asset: str
    table: Table
    of_mixtures: bool
    is_optional: bool


Rows = Callable[[Source], Relation]


class Views(NamedTuple):
    """Each view's query and each stored table's source, by name."""

    queries: Mapping[str, str]
    tables: Mapping[str, Source]

    def sources(self, views: Collection[str]) -> list[Source]:
        queries = " ".join(self.queries[view] for view in views)
        return [self.tables[name] for name in sorted(set(re.findall(r"stored\.(\w+)", queries)))]

    def create(self, db: Connection, views: Collection[str], rows: Rows) -> None:
        db.execute("CREATE SCHEMA stored; USE stored")
        for source in self.sources(views):
            rows(source).create_view(source.table.name)
        creations = (f"CREATE VIEW {view} AS {self.queries[view]}" for view in views)
        db.execute("; ".join(["USE main", *creations]))


def stored_rows(
    db: Connection, store: Store, source: Source, versions: Sequence[Version]
) -> Relation:
    """A mixture's table of an earlier release lacks some columns. They are null.

    A column that the table does not declare is left out, so only some shards need to have it.
    """
    table = source.table

    def of(versions: Sequence[Version]) -> Relation:
        shards = [shard for version in versions for shard in version.tables.get(table.name, [])]
        rows = scan(db, store, shards, table.is_open) if shards else no_rows(db, table)
        declared = (f'"{column}"' for column in rows.columns if column in table.schema)
        return rows if table.is_open else rows.select(", ".join(declared))

    if not source.of_mixtures:
        return of(versions)
    rows = no_rows(db, table).select("'' AS mixture, *")
    for version in versions:
        name, own = version.node.partition.replace("'", "''"), of([version])
        columns = (f'"{column}"' if column in own.columns else "NULL" for column in table.schema)
        rows = rows.union(own.select(f"'{name}', {', '.join(columns)}"))
    return rows
