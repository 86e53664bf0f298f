import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.models.chat import Reply
from resources.progress import track
from ultrax_assets import apply_program, derive_program
from ultrax_assets.programs.calls import RemoveLines, parse_call
from ultrax_assets.refiners.language_model.postprocessing import merge_replies
from ultrax_assets.refiners.language_model.proposer import propose
from ultrax_assets.refiners.language_model.windows import split_windows, utf8_bytes

LETTERS = "\n".join("abcdefghi")  # With its tag and line end, each line takes 9 bytes.


def merged(text, *replies, size=10_000):
    replies = [Reply(reply) if isinstance(reply, str) else reply for reply in replies]
    return merge_replies(text, split_windows(text, size), replies)


def test_windows_overlap_by_a_fifth_and_keep_the_documents_numbers():
    assert split_windows("a\r\n\u2028b\n", 99) == [("<lid:1>a\n<lid:2>\u2028b\n<lid:3>", 1, 1, 3)]
    assert [window[1:] for window in split_windows(LETTERS, 45)] == [(1, 1, 5), (5, 6, 9)]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 60), min_size=1, max_size=40), st.integers(8, 200))
def test_every_line_that_fits_has_one_owner(lengths, size):
    lines = ["é" * length for length in [1, *lengths]]
    windows = split_windows("\n".join(lines), size)
    owned = [n for window in windows for n in range(window.first_own, window.last + 1)]
    assert owned == [
        n for n, line in enumerate(lines, 1) if len(f"<lid:{n}>{line}".encode()) < size
    ]
    assert all(len(window.text.encode()) < size for window in windows)


def test_a_later_window_is_clipped_to_its_own_lines():
    first = "add_line(0, 1, 'T')\nreplace_str(7, 'g', 'x')"
    second = (
        "remove_lines(5, 6)\nreplace_str(5, 'e', 'x')\nadd_line(0, 1, 'U')\nremove_lines(9, 99)"
    )
    assert merged(LETTERS, first, second, size=45) == (
        "add_line(0, 1, 'T')\nremove_lines(6, 6)\nremove_lines(9, 9)",
        (first, second),
        (
            ("replace_str(7, 'g', 'x')", "addresses no line of its window"),
            ("remove_lines(5, 5)", "belongs to an earlier window"),
            ("replace_str(5, 'e', 'x')", "belongs to an earlier window"),
            ("add_line(0, 1, 'U')", "addresses no line of its window"),
        ),
    )


def test_remove_all_removes_a_windows_own_lines():
    assert merged(LETTERS, "keep_all()", "remove_all()", size=45).program == "remove_lines(6, 9)"
    assert merged(LETTERS, "remove_all()", "remove_all()", size=45).program == "remove_all()"
    assert merged("a\n" + "x" * 99, "remove_all()", size=45).program == "remove_lines(1, 1)"


@pytest.mark.parametrize(
    ("reply", "program", "reasons"),
    [
        (Reply("remove_lines(1, 1)\nremove_li", "length"), "remove_lines(1, 1)", ["was cut off"]),
        (Reply("remove_lines(1, 1)\n", "length"), "remove_lines(1, 1)", ["was cut off"]),
        (Reply("<think>\nremove_all()", "length"), "keep_all()", ["was cut off"]),
        (
            Reply("remove_all()", "length"),
            "keep_all()",
            ["stands beside other calls", "was cut off"],
        ),
        (Reply("Sure!\nremove_lines(1, 1)"), "remove_lines(1, 1)", ["does not parse"]),
        (Reply("remove_lines(1, 1)\n" * 2), "remove_lines(1, 1)", ["repeats an earlier call"]),
        (Reply("remove_all()\n" * 2), "remove_all()", ["repeats an earlier call"]),
        (
            Reply("remove_all()\nremove_all()\nremove_lines(1, 1)"),
            "remove_lines(1, 1)",
            ["stands beside other calls"] * 2,
        ),
        (Reply("remove_lines(0, 2)"), "keep_all()", ["addresses no line of its window"]),
    ],
)
def test_only_the_sound_calls_of_a_reply_are_kept(reply, program, reasons):
    proposal = merged(LETTERS, reply)
    assert (proposal.program, [reason for _, reason in proposal.skipped]) == (program, reasons)


