"""Refinement by edit programs (UltraX): a refiner writes a program, and the executor applies it.

Importing this package is cheap: NumPy, rapidfuzz and the built-in refiner load on first use.
"""

from collections.abc import Iterable

from ultrax_assets.programs.executor import Refinement, Skipped, apply_program

__all__ = ["Refinement", "Skipped", "apply_program", "derive_program", "refine"]


def derive_program(raw: str, clean: str) -> str:
    """A short program that turns `raw` into exactly `clean`, with CRLF and CR read as LF."""
    from ultrax_assets.programs.derivation import derive_program as derive

    return derive(raw, clean)


def refine(texts: Iterable[str]) -> list[Refinement]:
    """Clean each text with the built-in refiner."""
    from ultrax_assets.refiners.line_model.model import shipped_model

    if isinstance(texts, str):
        raise TypeError("refine takes a list of texts; for a single one, call refine([text])")
    return shipped_model().refine(list(texts))
