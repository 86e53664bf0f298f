"""Prints users' text as text: no markup, and no escape sequence reaches the terminal."""

import re
import sys
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
UNLIMITED_WIDTH = 400

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode

stdout = Console(markup=False, highlight=False, emoji=False)
if not stdout.is_terminal:
    stdout.width = UNLIMITED_WIDTH


def printable(text: str) -> str:
    return CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "", style: str = "") -> None:
    """A line that is never folded, so that a path in it can be copied."""
    stdout.print(Text(printable(text), style), soft_wrap=True)


def json_text(value: object) -> str:
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(value).decode())


def print_json(value: object) -> None:
    sys.stdout.write(msgspec.json.format(json_text(value)) + "\n")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(columns):
        numbers = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(
            Text(printable(name)), justify="right" if numbers else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    stdout.print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else "" if value is None else str(value)
