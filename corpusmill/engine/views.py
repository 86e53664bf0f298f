"""The SQL views over a store's published files."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from corpusmill.engine.graph import VIEWS
from corpusmill.engine.published import Published
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.compute.duck import Connection, Relation, connect
from resources.steps.views import Source, stored_rows

EXACT_COPIES = "doc_id, duplicate_of, 1::DOUBLE AS similarity"


@contextmanager
def open_views(store: Store) -> Iterator[Connection]:
    published = Published(store)

    def rows(source: Source) -> Relation:
        """In a store of release 0.1.0, prefix_buckets holds the duplicates, and all are exact."""
        versions = published.current(source.asset)
        if source.asset == "duplicates" and not versions:
            versions = published.current("prefix_buckets")
            return stored_rows(db, store, source, versions).select(EXACT_COPIES)
        return stored_rows(db, store, source, versions)

    with connect() as db:
        VIEWS.create(db, VIEWS.queries, rows)
        yield db


@contextmanager
def query(store: Store, text: str) -> Iterator[Relation | None]:
    """The result of a user's query, to be read within the block."""
    with open_views(store) as db:
        try:
            yield db.sql(text)
        except duckdb.Error as error:
            raise SettingsError(str(error)) from error
