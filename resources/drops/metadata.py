"""Reads a field of the documents' `metadata` column."""

from typing import Any

import msgspec


def field_of(metadata: str, path: str) -> Any:
    """The value at a dotted path of the input row, or None. Keys may have dots of their own."""
    return _find(msgspec.json.decode(metadata), path)


def _find(fields: dict[str, Any], path: str) -> Any:
    if path in fields:
        return fields[path]
    for name, inner in fields.items():
        if isinstance(inner, dict) and path.startswith(f"{name}."):
            return _find(inner, path[len(name) + 1 :])
    return None
