import re

from hypothesis import given, settings
from hypothesis import strategies as st

from curation_assets.words import BLOCK, split


def hashed(texts):
    return [w.hashes[w.owners == n].tolist() for w in split(texts) for n in range(w.texts)]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("abéЖ12 ,\n\0", max_size=30), max_size=8))
def test_hashes_are_equal_where_words_are_and_do_not_depend_on_the_batch(texts):
    expected = [re.findall(r"\w+", text.lower()) for text in texts]
    together = hashed(texts)
    assert together == [hashed([text])[0] for text in texts]
    pairs = {
        pair for both in zip(expected, together, strict=True) for pair in zip(*both, strict=True)
    }
    assert len(pairs) == len({word for word, _ in pairs}) == len({value for _, value in pairs})


def test_case_width_and_composition_are_folded_and_numbers_are_not():
    plain, odd, numbers = hashed(["strasse café fin", "STRAßE cafe\u0301 \ufb01n", "12131 13121"])
    assert plain == odd
    assert len(set(numbers)) == 2


def test_a_script_without_spaces_goes_by_character():
    assert list(map(len, hashed(["東京は晴れ", "ภาษาไทย", "GPU是芯片", "한국어 문장"]))) == [
        5,
        7,
        4,
        2,
    ]


def test_a_text_longer_than_a_block_has_the_words_of_its_parts():
    parts = [f"word{number}" for number in range(BLOCK // 2)]
    assert hashed([" ".join(parts)])[0] == [word for (word,) in hashed(parts)]
