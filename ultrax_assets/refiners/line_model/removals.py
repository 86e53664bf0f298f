"""Turn the lines chosen for removal into calls that leave the blank lines tidy."""

from collections.abc import Sequence

import numpy as np

from ultrax_assets.programs.calls import RemoveLines, normalize_line_ends
from ultrax_assets.refiners.line_model.lines import Lines, Mask


def removals(texts: Sequence[str], lines: Lines, remove: Mask) -> list[list[RemoveLines]]:
    """For each text, calls that remove each run of chosen lines with the blank lines around it.

    Where the gap between two kept lines held blank lines, one stays as the paragraph break. A
    text's final newline stays too.
    """
    here = np.arange(len(lines))
    above, below = lines.neighbour(-1), lines.neighbour(1)
    starts = np.flatnonzero(remove & ((here == above) | ~remove[above]))
    ends = np.flatnonzero(remove & ((here == below) | ~remove[below]))
    blank_follows = np.append(np.flatnonzero(lines.number[below] > lines.number + 1), len(lines))
    first_break = blank_follows[np.searchsorted(blank_follows, above[starts])]

    calls: list[list[RemoveLines]] = [[] for _ in texts]
    for start, end, before_blank in zip(starts, ends, first_break, strict=True):
        document = lines.document[start]
        at_top, at_bottom = start == lines.first[start], end == lines.last[end]
        first = 1 if at_top else int(lines.number[start - 1]) + 1
        last = _last_line(texts[document]) if at_bottom else int(lines.number[end + 1]) - 1
        if at_top or at_bottom or before_blank > end:
            calls[document].append(RemoveLines(first, last))
        else:
            blank = int(lines.number[before_blank]) + 1
            around = RemoveLines(first, blank - 1), RemoveLines(blank + 1, last)
            calls[document] += [call for call in around if call.first <= call.last]
    return calls


def _last_line(text: str) -> int:
    """The number of the last line, not counting the empty one after a final newline."""
    text = normalize_line_ends(text)
    return text.count("\n") + (not text.endswith("\n"))
