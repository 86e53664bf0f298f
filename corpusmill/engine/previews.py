"""What the mixtures that are due would draw. Nothing is saved."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Planner
from hermes_assets.steps.sampling_manifest import ASSET, request_of
from io_managers.errors import MillError
from io_managers.records import Node
from resources.steps.context import Context


class Preview(NamedTuple):
    """`obstacle` says why there is none. Without all the work that is due, it is not `exact`."""

    mixture: str
    obstacle: str | None = None
    error: str | None = None
    exact: bool = True
    counts: dict[str, int] = {}
    tables: dict[str, pl.DataFrame] = {}


def previews(context: Context) -> Iterator[Preview]:
    planner = Planner(context)
    alone = Planner(
        context, lambda node, _: None if ASSETS[node.asset].scope == "mixture" else "due"
    )
    for name in context.partitions("mixture"):
        if (state := planner.state(node := Node(ASSET.name, name))).status != "due":
            continue
        if not (task := alone.state(node).task):
            yield Preview(name, obstacle=alone.state(node).reason)
            continue
        if alone.state(node).status == "current":
            continue
        try:
            with context.once(request_of, name).drawn(context.compute, task.inputs) as drawn:
                tables = {table.name: rows for table, rows in drawn.tables.items()}
            yield Preview(name, exact=bool(state.task), counts=drawn.counts, tables=tables)
        except MillError as error:
            yield Preview(name, error=str(error), exact=bool(state.task))
