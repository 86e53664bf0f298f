from random import Random

import numpy as np
import pytest

from resources.drops.pages.layout import decode_layout
from resources.drops.pages.visible import visible_text
from ultrax_assets.refiners.line_model.boxes import find_boxes
from ultrax_assets.refiners.line_model.features import line_features
from ultrax_assets.refiners.line_model.lines import split_lines
from ultrax_assets.refiners.line_model.model import LineModel, shipped_model
from ultrax_assets.refiners.line_model.network import MAIN
from ultrax_assets.training.line_model.asides import by_markup
from ultrax_assets.training.line_model.fitting import train, train_on_pairs, untrained
from ultrax_assets.training.line_model.labels import (
    Example,
    LabelledLine,
    label_page,
    page_text,
    snippet_page,
)
from ultrax_assets.training.line_model.lexicon import common_names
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
    model = LineModel(train_on_pairs(map(pair, range(60))))
    assert [result.text for result in model.refine([raw, clean])] == [clean, clean]


def test_a_seed_fixes_the_weights_even_for_odd_pairs(tmp_path):
    pairs = [pair(0), ("Page not found", ""), ("\xa0\n***", "\xa0"), ("", "")]
    for name in "ab":
        train_on_pairs(pairs, epochs=3).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_words_of_control_characters_do_not_upset_training():
    text = "\n".join(["Tides" + " \x01" * 30] * 3)
    model = LineModel(train_on_pairs([(text, text)] * 20, epochs=2))
    assert model.refine([text])[0].text == text


def test_training_on_nothing_is_refused():
    with pytest.raises(ValueError, match="no page"):
        train_on_pairs([("", "")])


def test_a_heading_is_told_from_the_same_words_in_a_menu():
    raw = "Tides\nShop\nTides\nThe sea’s level turns twice a day.\nContact"  # noqa: RUF001
    page = label_page(raw, "Tides\nThe sea's level turns twice a day.")
    assert [line.keep for line in page] == [False, False, True, True, False]


def test_of_two_copies_of_a_paragraph_the_one_among_the_content_is_main_text():
    first, second = "The sea turns twice a day.", "The moon is what moves it."
    page = label_page(f"{first}\nShop\nHelp\nJobs\n{first}\n{second}", f"{first}\n{second}")
    assert [line.keep for line in page] == [False, False, False, False, True, True]


def test_markup_tells_a_comment_from_furniture():
    comment = "I crossed that bridge every day for thirty years, and never saw it open."
    text, layout = visible_text(
        f"<nav>Menu</nav><p><a>More news</a><p>By Ann<div class=comment-body>{comment}</div>"
    )
    assert by_markup(text, decode_layout(layout)) == {
        "Menu": False,
        "More news": False,
        comment: True,
    }


def test_a_network_for_pages_learns_what_only_the_markup_shows():
    def example(seed):
        random = Random(seed)
        lines = [(random.random() < 0.5, " ".join(random.choices(WORDS, k=9))) for _ in range(12)]
        html = "".join(f"<p class={'story' if keep else 'advert'}>{line}" for keep, line in lines)
        layout = decode_layout(visible_text(html).layout)
        return Example([LabelledLine(line, keep) for keep, line in lines], True, layout)

    examples, unseen = list(map(example, range(200))), example(1000)
    start = untrained(np.arange(1), common_names(examples))
    scorer = train(examples, start, np.zeros((1, 4), np.float32), epochs=4)
    lines = split_lines([page_text(unseen.page)])
    _, scores = scorer.stages(lines, line_features(lines), find_boxes(lines, [unseen.layout]))
    assert list(scores[:, MAIN] > 0) == [line.keep for line in unseen.page]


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
