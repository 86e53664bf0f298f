"""Derives the edit program that turns a raw text into its clean version.

`alignment` pairs the lines. Unpaired raw lines are removed, unpaired clean lines are inserted, and
`replacements` edits the pairs. A poor pairing can make a program longer, but never wrong.
"""

from collections.abc import Iterator

from ultrax_assets.programs.calls import (
    AddLine,
    Call,
    RemoveLines,
    ReplaceStr,
    WholeDocument,
    normalize_line_ends,
    program_text,
)
from ultrax_assets.programs.derivation.alignment import align_lines
from ultrax_assets.programs.derivation.matching import Box, gaps
from ultrax_assets.programs.derivation.replacements import replacements


def derive_program(raw: str, clean: str) -> str:
    return program_text(derive_calls(raw, clean))


def derive_calls(raw: str, clean: str) -> list[Call]:
    """The calls in line order; none if the texts are the same."""
    (raw + clean).encode()  # Raises for a lone surrogate, which no program can hold.
    raw, clean = normalize_line_ends(raw), normalize_line_ends(clean)
    if raw == clean:
        return []
    if not clean:
        return [WholeDocument.REMOVE_ALL]
    raw_lines, clean_lines = raw.split("\n"), clean.split("\n")
    kept: dict[Box, list[ReplaceStr]] = {}
    for pair in align_lines(raw_lines, clean_lines):
        old, new = pair.cut(raw_lines, clean_lines)
        if old == new:
            kept[pair] = []
            continue
        edits = replacements(old, new, pair.raw_start + 1, pair.raw_end == len(raw_lines))
        if len(program_text(edits)) <= len(program_text(_rewrite(pair, clean_lines))):
            kept[pair] = edits
    calls: list[Call] = []
    whole = Box.around(raw_lines, clean_lines)
    for gap, edits in zip(gaps(whole, kept), [*kept.values(), []], strict=True):
        calls += *_rewrite(gap, clean_lines), *edits
    return calls


def _rewrite(box: Box, clean_lines: list[str]) -> Iterator[Call]:
    if box.raw_size:
        yield RemoveLines(box.raw_start + 1, box.raw_end)
    for order, line in enumerate(clean_lines[box.clean_start : box.clean_end], 1):
        yield AddLine(box.raw_end, order, line)
