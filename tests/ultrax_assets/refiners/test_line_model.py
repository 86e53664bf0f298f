"""What the shipped refiner removes, repairs and leaves alone. All pages are model-written."""

import json
import sysconfig
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ultrax_assets import refine
from ultrax_assets.refiners.line_model import PAGE_WEIGHTS, WEIGHTS
from ultrax_assets.refiners.line_model.lines import split_lines
from ultrax_assets.refiners.line_model.model import LineModel, shipped_model
from ultrax_assets.training.word_scores import word_scores, words_kept

PAGES = sorted(Path(__file__).with_name("pages").glob("*.txt"))
DATA = Path(__file__).parents[4] / "shared" / "data"

HEADER = "Skip to content\nMenu\nHome\nNews\nSport\nWeather\nAbout us\nContact\nLog in\nSearch\n"
FOOTER = (
    "Share this:\nFacebook\nTwitter\nRelated posts\nLeave a Reply\nPrivacy Policy\nTerms of Use\n"
    "© 2024 The Estuary Post. All rights reserved.\n"
)
FIRST = (
    "The old swing bridge reopened on Monday after eleven months of repairs, and the first lorry "
    "crossed it a little after six in the morning while a small crowd watched from the quay.\n"
)
SECOND = (
    "Engineers replaced the bearing on which the bridge turns, which had been in place since 1931. "
    "The council expects the new one to last as long, provided that it is greased every spring.\n"
)
BODY = FIRST + SECOND
PAGE = HEADER + BODY + FOOTER


def cleaned(text):
    (result,) = refine([text])
    assert not result.skipped
    return result.text


def test_a_whole_page_loses_its_menu_and_footer():
    assert cleaned(PAGE) == BODY


@pytest.mark.parametrize(
    "leftover",
    [
        "Share this story on Facebook or Twitter",
        "Sign up for our weekly newsletter to get more stories like this one.",
        "Copyright © 2022 Estuary Newspapers. All rights reserved.",
        "We use cookies on this website. Read our cookie policy to learn more.",
        "You must be logged in to post a comment.",
    ],
)
def test_extracted_text_loses_a_leftover(leftover):
    assert cleaned(f"{BODY}{leftover}\n") == BODY


TEASERS = (
    "Most read\nChef wins a second star for her village bistro\nMarch 3, 2024\n"
    "The owner of a twelve-seat restaurant said that she had never expected the inspectors to…\n"
    "United sign a teenage goalkeeper from Porto\nMarch 2, 2024\n"
    "The club confirmed on Friday that it had agreed a five-year contract with the player, who…\n"
    "Mortgage rates fall for the third month running\nMarch 1, 2024\n"
    "Lenders have cut their prices again as they compete for a shrinking number of first-time…\n"
)


def test_a_short_article_loses_the_teasers_below_it():
    assert cleaned(HEADER + BODY + TEASERS + FOOTER) == BODY


def test_dated_entries_are_not_taken_for_comments():
    entries = [FIRST, SECOND] * 10
    text = "".join(f"Fri, {n} Mar 2005 14:47\n{entry}" for n, entry in enumerate(entries, 1))
    assert [line for line in cleaned(text).splitlines(True) if line in entries] == entries


def test_paragraph_breaks_and_indentation_stay():
    body = f"{FIRST}\n    It was a fine sight.\n\n{SECOND}"
    assert cleaned(f"{HEADER}\n{body}\n{FOOTER}") == body


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_clean_text_of_any_kind_is_left_alone(page):
    assert refine([page.read_text("utf-8")])[0].program == "keep_all()"


def test_the_standard_library_is_left_alone():
    files = Path(sysconfig.get_path("stdlib")).glob("*.py")
    code = [file.read_text("utf-8") for file in files]
    assert words_kept([result.text for result in refine(code)], code) >= 0.999


