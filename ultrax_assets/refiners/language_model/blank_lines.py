"""Widens removals over blank lines, which the released model never removes by itself."""

import re
from collections.abc import Sequence

from ultrax_assets.programs.calls import AddLine, Call, RemoveLines, ReplaceStr

_TEXT, _BLANK, _REMOVED = b"t", b"b", b"r"


def widened_removals(lines: list[str], calls: Sequence[Call]) -> list[RemoveLines]:
    """The calls' removals, merged and in order, with the blank lines that they would strand.

    Between two kept lines one blank line stays, and at either end none. A final newline stays, and
    so do the blank lines beside an insertion, which takes the place of what was removed.
    """
    kinds = bytearray(b"".join(_TEXT if line.strip() else _BLANK for line in lines))
    for call in calls:
        if isinstance(call, ReplaceStr):
            kinds[call.line - 1 : call.line] = _TEXT
    for call in calls:
        if isinstance(call, RemoveLines):
            kinds[call.first - 1 : call.last] = _REMOVED * (call.last - call.first + 1)
    inserted = {call.after for call in calls if isinstance(call, AddLine)}
    body = len(lines) - (lines[-1] == "")
    for gap in re.finditer(b"[%b]+" % (_BLANK + _REMOVED), bytes(kinds[:body])):
        start, end = gap.span()
        if _REMOVED in gap[0] and inserted.isdisjoint(range(start, end + 1)):
            paragraph_break = kinds.find(_BLANK, start, end)
            kinds[start:end] = _REMOVED * (end - start)
            if start > 0 and end < body and paragraph_break >= 0:
                kinds[paragraph_break : paragraph_break + 1] = _BLANK
    return [RemoveLines(run.start() + 1, run.end()) for run in re.finditer(_REMOVED + b"+", kinds)]
