"""`where`: a user's condition in SQL over the view `corpus`.

Its syntax tree is checked first. It then runs in a database of its own, which can open no file
outside the store's shards.
"""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import duckdb
import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from io_managers.errors import MillError, SettingsError
from io_managers.records import Version
from resources.compute.duck import Connection, Relation, connect, no_rows, open_tables, scan
from resources.compute.pieces import Compute
from resources.privacy.masks import EVERY_KIND
from resources.steps.aligned import aligned
from resources.steps.views import Source, Views, stored_rows

HOMES = ("codes", "attributes", "refined", "documents")
"""A column of `corpus` comes from the first of these tables that has it."""
LISTS = {"range", "generate_series", "unnest", "json_each", "json_tree"}
CLOCKS = re.compile(
    r"now|today|local(time|timestamp)|(get_)?(current|transaction)_(local)?(time|date)\w*"
)
ROW = "corpusmill_row"


class Reads(NamedTuple):
    """`names` may be columns of `corpus`. With a star, any may be meant."""

    views: set[str]
    names: set[str]
    has_star: bool

    def may_name_tags(self, views: Views) -> bool:
        known = {
            name for table in (*HOMES, "duplicates") for name in views.tables[table].table.schema
        }
        return self.has_star or bool(self.names - known - {"corpus"})


@lru_cache
def _nodes(condition: str) -> list[dict[str, Any]]:
    """All nodes of its syntax tree. Only one whole expression parses both bare and in brackets."""
    with connect() as db:
        for query in (f"SELECT 1 WHERE {condition}", f"SELECT ({condition}\n)"):
            ((text,),) = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
            if (tree := msgspec.json.decode(text))["error"]:
                is_syntax = tree["error_type"] == "parser"
                raise SettingsError(tree["error_message"] if is_syntax else "it is no condition")
    return list(_walk(tree))


