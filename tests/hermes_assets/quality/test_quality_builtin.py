"""The texts here are model-written."""

import base64
import shutil
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from driver import DATA, ROOT, example_texts, needs_data
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_assets.quality import builtin
from hermes_assets.quality.builtin import score

PARALLEL = dict(
    line.split("\t")
    for line in (ROOT / "tests/hermes_assets/quality/test_quality_parallel.tsv")
    .read_text("utf-8")
    .splitlines()
)
PROSE = PARALLEL["English"]
JUNK = {
    "menu": "Home\nAbout Us\nShop\nNew Arrivals\nSale\nGift Cards\nMy Account\nCart (0)\nContact\n"
    "Store Finder\nShipping & Returns\nPrivacy Policy\nTerms of Use\nCareers\nPress\nSitemap",
    "spam": "Best cheap watches online, buy cheap watches today. " * 30,
    "advert": "WOW!!! Amazing deals! Click now! Free shipping! Don't miss out! Only today! Hurry!",
    "blob": base64.b64encode(np.random.default_rng(0).bytes(3000)).decode(),
    "table": "\n".join(f"{n} | {n * 37 % 101} | {n * 53 % 89}.5 | A{n}" for n in range(40)),
    "keywords": " ".join(f"{a}{b}" for a in PROSE.title().split()[:20] for b in "sxyz").replace(
        ".", ""
    ),
}


@pytest.mark.parametrize("language", PARALLEL)
def test_the_same_prose_scores_alike_in_every_language_and_above_junk(language):
    own, english, *junk = score([PARALLEL[language], PROSE, *JUNK.values()])
    assert abs(own - english) < 0.3
    assert own > max(junk) + 0.5


@pytest.mark.parametrize("glue", ["\n", "\n\n", " "])
def test_padding_with_repeated_text_lowers_the_score(glue):
    texts = [text for text in (*PARALLEL.values(), *example_texts()) if len(text.split()) > 5]
    for pad in (str, lambda text: max(text.split("\n"), key=len)):
        for times in (1, 10):
            padded = [text + (glue + pad(text)) * times for text in texts]
            assert (score(padded) < score(texts)).all()


def test_a_repeated_sentence_lowers_the_score_even_if_it_is_short_or_new():
    first = PROSE.split(". ")[0] + "."
    plain, *padded = score([PROSE, *(PROSE + f" {pad}" * 9 for pad in (first, "Yes.", "Buy now"))])
    assert max(padded) < plain


def test_a_short_paragraph_beats_a_long_menu():
    paragraph, menu = score([PROSE, "\n".join(f"Item {n}" for n in range(5000))])
    assert paragraph > menu


def test_prose_scores_alike_when_it_is_hard_wrapped():
    plain, wrapped = score([PROSE, textwrap.fill(PROSE, 60)])
    assert wrapped == pytest.approx(plain, abs=0.1)


def test_different_texts_do_not_tie():
    assert len(set(score([f"Page {n}." for n in range(1000)]))) == 1000


@settings(max_examples=60, deadline=None)
@given(st.lists(st.text() | st.sampled_from([*PARALLEL.values(), "", "a b", "\n", "!"])))
def test_a_score_is_finite_and_does_not_depend_on_its_batch(texts):
    together = score(texts)
    assert np.isfinite(together).all()
    assert together.tolist() == [score([text])[0] for text in texts]


def test_more_texts_than_one_batch_holds_keep_their_scores():
    assert set(score([PROSE, "Go."] * 700)) == set(score([PROSE, "Go."]))


@pytest.mark.parametrize("piece", ["x", "a ", "水", PROSE], ids=["word", "words", "han", "prose"])
def test_a_huge_document_takes_little_time(piece):
    text = piece * (10_000_000 // len(piece.encode()))
    start = time.process_time()
    assert score([text]) < score([PROSE])
    assert time.process_time() - start < 1


@needs_data
def test_the_documented_command_rebuilds_the_weights(tmp_path):
    shutil.copytree(ROOT / "hermes_assets", tmp_path / "hermes_assets")
    rebuilt = tmp_path / builtin.WEIGHTS.relative_to(ROOT)
    rebuilt.unlink()
    command = [sys.executable, ROOT / "benchmarks" / "quality.py", "fit", DATA]
    subprocess.run(command, check=True, env={"PYTHONPATH": f"{tmp_path}:{ROOT}"})
    assert rebuilt.read_text() == builtin.WEIGHTS.read_text()
