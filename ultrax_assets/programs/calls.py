r"""The calls of the edit-program language: how to read them from text and print them back.

`str(call)` is a call's canonical form. Calls are read by a flat grammar of integer and string
literals, not by Python's parser, so that nothing can be evaluated, nested or warned about.

>>> str(parse_call('replace_str( 2, "\\xa0", " " )  # a note'))
"replace_str(2, '\\xa0', ' ')"
"""

import re
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class WholeDocument(StrEnum):
    """The calls without arguments, which only run when they stand alone."""

    KEEP_ALL = "keep_all()"
    REMOVE_ALL = "remove_all()"


class RemoveLines(NamedTuple):
    first: int
    last: int

    def __str__(self) -> str:
        return f"remove_lines({self.first}, {self.last})"


class ReplaceStr(NamedTuple):
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"replace_str({self.line}, {self.old!r}, {self.new!r})"


class AddLine(NamedTuple):
    after: int
    order: int
    text: str

    def __str__(self) -> str:
        return f"add_line({self.after}, {self.order}, {self.text!r})"


Call = WholeDocument | RemoveLines | ReplaceStr | AddLine

KEEP_ALL = WholeDocument.KEEP_ALL.value

# Every repeat is possessive or bounded, so matching takes linear time on any line.
_INTEGER = r"([-+]?[0-9]{1,100})"
_STRING = "([rRuU]?(?:{}))".format(
    "|".join(
        rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q * 2}))*+{q * 3}|{q}(?:[^{q}\\]++|\\.)*+{q}"
        for q in "'\""
    )
)
_ESCAPE = re.compile(r"""\\(?:([0-7]{1,3})|[\\'"abfnrtv]|x.{0,2}|u.{0,4}|U.{0,8}|N[^}]*+}?)""")


def _grammar(name: str, *arguments: str) -> re.Pattern[str]:
    listed = r"\s*+,\s*+".join(arguments) + r"\s*+,?\s*+" if arguments else ""
    return re.compile(rf"{name}\s*+\(\s*+{listed}\)\s*+(?:#.*+)?")


_WHOLE_DOCUMENT = _grammar("(keep_all|remove_all)")
_REMOVE_LINES = _grammar("remove_lines", _INTEGER, _INTEGER)
_REPLACE_STR = _grammar("replace_str", _INTEGER, _STRING, _STRING)
_ADD_LINE = _grammar("add_line", _INTEGER, _INTEGER, _STRING)


def normalize_line_ends(text: str) -> str:
    """Turn CRLF and CR into LF. Lines are numbered after this step."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def program_text(calls: Iterable[Call]) -> str:
    """The calls in canonical form, one a line."""
    return "\n".join(map(str, calls)) or KEEP_ALL


def call_sources(program: str) -> list[str]:
    """The lines of a program that should each hold a call."""
    program = normalize_line_ends(program).strip()
    if program.startswith("<think>"):
        _, closed, answer = program.partition("</think>")
        if not closed:
            return [program]  # A reply cut off while thinking: its draft calls must not run.
        program = answer
    return [line for line in map(str.strip, program.split("\n")) if line and line[0] != "#"]


def parse_call(source: str) -> Call | None:
    """Read one call, or return None if `source` is not one."""
    if match := _REMOVE_LINES.fullmatch(source):
        return RemoveLines(int(match[1]), int(match[2]))
    try:
        if match := _REPLACE_STR.fullmatch(source):
            return ReplaceStr(int(match[1]), _read_string(match[2]), _read_string(match[3]))
        if match := _ADD_LINE.fullmatch(source):
            text = _read_string(match[3])
            if not text.endswith("\n\n"):  # Only then does the final newline carry meaning.
                text = text.removesuffix("\n")
            return AddLine(int(match[1]), int(match[2]), text)
    except UnicodeError:
        return None
    match = _WHOLE_DOCUMENT.fullmatch(source)
    return WholeDocument(f"{match[1]}()") if match else None


def _read_string(literal: str) -> str:
    """The value of a string literal. A malformed escape or a surrogate raises UnicodeError."""
    quoted = literal.lstrip("rRuU")
    value = quoted[3:-3] if quoted.startswith(("'''", '"""')) else quoted[1:-1]
    if "\\" in value and literal[0] not in "rR":
        value = _ESCAPE.sub(_read_escape, value)
    value.encode()  # A surrogate would make the refined text impossible to store as UTF-8.
    return value


def _read_escape(escape: re.Match[str]) -> str:
    if octal := escape[1]:
        return chr(int(octal, 8))
    return escape[0].encode("ascii").decode("unicode_escape")