def _walk(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _walk(branch)


@cache
def _unsteady() -> set[str]:
    with connect() as db:
        volatile = db.sql("FROM duckdb_functions() WHERE stability = 'VOLATILE'")
        return {name for (name,) in volatile.select("function_name").fetchall()} - {"error"}


def reads_of(condition: str, views: Views) -> Reads:
    nodes = _nodes(condition)
    own = {node["key"].lower() for node in nodes if isinstance(node.get("key"), str)}
    names = {name.lower() for node in nodes for name in node.get("column_names", ())}
    called = {node.get("function_name", "") for node in nodes}
    changing = called & _unsteady() | set(filter(CLOCKS.fullmatch, called | names))
    if changing := changing | {"a sample" for node in nodes if node.get("sample")}:
        raise SettingsError(f"{min(changing)} gives another result each time, and a draw must not")
    tables = {".".join(n["qualified_name"]["path"]).lower() for n in nodes if "table_name" in n}
    calls = (n["function"].get("function_name") for n in nodes if n.get("type") == "TABLE_FUNCTION")
    if foreign := tables - own - views.queries.keys() | set(calls) - LISTS:
        raise SettingsError(f"it may read only the store's views, and {min(foreign)} is not one")
    for view in (read := tables & views.queries.keys()):
        if any(source.of_mixtures for source in views.sources([view])):
            raise SettingsError(
                f"it cannot read {view}, which shows the result of a draw. To keep documents "
                "apart, draw them as parts of one mixture"
            )
        if any(source.is_optional for source in views.sources([view])):
            raise SettingsError(
                f"it cannot read {view}, which `corpusmill run` does not always build"
            )
    whole_row = any(node.get("column_names") == ["corpus"] for node in nodes)
    has_star = any(node.get("columns") is True or "index" in node for node in nodes)
    return Reads(read, names, has_star or whole_row)


def check(setting: str, condition: str, views: Views, taggers: Collection[str]) -> None:
    """Tries it on one row of nulls. A tagger's type is not known before it has run."""

    def rows(source: Source) -> Relation:
        tags = [f'NULL AS "{name}"' for name in taggers if source.table.is_open]
        return no_rows(db, source.table).select(", ".join(["*", *tags]))

    try:
        reads = reads_of(condition, views)
        with connect() as db:
            db.execute("SET enable_external_access = false")
            views.create(db, {"corpus", *reads.views}, rows)
            one_row = "(SELECT corpus.* FROM (SELECT 1) LEFT JOIN corpus ON true) AS corpus"
            db.sql(f"FROM {one_row} WHERE ({condition}\n)").fetchall()
            result = db.sql(f"SELECT ({condition}\n) FROM {one_row}")
            result.fetchall()
            if (kind := ", ".join(map(str, result.types))) not in ("BOOLEAN", '"NULL"'):
                raise SettingsError(f"it gives {kind}, and not true or false")
    except (SettingsError, duckdb.Error) as error:
        raise SettingsError(f"Setting {setting} = {condition!r}: {_plain(error)}.") from error


def _plain(error: Exception) -> str:
    return " ".join(str(error).split("\n\n")[0].split()).rstrip(".")


def meeting(
    compute: Compute, inputs: Sequence[Version], views: Views, conditions: Sequence[str]
) -> NDArray[np.bool_]:
    """(conditions, rows of `codes`). Reading shards side by side spares the joins of `corpus`."""
    store, reads = compute.store, [reads_of(condition, views) for condition in conditions]
    met = np.zeros((len(conditions), sum(s.rows for s in store.shards(inputs, "codes"))), bool)
    with open_tables(compute, {}) as db:
        db.execute("SET allowed_directories = ?", [[f"{store.root}/shards/"]])
        db.execute("SET enable_external_access = false")
        views.create(
            db,
            {view for read in reads for view in read.views},
            lambda source: stored_rows(db, store, source, store.ancestors(inputs, source.asset)),
        )
        db.register("offered", _offered(db, compute, inputs, views, reads))
        tests = ", ".join(f"coalesce(({condition}\n)::BOOLEAN, false)" for condition in conditions)
        try:
            for batch in db.sql(f"SELECT {ROW}, {tests} FROM offered AS corpus").to_arrow_reader():
                rows, *results = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
                met[:, rows] = results
        except (duckdb.Error, OSError) as error:
            quoted = textwrap.shorten(EVERY_KIND.text(str(error).split("\n\nLINE")[0]), 200)
            raise MillError(f"where failed on a document: {quoted}") from None
    return met


def _offered(
    db: Connection, compute: Compute, inputs: Sequence[Version], views: Views, reads: list[Reads]
) -> pa.RecordBatchReader:
    """Those columns of `corpus` that the conditions name, and each row's number."""
    store, names = compute.store, {name for read in reads for name in read.names}
    has_star = any(read.has_star for read in reads)
    schemas = {table: views.tables[table].table.schema for table in (*HOMES, "duplicates")}
    if any(read.may_name_tags(views) for read in reads):
        tagged = scan(db, store, store.shards(inputs, "attributes"), differ=True)
        schemas["attributes"] = tagged.limit(0).pl().schema
    with connect() as empty:
        views.create(empty, ["corpus"], lambda source: no_rows(empty, source.table))
        columns = dict.fromkeys([*empty.sql("FROM corpus").columns, *schemas["attributes"]])
    homes = {
        column: next((table for table in HOMES if column in schemas[table]), "duplicates")
        for column in columns
        if has_star or column.lower() in names
    }
    schema = pl.Schema(
        {name: schemas[home][name] for name, home in homes.items()} | {ROW: pl.Int64}
    )
    wanted = {table: [name for name in homes if homes[name] == table] for table in HOMES}
    form = pl.DataFrame(schema=schema).to_arrow().schema

    def batches() -> Iterator[pa.RecordBatch]:
        for first, rows in aligned(store, inputs, wanted):
            rows = rows.with_row_index(ROW, first).with_columns(duplicate_of=None)  # Never drawn.
            yield from rows.select(schema.names()).cast(schema).to_arrow().to_batches(1 << 16)

    return pa.RecordBatchReader.from_batches(form, batches())
