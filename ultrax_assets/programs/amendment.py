"""Gives a refined text that has changed a little its program, and keeps the calls that it had."""

from ultrax_assets.programs.calls import (
    KEEP_ALL,
    RemoveLines,
    normalize_line_ends,
    parse_call,
)
from ultrax_assets.programs.derivation import derive_program
from ultrax_assets.programs.derivation.replacements import replacements
from ultrax_assets.programs.executor import Refinement, apply_program


def amended(raw: str, refinement: Refinement, text: str) -> Refinement:
    """New calls follow the old ones. If they change the same lines, all are derived anew."""
    before, after = refinement.text.split("\n"), text.split("\n")
    if len(before) == len(after):
        changed = {old: new for old, new in zip(before, after, strict=True) if old != new}
        calls = [] if refinement.program == KEEP_ALL else refinement.program.split("\n")
        lines = normalize_line_ends(raw).split("\n")
        for call in map(parse_call, calls):
            if isinstance(call, RemoveLines):
                gone = slice(call.first - 1, call.last)
                lines[gone] = [""] * len(lines[gone])
        for number, line in enumerate(lines, 1):
            if line in changed:
                calls += map(str, replacements([line], [changed[line]], number, at_end=True))
        replayed = apply_program(raw, "\n".join(calls))
        if replayed.text == text:
            return refinement._replace(text=text, program=replayed.program)
    return refinement._replace(text=text, program=derive_program(raw, text))
