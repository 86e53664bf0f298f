"""Widens removals over the blank lines that they would strand."""

import re
from collections.abc import Set

from ultrax_assets.programs.calls import RemoveLines, normalize_line_ends

TEXT, BLANK, REMOVED = b"tbr"
_GAP, _REMOVAL = re.compile(b"[br]+"), re.compile(b"r+")


def tidy_removals(text: str, marks: bytes, inserted: Set[int] = frozenset()) -> list[RemoveLines]:
    """Calls that remove the lines marked REMOVED, and the blank lines around them, in order.

    `marks` has TEXT, BLANK or REMOVED for each line; blank lines at the end may be left out.
    Between two kept lines one blank line stays, and at either end none. A final newline stays, and
    so do the blank lines beside an insertion, which takes the place of what was removed. `inserted`
    holds the lines that have one after them.
    """
    text = normalize_line_ends(text)
    body = text.count("\n") + (not text.endswith("\n"))
    widened = bytearray(marks).ljust(body, bytes([BLANK]))
    for gap in _GAP.finditer(bytes(widened), 0, body):
        start, end = gap.span()
        if REMOVED in gap[0] and inserted.isdisjoint(range(start, end + 1)):
            widened[start:end] = bytes([REMOVED]) * (end - start)
            if start > 0 and end < body and BLANK in gap[0]:
                widened[start + gap[0].index(BLANK)] = BLANK
    return [RemoveLines(run.start() + 1, run.end()) for run in _REMOVAL.finditer(widened)]
