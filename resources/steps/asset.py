"""How an asset is declared. The planner and the Dagster definitions both read these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from io_managers.records import Version
from io_managers.store import Store

Scope = Literal["drop", "corpus", "mixture"]


class Markdown(NamedTuple):
    source: str


Previews = dict[str, pl.DataFrame | Markdown | str | int | float]


class Finding(NamedTuple):
    passed: bool
    message: str
    offenders: Sequence[str] = ()


Check = Callable[[Store, Version], Finding]
"""A diagnostic of a new version. The function's name and docstring are shown in the UI."""


@dataclass(frozen=True)
class Asset:
    """`table` gives the row count and the column schema.

    A frozen asset is built once, and again only on `refit`. An optional one is built only when it
    is asked for, or when a step `uses` it. `views` are the tables of a whole-corpus asset that
    `corpusmill sql` shows. It is built without those deps in `may_lack` that have failed. An asset
    that is `in_place` writes over its last file, so no earlier version of it is ever reused.
    """

    name: str
    group: str
    scope: Scope
    description: str
    table: str
    deps: tuple[str, ...] = ()
    preview: Callable[[Store, Version], Previews] | None = None
    checks: tuple[Check, ...] = ()
    frozen: bool = False
    optional: bool = False
    views: tuple[str, ...] = ()
    may_lack: tuple[str, ...] = ()
    in_place: bool = False
