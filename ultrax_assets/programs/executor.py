"""Apply an edit program to a document.

Every call addresses the original lines, so calls are first checked and collected as edits, and the
text is then rebuilt in one pass. A call that cannot run is skipped, and the others still apply.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import compress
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

UNREADABLE = "does not parse"
REPEATED = "repeats an earlier call"
NOT_ALONE = "stands beside other calls"
NO_LINE = "addresses no line"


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
    sources = call_sources(program)
    calls = list(map(parse_call, sources))
    edits = _Edits(text.split("\n"), [call for call in calls if isinstance(call, RemoveLines)])
    ran: list[Call] = []
    skipped: list[Skipped] = []
    for source, call, reason in zip(sources, calls, skip_reasons(calls), strict=True):
        if call is None:
            skipped.append(Skipped(source.encode(errors="replace").decode(), UNREADABLE))
        elif reason := reason or edits.add(call):
            skipped.append(Skipped(source, reason))
        else:
            ran.append(call)
    text = "" if ran == [WholeDocument.REMOVE_ALL] else edits.text()
    return Refinement(text, program_text(ran), tuple(skipped))


def skip_reasons(calls: Sequence[Call | None]) -> list[str | None]:
    """For each result of `parse_call` on a program, why no document would run it, or None."""
    unseen = set(calls)
    alone = len(unseen) == 1
    reasons: list[str | None] = []
    for call in calls:
        if call is None:
            reasons.append(UNREADABLE)
        elif call not in unseen:
            reasons.append(REPEATED)
        else:
            unseen.remove(call)
            reasons.append(None if alone or type(call) is not WholeDocument else NOT_ALONE)
    return reasons


class Span(NamedTuple):
    """`line[start:end]` becomes `text`."""

    start: int
    end: int
    text: str


class _Edits:
    """The accepted edits of one document. Removals come first, since they outrank replacements."""

    def __init__(self, lines: list[str], removals: Iterable[RemoveLines]) -> None:
        self.lines = lines
        self.spans: dict[int, list[Span]] = {}  # By line number; sorted and disjoint.
        self.insertions: dict[int, list[AddLine]] = {}
        self.kept = bytearray(b"\1") * len(lines)
        done = 0
        for first, last in sorted(removals):
            if 1 <= first <= last and done < last:
                start = first - 1 if done < first else done
                self.kept[start:last] = bytes(len(self.kept[start:last]))
                done = last

    def add(self, call: Call) -> str | None:
        """Accepts a call, or returns why not."""
        if isinstance(call, RemoveLines):
            if not 1 <= call.first <= len(self.lines) or call.last < call.first:
                return NO_LINE
        elif isinstance(call, ReplaceStr):
            return self._replace(*call)
        elif isinstance(call, AddLine):
            if not 0 <= call.after <= len(self.lines):
                return NO_LINE
            self.insertions.setdefault(call.after, []).append(call)
        return None

    def _replace(self, number: int, old: str, new: str) -> str | None:
        if not 1 <= number <= len(self.lines):
            return NO_LINE
        if not self.kept[number - 1]:
            return "edits a removed line"
        line = self.lines[number - 1] + ("\n" if number < len(self.lines) else "")
        start = line.find(old)
        if start < 0:
            return "matches nothing"
        if line.find(old, start + 1) >= 0:
            return "is ambiguous"
        if old == new:
            return None
        span = _changed_span(start, old, new)
        spans = self.spans.setdefault(number, [])
        place = bisect_left(spans, span)
        for other in spans[place - 1 if place else 0 : place + 1]:
            if _conflict(span, other):
                return "conflicts with an earlier call"
        spans.insert(place, span)
        return None

    def text(self) -> str:
        pieces: list[str] = []  # None is empty, and each carries its own line ends.
        done = 0
        for number in sorted({*self.spans, *self.insertions, len(self.lines)}):
            spans = self.spans.get(number)
            stop = number - 1 if spans else number
            if 1 in (kept := self.kept[done:stop]):
                pieces.append("\n".join(compress(self.lines[done:stop], kept)) + "\n")
            if spans and (line := splice(self.lines[number - 1] + "\n", spans)):
                pieces.append(line)
            if number in self.insertions:
                if pieces and not pieces[-1].endswith("\n"):
                    pieces.append("\n")
                for call in sorted(self.insertions[number], key=lambda call: call.order):
                    pieces.append(call.text.removesuffix("\n") + "\n")
            done = number
        return "".join(pieces).removesuffix("\n")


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
    shorter = min(len(old), len(new))
    prefix = suffix = 0
    while prefix < shorter and old[prefix] == new[prefix]:
        prefix += 1
    while prefix + suffix < shorter and old[~suffix] == new[~suffix]:
        suffix += 1
    return Span(start + prefix, start + len(old) - suffix, new[prefix : len(new) - suffix])


def _conflict(a: Span, b: Span) -> bool:
    """Spans conflict when they overlap, or when both insert at the same point."""
    return (a.start < b.end and b.start < a.end) or (a.start, a.end) == (b.start, b.end)
