"""The trainer's tokens: their ids, and their number."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from io_managers.errors import MillError, first_line
from resources.models.hub import Model
from resources.models.known_words import Encode, as_arrow
from resources.models.word_cache import Ints, WordCache, splits_at_words
from resources.texts import stretches

TOKENIZER_FILE = "tokenizer.json"
BATCH, BATCH_CHARACTERS = 128, 1 << 20  # The tokenizer takes about 100 bytes a character.
CACHED_CHARACTERS = 16 << 20

Count = Callable[[Sequence[str]], list[int]]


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
    counts = (count for own in _in_batches(model, texts) for count in _lengths(own).tolist())
    return [begins + count + 1 for count in counts]


def tokenize(model: Model, texts: Sequence[str]) -> tuple[NDArray[np.uint32], Ints]:
    """The ids of some texts one after another, without special ones, and how many each has."""
    ids = pa.concat_arrays(list(_in_batches(model, texts)))
    return ids.flatten().to_numpy(), _lengths(ids)


def _lengths(ids: pa.LargeListArray) -> Ints:
    lengths: Ints = np.diff(ids.offsets.to_numpy())
    return lengths


def _in_batches(model: Model, texts: Sequence[str]) -> Iterator[pa.LargeListArray]:
    return (_encoder(model)(texts[own]) for own in stretches(map(len, texts), CACHED_CHARACTERS))


@cache
def _encoder(model: Model) -> Encode:
    tokenizer = load_tokenizer(model)
    encode = partial(_encode, tokenizer)
    return WordCache(tokenizer, encode) if splits_at_words(tokenizer) else encode


def _encode(tokenizer: Tokenizer, texts: Sequence[str]) -> pa.LargeListArray:
    ids, edges = array("I"), array("q", [0])
    for own in stretches(map(len, texts), BATCH_CHARACTERS, BATCH):
        for encoding in tokenizer.encode_batch_fast(texts[own], add_special_tokens=False):
            ids.extend(encoding.ids)
            edges.append(len(ids))
    return pa.LargeListArray.from_arrays(as_arrow(np.array(edges)), as_arrow(np.array(ids)))
