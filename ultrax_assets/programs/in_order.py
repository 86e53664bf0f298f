"""The executor's fast path: canonical calls in line order, none of which would be skipped.

That is how refiners and `derive_program` write nearly every program. One search then reads all the
calls, and one pass applies them. On any doubt, the general path decides.
"""

import re

from ultrax_assets.programs.calls import read_string

_NUMBER = r"([1-9][0-9]{0,17}+|0)"
# What stands between the quotes that `repr` would choose. `_unescaped` checks the escapes.
_STRING = r"""['"]((?<=')[^']*+(?:(?<=[^\\]\\)'[^']*+)*+|(?=[^'"]*+')[^"]*+)['"]"""
_CALLS = re.compile(
    rf"^(?:replace_str\({_NUMBER}, {_STRING}, {_STRING}"
    rf"|remove_lines\({_NUMBER}, {_NUMBER}"
    rf"|add_line\({_NUMBER}, {_NUMBER}, {_STRING})\)$",
    re.MULTILINE,
)
_JOIN = "\r"  # Ends a line whose newline was replaced. The text holds none of its own.


def apply_in_order(text: str, program: str) -> str | None:
    """The refined text, or None if the program is not of that kind. `text` has only LF."""
    calls, run_on = _CALLS.findall(program), program.replace("\n", "")
    if len(calls) != len(program) - len(run_on) + 1 or not run_on.isprintable():
        return None
    try:
        return _apply(text.split("\n"), calls)
    except ValueError:
        return None


def _apply(lines: list[str], calls: list[tuple[str, ...]]) -> str | None:
    count = len(lines)
    kept: list[str] = []
    done = 0  # The lines up to here are in `kept`, or removed.
    edited, original, edited_to = 0, "", 0  # The last line edited, and where that edit ended.
    inserted, joined = (0, -1), False
    for line, old, new, first, last, after, order, added in calls:
        if line:
            number = int(line)
            if not (old and done < number <= count and edited <= number):
                return None
            if edited < number:
                edited, original, edited_to = number, lines[number - 1], -1
            if "\\" in new:
                new = _unescaped(new)
            if "\\" in old and (old := _unescaped(old))[-1] == "\n" and number < count:
                original += "\n"
                lines[number - 1] += "\n"
                new, joined = new + _JOIN, True
            start = original.find(old)
            if start <= edited_to or original.find(old, start + 1) >= 0:
                return None
            edited_to = start + len(old)
            before = lines[number - 1][: start - len(original)]
            lines[number - 1] = f"{before}{new}{original[edited_to:]}"
        elif first:
            start, end = int(first), int(last)
            if not (done < start <= end <= count and edited < start):
                return None
            kept += lines[done : start - 1]
            done = end
        else:
            number = int(after)
            place = number, int(order)
            if "\\" in added and (added := _unescaped(added))[-1] == "\n":
                return None
            if not (done <= number <= count and inserted < place):
                return None
            kept += lines[done:number]
            if joined and kept and kept[-1].endswith(_JOIN):
                return None
            kept.append(added)
            done, inserted = number, place
    kept += lines[done:]
    if joined:
        return "\n".join([*kept, ""]).replace(_JOIN + "\n", "").removesuffix("\n")
    return "\n".join(kept)


def _unescaped(written: str) -> str:
    """The value of a string with escapes. Raises ValueError unless they are canonical."""
    value = written.replace("\\n", "\n")
    if "\\" in value:
        value = read_string(f"'''{written}'''")
        if repr(value)[1:-1] != written or _JOIN in value:
            raise ValueError(written)
    return value
