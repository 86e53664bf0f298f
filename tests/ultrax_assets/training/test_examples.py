import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.models.chat import Reply
from ultrax_assets import apply_program
from ultrax_assets.programs.calls import AddLine, RemoveLines, ReplaceStr, program_text
from ultrax_assets.programs.derivation import derive_calls
from ultrax_assets.refiners.language_model.postprocessing import OVERLAP, merge_replies
from ultrax_assets.refiners.language_model.windows import split_windows
from ultrax_assets.steps.training_set import quotas
from ultrax_assets.training import examples
from ultrax_assets.training.sampling import draw
from ultrax_assets.training.settings import MixSettings

FATES = {"keep": "{}", "cut": "", "edit": "{} indeed", "add": "{}\n#{}#"}


@settings(max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*FATES, "cut", "keep"]), min_size=1, max_size=30))
def test_a_model_that_learns_its_examples_gives_the_clean_text(fates):
    lines = [f"Line number {number} of the page" for number in range(len(fates))]
    made = (FATES[fate].format(lines[n], chr(0x400 + n) * 9) for n, fate in enumerate(fates))
    raw, clean = "\n".join(lines), "\n".join(filter(None, made))
    calls, windows = derive_calls(raw, clean), split_windows(raw, 220)
    own = [examples.window_calls(calls, lines, w, w is windows[0]) for w in windows]
    proposal = merge_replies(raw, windows, [Reply(program_text(one)) for one in own])
    assert apply_program(raw, proposal.program).text == clean
    assert {reason for _, reason in proposal.skipped} <= {OVERLAP}


def test_cosmetic_replacements_are_left_out_but_joins_and_words_stay():
    stay = [ReplaceStr(1, "\n", " "), ReplaceStr(2, "teh", "the"), ReplaceStr(3, "a-b", "ab")]
    go = [ReplaceStr(4, "\u201cso\u201d", '"so"'), ReplaceStr(5, "a ,\xa0b", "a; b")]
    assert examples.without_cosmetics([*go, *stay]) == stay


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: [RemoveLines(line, line) for line in range(n)], 20),
        (lambda n: [AddLine(1, order, "x") for order in range(n)], 10),
        (lambda n: [ReplaceStr(1, "x" * n, "")], 150),
        (lambda n: [ReplaceStr(1, "x", "y" * n)], 150),
        (lambda n: [AddLine(1, 1, "x" * n)], 200),
    ],
)
def test_the_filter_has_the_papers_limits(make, limit):
    assert examples.unfit(make(limit)) and not examples.unfit(make(limit - 1))


def test_quotas_follow_the_mix_and_pass_on_what_a_scarce_kind_cannot_fill():
    mix = MixSettings().model_dump()
    assert list(quotas(1004, mix, dict.fromkeys(mix, 10_000)).values()) == [600, 240, 80, 50, 30, 4]
    weights, room = {"a": 2, "b": 1, "c": 1, "d": 0, "e": 5}, {"a": 10, "b": 99, "c": 99, "d": 99}
    assert quotas(100, weights, room) == {"a": 10, "b": 45, "c": 45, "d": 0, "e": 0}


def test_a_draw_ignores_order_and_duplicates_and_holds_every_smaller_one():
    items = [(str(number), number) for number in range(100)]
    assert draw(items, 10, seed=0) == draw(items[::-1] * 2, 30, seed=0)[:10]
    assert draw(items, 10, seed=0) != draw(items, 10, seed=1)
