"""Apply an edit program to a document.

Every call addresses the original lines, so calls are first checked and collected as edits, and the
text is then rebuilt in one pass. A call that cannot run is skipped, and the others still apply.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import compress, count
from operator import ne
from typing import NamedTuple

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
from ultrax_assets.programs.in_order import apply_in_order

UNREADABLE = "does not parse"
REPEATED = "repeats an earlier call"
NOT_ALONE = "stands beside other calls"


class Skipped(NamedTuple):
    """A call that did not run, as it was written, and why."""

    call: str
    reason: str


class Refinement(NamedTuple):
    """A refined text, the calls that made it in canonical form, and the calls that did not run."""

    text: str
    program: str
    skipped: tuple[Skipped, ...] = ()


def apply_program(text: str, program: str) -> Refinement:
    """Run `program` on `text`. CRLF and CR become LF, whatever the program."""
    text = normalize_line_ends(text)
    if program == KEEP_ALL:
        return Refinement(text, KEEP_ALL)
    if (refined := apply_in_order(text, program)) is not None:
        return Refinement(refined, program)
    return _apply_calls(text.split("\n"), program)


def _apply_calls(lines: list[str], program: str) -> Refinement:
    sources = call_sources(program)
    calls = [parse_call(source) for source in sources]
    distinct = set(calls)
    edits = _Edits(lines, (call for call in distinct if isinstance(call, RemoveLines)))
    ran: list[Call] = []
    skipped: list[Skipped] = []
    seen: set[Call] = set()
    for source, call in zip(sources, calls, strict=True):
        if call is None:
            skipped.append(Skipped(source.encode(errors="replace").decode(), UNREADABLE))
            continue
        reason: str | None
        if call in seen:
            reason = REPEATED
        elif isinstance(call, RemoveLines):
            reason = None if edits.has_lines(call) else "addresses no line"
        elif isinstance(call, ReplaceStr):
            reason = edits.replace(call)
        elif isinstance(call, AddLine):
            reason = edits.insert(call)
        else:
            reason = None if len(distinct) == 1 else NOT_ALONE
        seen.add(call)
        if reason:
            skipped.append(Skipped(source, reason))
        else:
            ran.append(call)
    text = "" if ran == [WholeDocument.REMOVE_ALL] else edits.text()
    return Refinement(text, program_text(ran), tuple(skipped))


class Span(NamedTuple):
    """`line[start:end]` becomes `text`."""

    start: int
    end: int
    text: str


class _Edits:
    """The accepted edits of one document. `replace` and `insert` return why they refuse a call."""

    def __init__(self, lines: list[str], removals: Iterable[RemoveLines]) -> None:
        self.lines = lines
        self.spans: dict[int, list[Span]] = {}  # By line number; sorted and disjoint.
        self.insertions: dict[int, list[AddLine]] = {}
        self.kept = bytearray(b"\1") * (len(lines) + 1)  # By line number; there is no line 0.
        done = 0
        for first, last in sorted(filter(self.has_lines, removals)):
            start, done = max(done, first), max(done, min(last, len(lines)) + 1)
            self.kept[start:done] = bytes(done - start)

    def has_lines(self, call: RemoveLines) -> bool:
        return 1 <= call.first <= call.last and call.first <= len(self.lines)

    def insert(self, call: AddLine) -> str | None:
        if not 0 <= call.after <= len(self.lines):
            return "addresses no line"
        self.insertions.setdefault(call.after, []).append(call)
        return None

    def replace(self, call: ReplaceStr) -> str | None:
        if not 1 <= call.line <= len(self.lines):
            return "addresses no line"
        if not self.kept[call.line]:
            return "edits a removed line"
        line = self._line(call.line)
        start = line.find(call.old)
        if start < 0:
            return "matches nothing"
        if line.find(call.old, start + 1) >= 0:
            return "is ambiguous"
        if call.old == call.new:
            return None
        span = _changed_span(start, call.old, call.new)
        spans = self.spans.setdefault(call.line, [])
        place = bisect_left(spans, span)
        if any(_conflict(span, other) for other in spans[max(place - 1, 0) : place + 1]):
            return "conflicts with an earlier call"
        spans.insert(place, span)
        return None

    def text(self) -> str:
        pieces: list[str] = []  # None is empty, and each carries its own line ends.
        done = 0
        for number in sorted({*self.spans, *self.insertions, len(self.lines)}):
            edited = number in self.spans
            stop = number - 1 if edited else number
            if untouched := list(compress(self.lines[done:stop], self.kept[done + 1 : stop + 1])):
                pieces.append("\n".join(untouched) + "\n")
            if edited and (line := self._edited_line(number)):
                pieces.append(line)
            for call in sorted(self.insertions.get(number, ()), key=lambda call: call.order):
                if pieces and not pieces[-1].endswith("\n"):
                    pieces.append("\n")
                pieces.append(call.text.removesuffix("\n") + "\n")
            done = number
        return "".join(pieces).removesuffix("\n")

    def _line(self, number: int) -> str:
        """A line as `replace_str` sees it: with its newline, unless it is the last."""
        return self.lines[number - 1] + ("\n" if number < len(self.lines) else "")

    def _edited_line(self, number: int) -> str:
        return splice(self.lines[number - 1] + "\n", self.spans[number])


def splice(line: str, spans: Iterable[Span]) -> str:
    """Applies spans that are sorted and disjoint."""
    pieces: list[str] = []
    done = 0
    for start, end, text in spans:
        pieces += line[done:start], text
        done = end
    return "".join(pieces) + line[done:]


def _changed_span(start: int, old: str, new: str) -> Span:
    """What really changes when `old`, found at `start`, becomes `new`."""
    prefix = _common_length(old, new)
    suffix = _common_length(old[prefix:][::-1], new[prefix:][::-1])
    return Span(start + prefix, start + len(old) - suffix, new[prefix : len(new) - suffix])


def _common_length(a: str, b: str) -> int:
    """The place of the first difference."""
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))


def _conflict(a: Span, b: Span) -> bool:
    """Spans conflict when they overlap, or when both insert at the same point."""
    return (a.start < b.end and b.start < a.end) or (a.start, a.end) == (b.start, b.end)
