"""Turns corpus drops into a cleaned, coded, token-budgeted pre-training mixture. See `Mill`."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from corpusmill.mill import Mill

__all__ = ["Mill"]

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    """Imports on first use, so that --help is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'corpusmill' has no attribute {name!r}")
    from corpusmill.mill import Mill

    return Mill
