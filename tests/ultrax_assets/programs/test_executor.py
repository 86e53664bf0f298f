import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ultrax_assets import apply_program

pytestmark = pytest.mark.filterwarnings("error")

CASES = list(map(json.loads, Path(__file__).with_name("programs.jsonl").read_bytes().splitlines()))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_worked_example(case):
    result = apply_program(case["text"], case["program"])
    assert (result.text, len(result.skipped)) == (case["expected"], case["skipped"])
    assert apply_program(case["text"], result.program) == (result.text, result.program, ())


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("delete(1)", "does not parse"),
        ("remove_lines(4, 4)", "addresses no line"),
        ("replace_str(1, 'z', '')", "matches nothing"),
        ("replace_str(1, 'o', '')", "is ambiguous"),
        ("replace_str(1, 'one', 'six')", "conflicts with an earlier call"),
        ("replace_str(2, 'B', 'b')", "edits a removed line"),
        ("remove_lines(2,2)", "repeats an earlier call"),
        ("add_line(3, 1, 'D\\n')", "repeats an earlier call"),
        ("keep_all()", "stands beside other calls"),
    ],
)
def test_a_skipped_call_is_reported_with_its_reason(call, reason):
    program = "replace_str(1, 'one', '1')\nremove_lines(2, 2)\nadd_line(3, 1, 'D')"
    result = apply_program("one two\nB\nC", f"{program}\n{call}")
    assert result == ("1 two\nC\nD", program, ((call, reason),))


def test_the_program_that_ran_is_in_canonical_form():
    program = ' remove_lines ( 1,1, )  # menu\r\n\r\nreplace_str(2, r"\\d", """x"y""")'
    assert apply_program("A\n\\d", program).program == (
        "remove_lines(1, 1)\nreplace_str(2, '\\\\d', 'x\"y')"
    )


@pytest.mark.parametrize("program", ["", "keep_all()", "nonsense"])
def test_line_ends_become_lf_when_nothing_runs(program):
    assert apply_program("A\r\nB\rC", program)[:2] == ("A\nB\nC", "keep_all()")


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("remove_lines(" + "(" * 100_000 + "1" + ")" * 100_000 + ", 1)", id="nesting"),
        pytest.param("remove_lines(" + "-" * 100_000 + "1, 1)", id="signs"),
        pytest.param("remove_lines(1, " + "9" * 100_000 + ")", id="digits"),
        pytest.param("remove_lines(1, 1" + " " * 1_000_000 + "x", id="spaces"),
        pytest.param("replace_str(1, '" + "\\'" * 500_000, id="open string"),
        pytest.param("add_line(1, 1, '" + "\\N{" * 300_000 + "')", id="open names"),
        "remove_lines(1,\0 1)",
        "remove_lines(True, 1.0)",
        "replace_str(1, 'A', '\\ud800')",
        "replace_str(1, 'A', '\ud800')",
        "replace_str(1, 'A', '\\xZ')",
        "replace_str(1, 'A', '\\U99999999')",
        "replace_str(1, 'A', '\\N{no such name}')",
        "replace_str(1, 'A', f'{1}')",
        "replace_str(1, b'A', b'B')",
        "__import__('sys').exit()",
        "<think>\nremove_lines(1, 1)",
    ],
)
def test_a_malformed_call_is_skipped_and_can_be_stored(program):
    result = apply_program("A\nB", program)
    assert (result.text, result.program) == ("A\nB", "keep_all()")
    [(call, reason)] = result.skipped
    assert reason == "does not parse"
    assert call.encode()


def test_remove_all_does_not_run_beside_a_broken_call():
    assert apply_program("A", "remove_all()\nremove_li").text == "A"


def test_escapes_read_as_python_reads_them():
    literal = r"'\\n \0 \101 \x41 é\u00e9 \U0001F600 \N{EM DASH} \a\b\f\t\v \''"
    assert apply_program("A", f"replace_str(1, 'A', {literal})").text == ast.literal_eval(literal)


def test_an_unknown_escape_raises_no_warning():
    assert apply_program("A", r"replace_str(1, 'A', '\d\777')").text == "\\d\u01ff"


@seeded
@given(st.text())
def test_any_text_survives_as_a_string_literal(new):
    assert apply_program("A", f"replace_str(1, 'A', {new!r})").text == new


