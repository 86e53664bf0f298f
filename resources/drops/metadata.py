"""Dotted paths into an input row, and into the documents' `metadata` column."""

from typing import Any

import msgspec


def field_of(metadata: str, path: str) -> Any:
    """The value at a dotted path of the input row, or None."""
    return take(msgspec.json.decode(metadata), path, None)


def take(fields: dict[str, Any], path: str | None, default: Any) -> Any:
    """Remove and return the value at a dotted path. Keys may have dots of their own."""
    if path is None:
        return default
    if path in fields:
        return fields.pop(path)
    for name, inner in fields.items():
        if isinstance(inner, dict) and path.startswith(f"{name}."):
            value = take(inner, path[len(name) + 1 :], default)
            if value is not default:
                return value
    return default
