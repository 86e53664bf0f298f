"""Turns a document's program into training examples, and says which not to learn from."""

import re
from collections.abc import Sequence

from ultrax_assets.programs.calls import AddLine, Call, RemoveLines, ReplaceStr, WholeDocument
from ultrax_assets.refiners.language_model.windows import Window

TOO_MANY_CALLS = 20
TOO_MANY_INSERTIONS = 10
TOO_LONG_REPLACEMENT = 150
TOO_LONG_INSERTION = 200

_COSMETIC = re.compile(r"[^\S\n]|[\"'\u2018-\u201f\u00ab\u00bb,.;:!?]")


def without_cosmetics(calls: Sequence[Call]) -> list[Call]:
    """Leaves out replacements that change only spaces, quotes or punctuation. Line joins stay."""
    return [
        call
        for call in calls
        if not isinstance(call, ReplaceStr)
        or _COSMETIC.sub("", call.old) != _COSMETIC.sub("", call.new)
    ]


def window_calls(
    calls: Sequence[Call], lines: Sequence[str], window: Window, is_first: bool
) -> list[Call]:
    """The calls for all the lines that a window shows: a model cannot tell which ones it owns."""
    if WholeDocument.REMOVE_ALL in calls:
        return [WholeDocument.REMOVE_ALL]
    own: list[Call] = []
    top = 0 if is_first else window.first
    left = {number for number in range(window.first, window.last + 1) if lines[number - 1].strip()}
    for call in calls:
        if isinstance(call, RemoveLines):
            part = RemoveLines(max(call.first, window.first), min(call.last, window.last))
            if part.first <= part.last:
                own.append(part)
                left.difference_update(range(part.first, part.last + 1))
        elif not isinstance(call, WholeDocument) and top <= call[0] <= window.last:
            own.append(call)
    if own and not left and all(isinstance(call, RemoveLines) for call in own):
        return [WholeDocument.REMOVE_ALL]
    return own


def unfit(calls: Sequence[Call]) -> str | None:
    """Why a language model should not learn to write this program: it is more of a rewrite."""
    inserted = [len(call.text) for call in calls if isinstance(call, AddLine)]
    replaced = [max(len(c.old), len(c.new)) for c in calls if isinstance(c, ReplaceStr)]
    if len(calls) >= TOO_MANY_CALLS:
        return "too many calls"
    if len(inserted) >= TOO_MANY_INSERTIONS:
        return "too many insertions"
    if max(replaced, default=0) >= TOO_LONG_REPLACEMENT:
        return "a long replacement"
    if max(inserted, default=0) >= TOO_LONG_INSERTION:
        return "a long insertion"
    return None


def call_set(calls: Sequence[Call]) -> str:
    """The name of the example's weight in `MixSettings`."""
    kinds = set(map(type, calls))
    if WholeDocument.REMOVE_ALL in calls:
        return "remove_all"
    if AddLine in kinds:
        return "insertion"
    if RemoveLines in kinds:
        return "removal_and_replacement" if ReplaceStr in kinds else "removal"
    return "replacement" if ReplaceStr in kinds else "keep_all"
