import json
import random
import time
from itertools import combinations, pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from ultrax_assets import apply_program, derive_program
from ultrax_assets.programs.derivation.matching import Box, heaviest_chain

PAIRS = Path(__file__).parents[4] / "shared" / "data" / "pairs"
FOX = "The quick brown fox jumps over the lazy dog"
RAIN = "It rained for the whole of the second week."
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def exact_program(raw, clean):
    program = derive_program(raw, clean)
    expected = clean.replace("\r\n", "\n").replace("\r", "\n")
    assert apply_program(raw, program) == (expected, program, ())
    return program


@pytest.mark.parametrize(
    ("raw", "clean", "program"),
    [
        ("A\r\nB", "A\nB", "keep_all()"),
        ("Log in", "", "remove_all()"),
        (f"Home\nShop\n{FOX}\nShare", FOX, "remove_lines(1, 2)\nremove_lines(4, 4)"),
        (FOX, FOX.replace("quick", "slow"), "replace_str(1, 'quick', 'slow')"),
        ("A\ncolour\nB", "A\ncolor\nB", "replace_str(2, 'colour', 'color')"),
        ("a cat, a dog, the cat", "a cat, a dog, the eel", "replace_str(1, 'the cat', 'the eel')"),
        (f"{FOX} [ad]", FOX, "replace_str(1, ' [ad]', '')"),
        (f"{FOX}\n{RAIN}", f"Title\n{FOX}\n{RAIN}", "add_line(0, 1, 'Title')"),
        (f"{FOX}\n{RAIN}", f"{FOX} {RAIN}", "replace_str(1, '\\n', ' ')"),
        (f"{FOX}. {RAIN}", f"{FOX}.\n{RAIN}", "replace_str(1, 'dog. ', 'dog.\\n')"),
        ("今天天气很好我们去公园散步", "今天天气不好我们去公园散步", "replace_str(1, '很', '不')"),
        (
            "Menu\nThe quick\nbrown fox\njumps over\nthe lazy dog",
            FOX,
            "remove_lines(1, 1)\n" + "\n".join(f"replace_str({n}, '\\n', ' ')" for n in (2, 3, 4)),
        ),
        (
            f"Advert\n\n{FOX}!\n\n{RAIN}!",
            f"{FOX}\n\n{RAIN}",
            "remove_lines(1, 2)\nreplace_str(3, '!', '')\nreplace_str(5, '!', '')",
        ),
    ],
)
def test_the_program_is_the_natural_one(raw, clean, program):
    assert exact_program(raw, clean) == program


@seeded
@given(st.text(), st.text())
def test_any_two_texts_round_trip(raw, clean):
    exact_program(raw, clean)


PIECES = ["a", "ab", " ", " ", "\n", "\n", "\r", "'", '"', "\\", "\u2028", "字", FOX, "a a a a a a"]
pieces = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@seeded
@given(st.lists(st.tuples(pieces, pieces, pieces), max_size=10))
def test_any_edit_of_a_repetitive_text_round_trips(parts):
    exact_program("".join(a + b for a, b, _ in parts), "".join(a + c for a, _, c in parts))


@seeded
@given(st.lists(st.tuples(st.sampled_from(["", "a", "b", FOX, RAIN, FOX + "!"]), st.booleans())))
def test_dropped_lines_need_only_removals(lines):
    raw = "\n".join(["top", *(line for line, _ in lines)])
    program = exact_program(raw, "\n".join(["top", *(line for line, keep in lines if keep)]))
    assert "replace_str" not in program and "add_line" not in program


def test_a_lone_surrogate_is_refused():
    with pytest.raises(UnicodeError):
        derive_program("a", "a\ud800")


ranges = st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(1, 2), st.integers(1, 2))


@seeded
@given(
    st.dictionaries(ranges.map(lambda r: Box(0, 0, 0, 0).part(*r)), st.integers(1, 9), max_size=7)
)
def test_the_heaviest_chain_agrees_with_brute_force(weights):
    def weight(chain):
        apart = all(
            a.raw_end <= b.raw_start and a.clean_end <= b.clean_start for a, b in pairwise(chain)
        )
        return sum(map(weights.get, chain)) if apart else -1

    chains = (chain for size in range(8) for chain in combinations(sorted(weights), size))
    assert weight(heaviest_chain(weights.items())) == max(map(weight, chains))


@pytest.mark.skipif(not PAIRS.exists(), reason="needs ../shared/data/pairs")
@pytest.mark.parametrize("name", ["scrapinghub", "wcxb_dev"])
def test_every_real_pair_round_trips(name):
    with xopen(PAIRS / f"{name}.jsonl.zst", "rb") as file:
        for row in map(json.loads, file):
            for raw in filter(None, (row["raw"], row["extracted"])):
                exact_program(raw, row["clean"])


@pytest.mark.parametrize("shape", ["distinct lines", "repeated lines", "one line"])
def test_a_huge_text_gets_a_short_program_in_seconds(shape):
    choose = random.Random(0).choice
    words = [f"w{n}" if shape == "distinct lines" else choose(FOX.split()) for n in range(100_000)]
    glue = ", and " if shape == "one line" else "\n"
    edited = [word + "s" * (n % 5000 == 7) for n, word in enumerate(words) if n % 5000 != 2500]
    start = time.process_time()
    assert len(exact_program(glue.join(words), glue.join(edited))) < 10_000
    assert time.process_time() - start < 10
