from random import Random

import pytest

from ultrax_assets.refiners.line_model.model import shipped_model
from ultrax_assets.training.line_model.fitting import train_on_pairs
from ultrax_assets.training.line_model.labels import label_page, snippet_page
from ultrax_assets.training.word_scores import fold_of, word_scores

WORDS = [
    "the",
    "river",
    "rose",
    "in",
    "spring",
    "and",
    "farmers",
    "moved",
    "their",
    "sheep",
    "to",
    "higher",
    "fields",
    "before",
    "night",
]
ASIDE = "Our reporter spoke to several of the people involved while preparing this account for you."


def pair(seed):
    """A page with a house-style sentence, which its owner wants gone."""
    random = Random(seed)
    lines = [" ".join(random.choices(WORDS, k=30)).capitalize() + "." for _ in range(4)]
    place = random.randint(1, 3)
    return "\n".join([*lines[:place], ASIDE, *lines[place:]]), "\n".join(lines)


def test_training_on_pairs_teaches_a_new_kind_of_boilerplate():
    raw, clean = pair(seed=1000)
    assert shipped_model().refine([raw])[0].text == raw
    model = train_on_pairs(map(pair, range(60)))
    assert [result.text for result in model.refine([raw, clean])] == [clean, clean]


def test_a_seed_fixes_the_weights_even_for_odd_pairs(tmp_path):
    pairs = [pair(0), ("Page not found", ""), ("\xa0\n***", "\xa0"), ("", "")]
    for name in "ab":
        train_on_pairs(pairs, epochs=3).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_words_of_control_characters_do_not_upset_training():
    text = "\n".join(["Tides" + " \x01" * 30] * 3)
    model = train_on_pairs([(text, text)] * 20, epochs=2)
    assert model.refine([text])[0].text == text


def test_training_on_nothing_is_refused():
    with pytest.raises(ValueError, match="no page"):
        train_on_pairs([("", "")])


def test_a_heading_is_told_from_the_same_words_in_a_menu():
    raw = "Tides\nShop\nTides\nThe sea’s level turns twice a day.\nContact"  # noqa: RUF001
    page = label_page(raw, "Tides\nThe sea's level turns twice a day.")
    assert [line.keep for line in page] == [False, False, True, True, False]


def test_snippets_label_the_lines_between_them_and_leave_the_rest_unknown():
    page = snippet_page("title\nstart\nmiddle\nend\nimprint", ["start", "end"], ["imprint"])
    labels = [line.keep if line.weight else None for line in page]
    assert labels == [None, True, True, True, False]


def test_word_scores_count_repeats_and_average_over_documents():
    scores = word_scores(["A a b c", "same"], ["a, b!", "Same"])
    assert scores == pytest.approx(((0.5 + 1) / 2, 1, (2 / 3 + 1) / 2))


def test_the_pages_of_a_host_share_a_fold():
    assert fold_of("https://www.tides.example/a") == fold_of("http://tides.example/b?c")
    assert {fold_of(f"https://site{n}.example/") for n in range(50)} == set(range(5))
