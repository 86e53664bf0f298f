"""Counts the trainer's tokens."""

from collections.abc import Sequence
from functools import cache, partial

import msgspec
from tokenizers import Tokenizer

from io_managers.errors import MillError, first_line
from resources.models.hub import Model
from resources.models.word_counts import Count, WordCounter, splits_at_words

TOKENIZER_FILE = "tokenizer.json"
BATCH = 128


@cache
def load_tokenizer(model: Model) -> Tokenizer:
    file = model.folder([TOKENIZER_FILE]) / TOKENIZER_FILE
    try:
        tokenizer = Tokenizer.from_str(_without_special_pieces(file.read_text("utf-8")))
    except Exception as error:  # The library raises nothing narrower.
        raise MillError(f"Cannot load the tokenizer {model.name}: {first_line(error)}") from error
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # A special token's spelling in a text stays text.
    return tokenizer


def _without_special_pieces(source: str) -> str:
    """A Unigram model has the special tokens among its pieces, and would match their spelling."""
    config = msgspec.json.decode(source)
    if "unk_id" not in config["model"]:
        return source
    for token in config["added_tokens"]:
        if token["special"] and token["id"] < len(pieces := config["model"]["vocab"]):
            pieces[token["id"]][0] = token["content"] = f"\0{token['content']}\0"
    return msgspec.json.encode(config).decode()


def count_tokens(model: Model, texts: Sequence[str], begins: bool = False) -> list[int]:
    """Each text's tokens, with its end token, and a begin token if the tokenizer `begins` texts."""
    return [begins + count + 1 for count in _counter(model)(texts)]


@cache
def _counter(model: Model) -> Count:
    tokenizer = load_tokenizer(model)
    count = partial(_count, tokenizer)
    return WordCounter(tokenizer, count) if splits_at_words(tokenizer) else count


def _count(tokenizer: Tokenizer, texts: Sequence[str]) -> list[int]:
    batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
    encode = partial(tokenizer.encode_batch_fast, add_special_tokens=False)
    return [len(encoding) for batch in batches for encoding in encode(batch)]
