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


def refine(texts: Iterable[str], html: bool = False) -> list[Refinement]:
    """Clean each text with the built-in refiner.

    With `html`, each is a whole page, and its program edits the page's visible text.
    """
    from resources.drops.pages.visible import visible_text
    from ultrax_assets.refiners.line_model.model import shipped_model

    if isinstance(texts, str):
        raise TypeError("refine takes a list of texts; for a single one, call refine([text])")
    if not html:
        return shipped_model().refine(list(texts))
    pages = list(map(visible_text, texts))
    return shipped_model().refine([p.text for p in pages], layouts=[p.layout for p in pages])
