"""Runs a user's taggers, and makes a typed column of what each gives."""

from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real

import numpy as np
import polars as pl

from io_managers.errors import MillError
from resources.steps.shards import Counts
from resources.steps.users import UsersFunction, storable

KINDS = {bool: "bools", int: "numbers", float: "numbers", str: "strings"}

Taggers = Mapping[str, UsersFunction]
Value = bool | int | float | str | None


def tag(taggers: Taggers, documents: pl.DataFrame) -> tuple[pl.DataFrame, Counts]:
    rows, counts = documents.select("doc_id"), Counts()
    for name, tagger in taggers.items():
        read = partial(_value, kinds := list[str]())
        values = tagger.apply(documents["doc_id"].to_list(), documents["text"].to_list(), read)
        counts |= {f"{name}: {kind}": len(values) - values.count(None) for kind in kinds}
        rows = rows.with_columns(pl.Series(name, values, strict=False))
    return rows, counts


def check_kinds(taggers: Taggers, counts: Counts) -> None:
    """Each shard has one kind of value for a tagger, and all shards must have the same."""
    for name, tagger in taggers.items():
        kinds = sorted(kind for kind in set(KINDS.values()) if f"{name}: {kind}" in counts)
        if len(kinds) > 1:
            raise MillError(f"{tagger} failed: it gave both {' and '.join(kinds)}.")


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
