"""Counting word by word gives what the tokenizer gives for the whole text."""

from random import Random

import pyarrow as pa
import pytest
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, trainers
from tokenizers import pre_tokenizers as pre
from transformers.convert_slow_tokenizer import TikTokenConverter
from transformers.models.qwen2.tokenization_qwen2 import PRETOKENIZE_REGEX as QWEN

from resources.models import known_words, word_cache
from resources.models.hub import Model, resolve
from resources.models.token_counts import TOKENIZER_FILE, count_tokens, load_tokenizer, tokenize

LLAMA = TikTokenConverter().pattern
PIECES = [
    *"  \n\r\t\x0b\x1c\x85\xa0\u1680\u180e\u2000\u2003\u200b\u2028\u202f\u3000\ufeff\0",
    *"abstT'.,<=/_-07²éàßр中😀\u0301\u0338\u037e\u212a",  # noqa: RUF001
    *["'s", "'ll", "'RE", " the", "   ", "\n\n", "2024", "<|endoftext|>", "<think>", "a b;"],
]


def odd_texts(seed, count):
    random = Random(seed)
    return ["".join(random.choices(PIECES, k=random.randint(0, 24))) for _ in range(count)]


def byte_level(prefix=False, regex=True):
    return pre.ByteLevel(add_prefix_space=prefix, use_regex=regex)


def split_by(pattern):
    return pre.Sequence([pre.Split(Regex(pattern), "isolated"), byte_level(regex=False)])


def trained(folder, splitter, normalizer=None, added=()):
    """It merges whatever its splitter lets it, so a cut in a wrong place changes a count."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.normalizer = splitter, normalizer
    trainer = trainers.BpeTrainer(
        vocab_size=3000, initial_alphabet=pre.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(odd_texts(1, 3000), trainer)
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.add_tokens(list(added))
    tokenizer.save(str(folder / TOKENIZER_FILE))
    return Model(str(folder), "")


def check(model, by_word):
    tokenizer = load_tokenizer(model)
    assert word_cache.splits_at_words(tokenizer) == by_word
    for texts in ([], [""], odd_texts(2, 2000), odd_texts(3, 2000)):
        plain = [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        assert count_tokens(model, texts) == [len(ids) + 1 for ids in plain]
        if texts:
            assert tokenize(model, texts)[0].tolist() == [id for ids in plain for id in ids]


@pytest.mark.parametrize(
    ("name", "by_word"),
    [
        ("openai-community/gpt2", True),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", True),
        ("sentence-transformers/all-MiniLM-L6-v2", False),
    ],
)
def test_a_published_tokenizer_counts_the_same(name, by_word):
    check(resolve(name, TOKENIZER_FILE), by_word)


ADDED = ["  ", "<think>", "a b;", "K.", AddedToken("s,", lstrip=True, rstrip=True)]
BY_WORD = {
    "gpt2": [byte_level()],
    "digits apart": [pre.Sequence([pre.Digits(individual_digits=True), byte_level()])],
    "llama 3": [split_by(LLAMA)],
    "qwen 2": [split_by(QWEN), normalizers.NFC()],
    "added tokens": [byte_level(), normalizers.NFC(), ADDED],
}
WHOLE = {
    "prefix space": [byte_level(prefix=True)],
    "no pattern": [byte_level(regex=False)],
    "another pattern": [split_by(r"\S+\s*")],
    "digits after bytes": [pre.Sequence([byte_level(), pre.Digits()])],
    "stripping": [byte_level(), normalizers.Strip()],
    "sentencepiece": [pre.Metaspace(split=False)],
    "no splitter": [None],
}


@pytest.mark.parametrize("kind", BY_WORD | WHOLE)
def test_a_tokenizer_trained_on_odd_text_counts_the_same(kind, tmp_path):
    check(trained(tmp_path, *(BY_WORD | WHOLE)[kind]), kind in BY_WORD)


def test_words_are_tokenized_once_and_forgotten_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(known_words, "MOST_WORDS", 3)
    seen = []

    def letters(words):
        seen.append(words)
        return pa.array([list(w.strip().encode()) for w in words], pa.large_list(pa.uint32()))

    cache = word_cache.WordCache(Tokenizer(models.BPE()), letters)
    found = [bytes(cache([text])[0].as_py()) for text in ("a bb bb", "a bb c d", "a bb")]
    assert found == [b"abbbb", b"abbcd", b"abb"]
    assert seen == [["a", " bb"], [" c", " d"], [" bb"]]
