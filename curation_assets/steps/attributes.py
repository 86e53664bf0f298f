"""attributes: labels of each document, one column for each of the user's taggers."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real

import numpy as np
import polars as pl

from io_managers.errors import MillError, SettingsError
from io_managers.records import EDITION, Node, Output, Recipe, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, Table
from resources.compute.pieces import Compute
from resources.section import Setting
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from resources.steps.shards import Counts, ShardWork, map_shards
from resources.steps.users import Name, Reference, UsersFunction, find_functions, storable

ATTRIBUTES = Table("attributes", DOC_ID, is_open=True)
TAGGERS: Setting[dict[str, str]] = Setting(
    "taggers",
    {},
    'your own functions, each a column of attributes and corpus: name = "steps.py:function"',
    dict[Name, Reference],
)
CORPUS = """
    FROM (
        SELECT
            doc_id, drop_name, source_id, metadata, refined.text, refined.tokens,
            c1, c2, c3, quality, duplicate_of
        FROM stored.refined JOIN stored.documents USING (doc_id)
        LEFT JOIN stored.codes USING (doc_id) LEFT JOIN stored.duplicates USING (doc_id)
        WHERE outcome <> 'removed'
    ) LEFT JOIN stored.attributes USING (doc_id)
"""
TAKEN = {
    *("doc_id", "drop_name", "source_id", "metadata", "text", "tokens", "c1", "c2", "c3"),
    *("quality", "duplicate_of", "language", "kind", "benchmark"),
}
KINDS = {bool: "bools", int: "numbers", float: "numbers", str: "strings"}

Taggers = Mapping[str, UsersFunction]
Value = bool | int | float | str | None


def _step(context: Context, partition: str) -> Step:
    taken = set(TAKEN)
    for name in context[TAGGERS]:
        if name.lower() in taken:  # SQL ignores case.
            raise SettingsError(f"Setting taggers.{name}: that column's name is taken.")
        taken.add(name.lower())
    taggers = find_functions(TAGGERS.name, context[TAGGERS])
    recipe = {EDITION: 1, "taggers": {name: tagger.identity for name, tagger in taggers.items()}}
    return Step(recipe, partial(_build, recipe, taggers))


def _build(
    recipe: Recipe, taggers: Taggers, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    reads = {"refined": ["doc_id", "outcome", *(["text"] if taggers else [])]}
    work = ShardWork(ATTRIBUTES, reads, partial(_tag_shard, taggers))
    output = map_shards(recipe, work, compute, node, inputs)
    for name, tagger in taggers.items():
        kinds = sorted(kind for kind in set(KINDS.values()) if f"{name}: {kind}" in output.counts)
        if len(kinds) > 1:
            raise MillError(f"{tagger} failed: it gave both {' and '.join(kinds)}.")
    return output


def _tag_shard(taggers: Taggers, refined: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    left = refined.filter(pl.col("outcome") != "removed")
    rows, counts = left.select("doc_id"), Counts()
    for name, tagger in taggers.items():
        read = partial(_value, kinds := list[str]())
        values = tagger.apply(left["doc_id"].to_list(), left["text"].to_list(), read)
        counts |= {f"{name}: {kind}": len(values) - values.count(None) for kind in kinds}
        rows = rows.with_columns(pl.Series(name, values, strict=False))
    return rows, counts


def _value(kinds: list[str], result: object) -> Value:
    """`kinds` holds that of the first value, which the others must share."""
    value: Value
    if result is None:
        return None
    if isinstance(result, bool | np.bool_):
        value = bool(result)
    elif isinstance(result, Integral) and -(2**63) <= int(result) < 2**63:
        value = int(result)
    elif isinstance(result, Real) and not isinstance(result, Integral):
        value = float(result)
    elif isinstance(result, str):
        value = storable(result)
    else:
        raise ValueError(
            f"it gave {type(result).__name__}, and not a bool, a 64-bit number or a string."
        )
    if not kinds:
        kinds.append(KINDS[type(value)])
    elif KINDS[type(value)] != kinds[0]:
        raise ValueError(f"it gave {type(value).__name__} there, after {kinds[0]}.")
    return value


def _preview(store: Store, version: Version) -> Previews:
    return {"first attributes": first_rows(store, version.tables.get(ATTRIBUTES.name, []))}


ASSET = Asset(
    "attributes",
    "curation",
    "drop",
    "One row per document that refinement left: a column for each of your taggers.",
    _step,
    (ATTRIBUTES,),
    deps=("refined_corpus",),
    settings=(TAGGERS,),
    views={"attributes": "FROM stored.attributes", "corpus": CORPUS},
    preview=_preview,
)
