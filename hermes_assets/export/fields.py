"""`fields`: values of the documents' metadata, as typed and masked columns of an export.

A field has the one type that fits all its values. Where there is none, it is text: a string as it
is, and any other value as JSON.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import msgspec
import polars as pl
import pyarrow as pa

from io_managers.errors import MillError
from resources.compute.duck import Connection
from resources.drops.metadata import take
from resources.privacy.masks import Masks

METADATA = "SELECT metadata FROM documents SEMI JOIN manifest USING (doc_id)"
EVERY = "*"
MOST_FIELDS = 1000
MOST_KEYS = 100  # An object with more is a dictionary of data, such as counts by word.
PLAIN_KEY = re.compile(r"[A-Za-z_. -]{1,60}")
MIXED = pa.large_string()
SIMPLE = {type(None): pa.null(), bool: pa.bool_(), float: pa.float64(), str: pa.string()}
WHOLE = pa.int32()
"""Stands for the integers that a float holds exactly. They are written with 64 bits."""


class Fields(NamedTuple):
    names: Sequence[str]
    types: dict[str, pa.DataType]
    masks: Masks

    @classmethod
    def of(cls, names: Sequence[str], metadata: Iterable[str], masks: Masks) -> Self:
        """Reads the metadata of all that is exported, so that every file has the same columns."""
        found: dict[str, pa.DataType] = {}
        keys: dict[str, None] = {}
        for row in metadata:
            for name, value in _chosen(names, row).items():
                found[name] = _either(found.get(name, pa.null()), _type_of(value))
            if len(keys) < MOST_KEYS:
                keys |= dict.fromkeys(msgspec.json.decode(row))
            if len(found) > MOST_FIELDS:
                raise MillError(
                    f"The documents have over {MOST_FIELDS:,} fields. Name some in fields."
                )
        if lacking := [name for name in names if name not in (EVERY, *found)]:
            listed = masks.text(", ".join(list(keys)[:MOST_KEYS])) or "none"
            raise MillError(
                f"No drawn document has the field {lacking[0]}. They have these: {listed}."
            )
        order = sorted(found) if EVERY in names else dict.fromkeys(names)
        return cls(names, {name: _final(found[name], masks) for name in order}, masks)

    def columns(self, metadata: Sequence[str], taken: Collection[str]) -> dict[str, pa.Array]:
        """A field whose name is taken, in any letter case, gets `metadata.` before it."""
        rows = _masked([_chosen(self.names, row) for row in metadata], self.masks)
        columns: dict[str, pa.Array] = {}
        for field, kind in self.types.items():
            name = self.masks.text(field)
            while name.lower() in {other.lower() for other in (*taken, *columns)}:
                name = f"metadata.{name}"
            values = [_fitted(row.get(field), kind, self.masks) for row in rows]
            columns[name] = pa.array(values, kind)
        return columns


def find_fields(db: Connection, names: Sequence[str], masks: Masks) -> Fields:
    """`db` has the views `documents` and `manifest`."""
    batches = db.sql(METADATA).to_arrow_reader(2048) if names else ()
    return Fields.of(names, (row for batch in batches for row in batch[0].to_pylist()), masks)


def _chosen(names: Sequence[str], metadata: str) -> dict[str, Any]:
    whole, absent = msgspec.json.decode(metadata), object()
    chosen = dict(whole) if EVERY in names else {}
    for name in names:
        row = whole if "." not in name else msgspec.json.decode(metadata)  # `take` changes it.
        if name != EVERY and (value := take(dict(row), name, absent)) is not absent:
            chosen[name] = value
    return chosen


def _type_of(value: object) -> pa.DataType:
    if type(value) is int:
        return WHOLE if abs(value) <= 2**53 else pa.int64() if -(2**63) <= value < 2**63 else MIXED
    if isinstance(value, list):
        return pa.list_(reduce(_either, set(map(_type_of, value)), pa.null()))
    if isinstance(value, dict):
        return _struct({key: _type_of(inner) for key, inner in value.items()})
    return SIMPLE[type(value)]


def _struct(types: dict[str, pa.DataType]) -> pa.DataType:
    return pa.struct(sorted(types.items())) if len(types) <= MOST_KEYS else MIXED


def _either(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    if a == b or pa.null() in (a, b):
        return b if a == pa.null() else a
    if WHOLE in (a, b) and (other := b if a == WHOLE else a) in (pa.int64(), pa.float64()):
        return other
    if pa.types.is_list(a) and pa.types.is_list(b):
        return pa.list_(_either(a.value_type, b.value_type))
    if pa.types.is_struct(a) and pa.types.is_struct(b):
        types = {field.name: field.type for field in a}
        return _struct(types | {f.name: _either(types.get(f.name, pa.null()), f.type) for f in b})
    return MIXED


def _final(kind: pa.DataType, masks: Masks) -> pa.DataType:
    """Parquet cannot hold an object without keys, and a key that is private has to be masked."""
    if pa.types.is_list(kind):
        return pa.list_(_final(kind.value_type, masks))
    if pa.types.is_struct(kind):
        keys = "\n".join(field.name for field in kind)
        if keys and masks.text(keys) == keys:
            return pa.struct([(field.name, _final(field.type, masks)) for field in kind])
        return pa.string()
    return {WHOLE: pa.int64(), MIXED: pa.string(), pa.null(): pa.string()}.get(kind, kind)


def _fitted(value: Any, kind: pa.DataType, masks: Masks) -> Any:
    if value is None or isinstance(value, str):
        return value
    if kind == pa.string():
        return masks.text(msgspec.json.encode(value).decode())  # For its keys.
    if isinstance(value, list):
        return [_fitted(inner, kind.value_type, masks) for inner in value]
    if isinstance(value, dict):
        return {field.name: _fitted(value.get(field.name), field.type, masks) for field in kind}
    return value


def _masked(rows: list[Any], masks: Masks) -> list[Any]:
    """Each string is masked with its key before it, since some secrets are known by their name."""
    named: list[str] = []
    _each_string(rows, "", lambda lead, text: named.append(lead + text))
    results = iter(masks.column(pl.Series(named, dtype=pl.String)))
    return list(_each_string(rows, "", lambda lead, _: next(results).removeprefix(lead)))


def _each_string(value: Any, lead: str, change: Callable[[str, str], object]) -> Any:
    if isinstance(value, list):
        return [_each_string(inner, lead, change) for inner in value]
    if isinstance(value, dict):
        leads = (f"{key}: " if PLAIN_KEY.fullmatch(key) else "" for key in value)
        return {key: _each_string(value[key], next(leads), change) for key in value}
    return change(lead, value) if isinstance(value, str) else value
