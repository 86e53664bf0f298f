"""Merges a model's replies for the windows of one document into one program.

Only what needs the windows or a distrust of the model is decided here. A call that is ambiguous or
conflicts stays in the program, for the executor to skip.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resources.models.chat import Reply
from ultrax_assets.programs.blank_lines import BLANK, REMOVED, TEXT, tidy_removals
from ultrax_assets.programs.calls import (
    KEEP_ALL,
    AddLine,
    Call,
    RemoveLines,
    ReplaceStr,
    WholeDocument,
    call_sources,
    normalize_line_ends,
    parse_call,
    program_text,
)
from ultrax_assets.programs.executor import NOT_ALONE, Skipped, skip_reasons
from ultrax_assets.refiners.language_model.loops import find_loop
from ultrax_assets.refiners.language_model.windows import Window

CUT_OFF = "was cut off"
OVERLAP = "belongs to an earlier window"
OUTSIDE = "addresses no line of its window"

Edit = RemoveLines | ReplaceStr | AddLine


class Proposal(NamedTuple):
    """A document's program, the model's raw output for each window, and what was left out."""

    program: str
    outputs: tuple[str, ...]
    skipped: tuple[Skipped, ...]


def merge_replies(text: str, windows: Sequence[Window], replies: Sequence[Reply]) -> Proposal:
    text = normalize_line_ends(text)
    lines = text.split("\n")
    edits: list[Edit] = []
    skipped: list[Skipped] = []
    loop = None
    for window, reply in zip(windows, replies, strict=True):
        calls, unread = _read(reply)
        loop = loop or find_loop(text, calls)
        skipped += unread
        for call in dict.fromkeys(calls):
            for part in _clip(call, window, window is windows[0], len(lines)):
                if isinstance(part, Skipped):
                    skipped.append(part)
                else:
                    edits.append(part)
    outputs = tuple(reply.text for reply in replies)
    edits = list(dict.fromkeys(edits))
    if loop := loop or find_loop(text, edits):
        skipped += [Skipped(str(edit), f"is in a program that loops on {loop}") for edit in edits]
        return Proposal(KEEP_ALL, outputs, tuple(skipped))
    others = [edit for edit in edits if not isinstance(edit, RemoveLines)]
    edits = sorted([*_removals(text, lines, edits), *others], key=_place)
    everything = edits == [RemoveLines(1, len(lines))]
    program = program_text([WholeDocument.REMOVE_ALL] if everything else edits)
    return Proposal(program, outputs, tuple(skipped))


def _read(reply: Reply) -> tuple[list[Call], list[Skipped]]:
    """The reply's calls, repeats included, and what the executor would skip unseen."""
    sources = call_sources(reply.text)
    cut_off = reply.finish_reason == "length"
    if cut_off and (not sources or parse_call(sources[-1])):
        sources.append("")  # Stands for the calls that were never written.
    parsed = list(map(parse_call, sources))
    reasons = skip_reasons(parsed)
    if cut_off:
        reasons[-1] = CUT_OFF
    crowded = {call for call, reason in zip(parsed, reasons, strict=True) if reason == NOT_ALONE}
    skipped = [
        Skipped(source, NOT_ALONE if call in crowded else reason)
        for source, call, reason in zip(sources, parsed, reasons, strict=True)
        if reason
    ]
    return [call for call in parsed if call and call not in crowded], skipped


def _clip(call: Call, window: Window, is_first: bool, lines: int) -> Iterator[Edit | Skipped]:
    """What the window may do of this call, and each part that it may not."""
    _, first, own, last = window
    if isinstance(call, WholeDocument):
        if call is WholeDocument.REMOVE_ALL:
            yield RemoveLines(own, last)
    elif not isinstance(call, RemoveLines):
        line = call[0]
        if own <= line <= last or (is_first and line == 0 and isinstance(call, AddLine)):
            yield call
        else:
            yield Skipped(str(call), OVERLAP if first <= line < own else OUTSIDE)
    elif not 1 <= call.first <= min(call.last, lines):
        yield Skipped(str(call), OUTSIDE)
    else:
        zones = (1, first - 1, OUTSIDE), (first, own - 1, OVERLAP), (own, last, None)
        for low, high, reason in (*zones, (last + 1, lines, OUTSIDE)):
            part = RemoveLines(max(call.first, low), min(call.last, high))
            if part.first <= part.last:
                yield Skipped(str(part), reason) if reason else part


def _removals(text: str, lines: list[str], edits: Sequence[Edit]) -> list[RemoveLines]:
    """The removals with their blank lines, which the released model never removes by itself."""
    edited = {edit.line for edit in edits if isinstance(edit, ReplaceStr)}
    marks = [TEXT if line.strip() or n in edited else BLANK for n, line in enumerate(lines, 1)]
    for edit in edits:
        if isinstance(edit, RemoveLines):
            marks[edit.first - 1 : edit.last] = [REMOVED] * (edit.last - edit.first + 1)
    inserted = {edit.after for edit in edits if isinstance(edit, AddLine)}
    return tidy_removals(text, bytes(marks), inserted)


def _place(edit: Edit) -> tuple[int, bool]:
    return edit[0], isinstance(edit, AddLine)