HARMED = Path(__file__).with_name("harmed.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, HARMED)), ids=lambda case: case["pattern"])
def test_extracted_text_keeps_its_reviews_answers_policies_and_rows(case):
    text = cleaned(case["text"])
    assert [part for part in case["must_keep"] if part not in text] == []


def test_extracted_text_never_loses_most_of_its_paragraphs():
    notice = (
        "This website uses cookies to improve your experience. By continuing to browse, you agree "
        "to our use of cookies and to our privacy policy.\n"
    )
    assert cleaned(BODY + notice) == BODY
    assert notice in cleaned(f"Opening hours\nMonday to Friday, 9 to 5\n{notice}")


def test_a_passage_that_is_said_twice_keeps_its_first_copy():
    passage = f"What was done\n{SECOND}"
    assert cleaned(FIRST + passage + passage) == FIRST + passage
    twice, steps = refine([f"<p>{FIRST}" * 2, "<ol>" + f"<li>{FIRST}" * 2], html=True)
    assert (twice.text, steps.text) == (FIRST.strip(), f"1. {FIRST}2. {FIRST}".strip())


@pytest.mark.parametrize(
    "text",
    [
        f"Monday\n{FIRST}{SECOND}Tuesday\n{FIRST}",
        f"When did it open?\n{FIRST}Who crossed it first?\n{FIRST}",
        f"{BODY}A reader wrote:\n{FIRST}I was there, and it was nearer seven.\n",
        "The tide is out, the boats lie low,\nHaul away, haul away home.\n" * 3 + BODY,
    ],
    ids=["step", "answer", "quotation", "refrain"],
)
def test_what_is_repeated_on_purpose_stays(text):
    assert cleaned(text) == text


def test_a_policy_keeps_the_sentences_that_read_like_a_footer():
    text = (
        "Privacy Policy\nWe never sell your personal data to third parties.\n"
        "You can unsubscribe from our newsletter at any time.\n"
        "By using this site you agree to these terms."
    )
    assert cleaned(text) == text


def test_a_whole_page_keeps_the_last_rows_of_its_table():
    table = "Star | Magnitude\nVega | 0.0\nSirius | -1.5\nHome | 1\n"
    assert cleaned(HEADER + BODY + table + FOOTER) == BODY + table


def test_noise_inside_prose_is_repaired():
    assert (
        cleaned(f"{FIRST}  Fish &amp; chips at the cafÃ©.") == f"{FIRST}  Fish & chips at the café."
    )


DECORATED = [PAGE, HEADER + BODY + TEASERS + FOOTER, *(json.loads(c)["text"] for c in HARMED[:7])]


@pytest.mark.parametrize("seed", range(4))
def test_indentation_blank_lines_bullets_and_crlf_change_no_decision(seed):
    random = Random(seed)
    margins, ends = (
        ["", "  ", "\t", "  • ", "- ", "* ", "    12. ", "\xa0"],
        ["\n", "\r\n", " \n\n \n"],
    )
    for text in DECORATED:
        lines = text.split("\n")
        other = "".join(random.choice(margins) + line + random.choice(ends) for line in lines)
        plain, decorated = (split_lines([cleaned(own)]).plain.to_list() for own in (text, other))
        assert decorated == plain


def test_an_article_behind_a_login_prompt_keeps_what_it_shows():
    assert BODY in cleaned(f"{BODY}Please log in to continue reading.\n")


def test_a_higher_strictness_removes_no_less():
    model = shipped_model()
    sizes = [len(model.refine([PAGE], strictness)[0].text) for strictness in (0, 0.01, 0.5, 1)]
    assert sizes[0] == len(PAGE) > sizes[-1]
    assert sizes == sorted(sizes, reverse=True)
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.refine([PAGE], 1.5)


def test_doubt_is_lower_for_plain_prose_than_for_fragments():
    texts = [BODY, "Tuesday\nBlue widget\n$4.99\nOur story\nNew", ""]
    prose, fragments, empty = shipped_model().doubt(texts)
    assert 0 == empty <= prose < fragments <= 1


PIECES = st.sampled_from(
    [HEADER, FIRST, FOOTER, "\n", "\r", "\r\n", " ", "\t", "&amp;", "Ã©", "```"]
)
TEXTS = st.lists(PIECES | st.text(max_size=8), max_size=8).map("".join)


@settings(max_examples=60, deadline=None)
@given(st.lists(TEXTS, max_size=5))
def test_every_program_runs_and_depends_on_its_own_document_alone(texts):
    model = shipped_model()
    together = model.refine(texts)
    assert together == [model.refine([text])[0] for text in texts]
    assert not any(result.skipped for result in together)
    assert list(model.doubt(texts)) == [model.doubt([text])[0] for text in texts]


def test_odd_texts_are_kept():
    texts = ["\t0", "", "\n\n", "\0", "a\ud800b\nc", "x" * 1_000_000, "a\n" * 300_000]
    assert [result.text for result in refine(texts)] == texts


def test_saved_weights_are_small_and_load_unchanged(tmp_path):
    for scorer, file in zip(shipped_model(), (WEIGHTS, PAGE_WEIGHTS), strict=True):
        scorer.save(tmp_path / file.name)
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
        assert file.stat().st_size < 3_500_000
    assert LineModel.load(tmp_path / WEIGHTS.name).refine([PAGE]) == refine([PAGE])


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the public corpora in ../shared/data")
def test_real_pages_that_no_training_reads_are_cleaned():
    from ultrax_assets.training.line_model.sources import read_rows

    rows = read_rows(DATA, "pairs/scrapinghub")
    clean = [row["clean"] for row in rows]
    scores = word_scores([result.text for result in refine(row["raw"] for row in rows)], clean)
    assert scores.f1 > 0.85
    assert scores.recall > 0.95
    assert words_kept([result.text for result in refine(clean)], clean) > 0.99
