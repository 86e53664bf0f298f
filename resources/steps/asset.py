"""How an asset is declared: as `ASSET`, in a file of its own under a package's steps/.

The planner, the views, the settings and Dagster all read that one declaration.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, NamedTuple

import polars as pl

from io_managers.records import Node, Output, Recipe, Version
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.pieces import Compute
from resources.section import Setting
from resources.steps.context import Context, Scope

MOST_OFFENDERS = 100


class Step(NamedTuple):
    """How one partition of an asset is built, from the versions of its `deps`, in their order.

    `about` is for people, such as a model's name beside the recipe's revision. No key holds it.
    `prepare` does the work without which the recipe is not final, such as hashing files.
    `identity` stands for an input in the key. It may leave out tables that the step does not read.
    """

    recipe: Recipe
    build: Callable[[Compute, Node, list[Version]], Output]
    about: Mapping[str, str] = {}
    prepare: Callable[[], None] | None = None
    identity: Callable[[Version], str] = attrgetter("fingerprint")


class Markdown(NamedTuple):
    source: str


Previews = dict[str, pl.DataFrame | Markdown | str | int | float]


class Finding(NamedTuple):
    passed: bool
    message: str
    offenders: Sequence[str] = ()


Check = Callable[[Store, Version], Finding]
"""A diagnostic of a new version. The function's name and docstring are shown in the UI."""


class Sweep(NamedTuple):
    """What `gc` has found: the versions that stay, and the texts that leave, shard by shard."""

    needed: Sequence[Version]
    leaving: Callable[[], Iterable[pl.Series]]


@dataclass(frozen=True)
class Asset:
    name: str
    group: str
    scope: Scope
    description: str
    step: Callable[[Context, str], Step]
    """The step of a partition. It is called for every plan, so it loads no model."""
    tables: tuple[Table, ...]
    """The first is what Dagster counts, describes, and hands to a user's asset."""
    deps: tuple[str, ...] = ()
    only_if: Mapping[str, Callable[[Context, str], bool]] = field(default_factory=dict)
    """Those deps that a partition reads only under some settings."""
    may_lack: tuple[str, ...] = ()
    """Those deps that it is built without, if they have failed."""
    beside: tuple[str, ...] = ()
    """Those per-drop deps that are read for just the documents that its other deps hold."""
    settings: tuple[Setting[Any], ...] = ()
    views: Mapping[str, str] | None = None
    """Queries over the schema `stored`, by name. By default, each table as it is."""
    preview: Callable[[Store, Version], Previews] | None = None
    checks: tuple[Check, ...] = ()
    garbage: Callable[[Context, Sweep], Iterable[Path]] | None = None
    """Its files outside shards/ that `gc` removes."""
    frozen: bool = False
    """Built once, and again only on `refit`."""
    optional: bool = False
    """Built only when it is asked for, or when an asset that is being built reads it."""
    whole_drops: bool = False
    """Leaves out a drop for which any per-drop asset has failed, even one that it does not read."""
    in_place: bool = False
    """Writes over its last file, so no earlier version of it is ever reused."""


def declared_in(package: str) -> list[Asset]:
    steps = import_module(f"{package}.steps")
    return [import_module(f"{steps.__name__}.{m.name}").ASSET for m in iter_modules(steps.__path__)]