@pytest.mark.parametrize(
    ("call", "most"),
    [
        ("add_line(1, {n}, 'New')", 2),
        ("add_line({n}, 1, 'Read the whole story, part {n}')", 3),
        ("remove_lines(2, 2)", 3),
        ("replace_str({n}, 'absent', '')", 30),
        ("replace_str({n}, '&amp;', '&')", 50),
    ],
)
def test_a_looping_program_is_refused_whole(call, most):
    def proposal(times):
        calls = ["remove_lines(60, 60)", *(call.format(n=n + 1) for n in range(times))]
        return merged("&amp;\n" * 40 + "line\n" * 20, "\n".join(calls))

    assert "remove_lines(60, 60)" in proposal(most).program
    refused = proposal(most + 1)
    assert refused.program == "keep_all()"
    assert "loops" in dict(refused.skipped)["remove_lines(60, 60)"]


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("A\n\nAd\n\nB", "remove_lines(3, 3)", "A\n\nB"),
        ("A\nAd\n\nAd\n\nB", "remove_lines(2, 2)\nremove_lines(4, 4)", "A\n\nB"),
        ("\nAd\n \nA\n\n\nB\n\nAd\n", "remove_lines(2, 2)\nremove_lines(9, 9)", "A\n\n\nB\n"),
        ("A\r\n\r\nAd\r\xa0\rB\rAd\r", "remove_lines(3, 3)\nremove_lines(6, 6)", "A\n\nB\n"),
        ("A\nAd\n \n", "remove_lines(2, 2)\nreplace_str(3, ' ', 'B')", "A\nB\n"),
        ("A\n\nAd\n\nB", "remove_lines(3, 3)\nadd_line(3, 1, 'N')", "A\n\nN\n\nB"),
    ],
)
def test_removals_strand_no_blank_lines(text, reply, expected):
    assert apply_program(text, merged(text, reply).program).text == expected


def oracle(program):
    """Answers each window, last first, with the calls that concern the lines it shows."""

    def answer(window):
        shown = [int(line[5 : line.index(">")]) for line in window.split("\n")]
        for call in map(parse_call, program.split("\n")):
            if isinstance(call, RemoveLines):
                part = RemoveLines(max(call.first, shown[0]), min(call.last, shown[-1]))
                if part == (shown[0], shown[-1]):
                    return "remove_all()"
                calls.extend([part] * (part.first <= part.last))
            elif max(call[0], 1) in shown:
                calls.append(call)
        return "\n".join(map(str, calls))

    def complete(windows):
        for index in reversed(range(len(windows))):
            calls.clear()
            yield index, Reply(answer(windows[index]))

    calls = []
    return complete


@pytest.mark.parametrize("seed", range(5))
def test_an_oracle_gives_the_same_text_from_one_window_or_twenty(seed):
    rng = random.Random(seed)
    raw, clean = "", "A title\n"
    for number in range(120):
        a, b, c = (rng.randbytes(8).hex() for _ in range(3))
        menu = "Menu entry\n" * (40 if number == 60 else rng.randint(1, 4))
        old, new = rng.choice(
            [
                (f"{menu}{a}\n", f"{a}\n"),
                (f"{a}\n\n{menu}\n{b}\n", f"{a}\n\n{b}\n"),
                (f"{a} {b} [{number}] {c}\n", f"{a} {b} {c}\n"),
                (f"{a}\n{b}\n", f"{a} {b}\n"),
                (f"{a}\n{c}\n", f"{a}\n{b}\n{c}\n"),
            ][: 1 if number == 60 else None]
        )
        raw, clean = raw + old, clean + new
    complete = oracle(derive_program(raw, clean))
    [one], [many] = (propose([raw], size, utf8_bytes, complete) for size in (10**6, 500))
    assert (len(one.outputs), len(many.outputs) >= 20) == (1, True)
    assert apply_program(raw, one.program).text == apply_program(raw, many.program).text == clean


def test_progress_counts_documents_and_blank_ones_need_no_model():
    with track("test", 3, "docs") as bar:
        proposals = propose(
            [" \n", LETTERS, "x" * 99], 45, utf8_bytes, oracle("remove_lines(1, 2)")
        )
    assert bar.task.completed == 3
    assert [len(proposal.outputs) for proposal in proposals] == [0, 2, 0]
