"""Runs a user's query over the views, and prints its rows."""

import csv
import sys
from collections.abc import Iterator
from itertools import chain, islice

from corpusmill.cli.terminal import json_text, print_table, printable, say
from corpusmill.engine.views import query
from io_managers.store import Store
from resources.drops.readers.fields import distinct

TABLE_ROWS = 1000
TABLE_CHARACTERS = 300
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Rows = Iterator[tuple[object, ...]]


def print_rows(store: Store, text: str, output: str) -> None:
    with query(store, text) as result:
        if result is not None:
            {"table": _table, "csv": _csv, "json": _json}[output](
                result.columns, result.iter_rows()
            )


def _table(columns: list[str], rows: Rows) -> None:
    def short(value: object) -> str:
        value = float(f"{value:.7g}") if isinstance(value, float) else value
        text = "NULL" if value is None else str(value).replace("\n", "\\n")
        return text if len(text) <= TABLE_CHARACTERS else f"{text[:TABLE_CHARACTERS]}…"

    print_table(columns, (list(map(short, row)) for row in islice(rows, TABLE_ROWS)))
    if next(rows, None):
        say(f"These are the first {TABLE_ROWS:,} rows. --format csv and json give all.")


def _csv(columns: list[str], rows: Rows) -> None:
    """Text that a spreadsheet would run as a formula gets a quote mark in front."""

    def cell(value: object) -> object:
        if isinstance(value, list | dict):
            return json_text(value)
        if not isinstance(value, str):
            return value
        text = f"'{value}" if value.startswith(FORMULA_STARTS) else value
        return printable(text) if sys.stdout.isatty() else text

    csv.writer(sys.stdout, lineterminator="\n").writerows(
        map(cell, row) for row in chain([columns], rows)
    )


def _json(columns: list[str], rows: Rows) -> None:
    names, opening = distinct(columns), "[\n"
    for row in rows:
        sys.stdout.write(opening + json_text(dict(zip(names, row, strict=True))))
        opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")
