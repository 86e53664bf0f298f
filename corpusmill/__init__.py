"""Turns corpus drops into a cleaned, coded, token-budgeted pre-training mixture. See `Mill`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corpusmill.mill import Mill

__all__ = ["Mill"]


def __getattr__(name: str) -> object:
    """Imports on first use, so that --help is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")
    from corpusmill.mill import Mill

    return Mill
