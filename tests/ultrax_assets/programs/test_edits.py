from hypothesis import given
from hypothesis import strategies as st

from ultrax_assets.programs.edits import edits

texts = st.lists(st.text("ab c", max_size=8), max_size=12).map("\n".join)


def side(lines, signs):
    return "\n".join("".join(p.text for p in line.parts) for line in lines if line.sign in signs)


@given(texts, texts)
def test_an_uncut_diff_holds_both_texts(raw, refined):
    lines = list(edits(raw, refined, None, None))
    assert (side(lines, " -"), side(lines, " +")) == (raw, refined)
    assert [line.number for line in lines if line.number] == list(range(1, raw.count("\n") + 2))


def test_a_small_edit_in_a_long_line_is_marked_and_survives_the_cut():
    words = "word " * 200
    removed, edited, added = edits(f"Menu\r\n{words}[ad] {words}", words * 2, 40, 4)
    assert (removed.sign, removed.number, edited.number, added.sign) == ("-", 1, 2, "+")
    assert [part.text.strip() for part in edited.parts if part.marked] == ["[ad]"]
    assert sum(len(part.text) for part in edited.parts) < 100


def test_long_runs_are_folded_with_their_count():
    lines = list(edits("\n".join(map(str, range(100))), "", 40, 4))
    assert [line.number for line in lines] == [1, 2, None, 99, 100]
    assert lines[2].parts[0].text == "96 more removed lines"
