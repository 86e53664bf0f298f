"""Reads benchmark files of any shape, and says which passages of each item to look for."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from io_managers.errors import MillError, SettingsError
from resources.drops.listing import SourceFile
from resources.drops.readers import InputSettings, Reject, is_one_document, read_rows
from resources.drops.readers.csv_header import SEARCHED_LINES
from resources.drops.readers.fields import WHOLE_ROW, distinct

QUESTION = re.compile(
    r"(question|problem|prompt|query|input|instruction|text|ctx|goal|sentence|premise)s?"
    r"(_(stem|text|statement))?|stem",
    re.IGNORECASE,
)
SHORT = 40  # Characters. A shorter field is no question, unless its name says so.


class Item(NamedTuple):
    """`choices` follow the question on a page. `others` are all its further strings."""

    row: int
    question: str
    choices: list[str]
    others: list[str]


def read_items(file: SourceFile) -> Iterator[Item]:
    """A text file has an item on each line. A bad row is an error, since its item could leak."""
    names: dict[str, str] = {}
    try:
        for place, row in enumerate(read_rows(file.path, InputSettings(text_column=WHOLE_ROW))):
            if isinstance(row, Reject):
                raise MillError(f"row {row.number}: {row.reason}")
            if is_one_document(file.name):
                lines = enumerate(row.text.split("\n"), 1)
                yield from (Item(number, line, [], []) for number, line in lines if line.strip())
                continue
            fields = msgspec.json.decode(row.metadata, type=dict)
            if not names and place < SEARCHED_LINES and _is_header(fields):
                names = dict(zip(fields, distinct(map(str.strip, fields.values())), strict=True))
            else:
                yield from _items(row.number, {names.get(k) or k: v for k, v in fields.items()})
    except (MillError, msgspec.DecodeError) as error:
        raise SettingsError(f"Setting set_aside.benchmarks: {file.name}: {error}") from error


def _is_header(fields: dict[str, Any]) -> bool:
    """The reader only numbers a table's columns. Their names may be in one of the first rows."""
    cells = [str(cell).strip() for cell in fields.values()]
    are_names = all(len(cell) < SHORT and "?" not in cell for cell in cells)
    return "column 1" in fields and are_names and any(map(QUESTION.fullmatch, cells))


def _items(row: int, fields: dict[str, Any]) -> Iterator[Item]:
    """The row, and each further item that it holds, as in BIG-bench, SQuAD or PubMedQA."""
    inner: list[dict[str, Any]] = []
    leaves = list(_leaves(fields, "", False, inner))
    plain = [(key, text) for key, text, is_listed in leaves if not is_listed and text.strip()]
    listed = [text for key, text, is_listed in leaves if is_listed and key != "label"]
    named = [place for place, (key, _) in enumerate(plain) if QUESTION.fullmatch(key)]
    long = [place for place, (_, text) in enumerate(plain) if len(text) >= SHORT]
    named.sort(key=lambda place: "question" not in plain[place][0].lower())
    first = (named or long or [0])[0]
    texts = [text for _, text in plain] or [""]
    if leaves:
        choices = listed or [text for text in texts[first + 1 :] if len(text) < 2 * SHORT]
        yield Item(row, texts[first], choices, [*texts[:first], *texts[first + 1 :], *listed])
    for one in inner:
        yield from _items(row, one)


def _leaves(
    value: Any, key: str, is_listed: bool, inner: list[dict[str, Any]]
) -> Iterator[tuple[str, str, bool]]:
    """Each string, and each number of a list, with its key and whether it stands in a list."""
    if isinstance(value, dict):
        is_inner = is_listed or (key and not QUESTION.fullmatch(key))
        if is_inner and any(QUESTION.fullmatch(name) and name != "text" for name in value):
            inner.append(value)
            return
        for name, part in value.items():
            yield from _leaves(part, name, is_listed, inner)
    elif isinstance(value, list):
        for part in value:
            yield from _leaves(part, key, True, inner)
    elif isinstance(value, str) or (is_listed and type(value) in (int, float)):
        yield key, str(value), is_listed