def test_large_documents_and_programs():
    assert apply_program("a" * 10**7 + "b", f"replace_str(1, '{'a' * 10**5}b', '')").text == (
        "a" * (10**7 - 10**5)
    )
    overlapping = "\n".join(f"remove_lines({n}, 499999)" for n in range(100_001, 1, -1))
    assert apply_program("x\n" * 499_999 + "y", overlapping).text == "x\ny"
    mixed = "\n".join(f"replace_str({n}, 'x', 'y')\nadd_line(0, {n}, '')" for n in range(1, 50_001))
    assert apply_program("x\n" * 50_000, mixed).text == "\n" * 50_000 + "y\n" * 50_000


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, ultrax_assets.refiners.line_model; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=root).split()
    assert not {"numpy", "polars", "torch", "dagster"} & set(loaded)


def brute_force(text, calls):
    """The language, one character at a time: the text, and how many calls ran."""
    bodies = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    numbers = range(1, len(bodies) + 1)
    calls = list(dict.fromkeys(calls))
    if calls in ([("keep_all",)], [("remove_all",)]):
        return ("\n".join(bodies) if calls == [("keep_all",)] else ""), 1
    of_kind = {name: [call[1:] for call in calls if call[0] == name] for name in CALL_NAMES}
    removals = [(a, b) for a, b in of_kind["remove_lines"] if a in numbers and a <= b]
    kept = [n for n in numbers if not any(a <= n <= b for a, b in removals)]
    insertions = [call for call in of_kind["add_line"] if 0 <= call[0] <= len(bodies)]
    ran, result = len(removals) + len(insertions), ""
    for n in range(len(bodies) + 1):
        if n in kept:
            replacements = [call[1:] for call in of_kind["replace_str"] if call[0] == n]
            last = n == len(bodies)
            line, applied = brute_force_line(bodies[n - 1] + "\n" * (not last), replacements)
            ran, result = ran + applied, result + line + "\n" * last
        for _, _, new in sorted((i for i in insertions if i[0] == n), key=lambda i: i[1]):
            result += "\n" * (result[-1:] not in ("", "\n")) + new + "\n"
    return result.removesuffix("\n"), ran


def brute_force_line(line, replacements):
    cells = [cell for char in line for cell in ("", char)] + [""]  # Gaps and characters.
    taken, applied = set(), 0
    for old, new in replacements:
        starts = [i for i in range(len(line) + 1) if line.startswith(old, i)]
        if len(starts) != 1:
            continue
        [start] = starts
        while old and new and old[0] == new[0]:
            start, old, new = start + 1, old[1:], new[1:]
        while old and new and old[-1] == new[-1]:
            old, new = old[:-1], new[:-1]
        wanted = range(2 * start + 1, 2 * (start + len(old))) if old else [2 * start] * bool(new)
        if taken.isdisjoint(wanted):
            taken.update(wanted)
            applied += 1
            for cell in wanted:
                cells[cell] = new if cell == wanted[0] else ""
    return "".join(cells), applied


def check_against_brute_force(text, calls):
    program = "\n".join(f"{name}({', '.join(map(repr, rest))})" for name, *rest in calls)
    result = apply_program(text, program)
    assert (result.text, len(calls) - len(result.skipped)) == brute_force(text, calls)
    assert apply_program(text, result.program) == (result.text, result.program, ())


CALL_NAMES = ("remove_lines", "replace_str", "add_line")
texts = st.text("abc\n\n\r\u2028", max_size=14)
numbers = st.integers(-1, 6)
strings = st.text("abc\n", max_size=2)
removals = st.tuples(st.just("remove_lines"), numbers, numbers)
any_call = st.one_of(
    removals,
    st.tuples(st.just("replace_str"), st.integers(0, 3), strings, strings),
    st.tuples(st.just("add_line"), numbers, st.integers(0, 2), st.text("xy", max_size=1)),
    st.sampled_from([("keep_all",), ("remove_all",)]),
)


@seeded
@given(texts, st.lists(any_call, max_size=8))
def test_any_program_agrees_with_brute_force(text, calls):
    check_against_brute_force(text, calls)


@seeded
@given(texts, st.lists(st.integers(1, 7), max_size=6).map(sorted))
def test_removals_in_order_agree_with_brute_force(text, ends):
    ranges = zip(ends[::2], ends[1::2], strict=False)
    check_against_brute_force(text, [("remove_lines", a, b) for a, b in ranges])


@seeded
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(1, 3), strings, st.booleans()), max_size=6)
)
def test_crowded_replacements_agree_with_brute_force(edits):
    line = "abcde\n"
    olds = [(line[start : start + length], new, grow) for start, length, new, grow in edits]
    calls = [("replace_str", 1, old, old * grow + new) for old, new, grow in olds]
    check_against_brute_force(line + "z", calls)


@seeded
@given(st.lists(any_call, max_size=4).map(lambda calls: sorted(calls, key=lambda call: call[1:2])))
def test_calls_in_line_order_agree_with_brute_force(calls):
    check_against_brute_force("abc\nca\n\nbcab", calls)
