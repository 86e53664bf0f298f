r"""Runs a byte-level tokenizer word by word, so that it sees each distinct word once.

Such a tokenizer first splits a text by a pattern, and no token crosses a split. Every pattern
listed here splits before a space that follows a visible character, and between an ASCII letter and
any other ASCII character. None looks behind, and the only look ahead, `\s+(?!\S)`, follows white
space. So a text cut at those places has the same tokens as the whole.
"""

from collections.abc import Sequence
from string import ascii_letters
from typing import Any

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from tokenizers import Tokenizer

from resources.models.known_words import Encode, KnownWords, as_arrow

Ints = NDArray[np.int64]

_PATTERNS = [  # Llama 3's and Qwen 2's. GPT-2's is built into ByteLevel.
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{number}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    for number in (r"\p{N}{1,3}", r"\p{N}")
]

# A cut falls between two bytes when the first's entry in _BEFORE shares a bit with the second's
# in _AFTER. A byte that can end a white space character is not taken to be visible.
_LETTERS = ascii_letters.encode()
_BLANK_ENDS = {char.encode()[-1] for char in map(chr, range(0x3001)) if char.isspace()}
_BEFORE = bytes((byte not in _BLANK_ENDS) + 2 * (byte in _LETTERS) for byte in range(256))
_AFTER = bytes((byte == 32) + 2 * (byte < 128 and byte not in _LETTERS) for byte in range(256))


def splits_at_words(tokenizer: Tokenizer) -> bool:
    """Whether the tokenizer's own configuration shows that `WordCache` is exact for it."""
    if tokenizer.pre_tokenizer is None or getattr(tokenizer.model, "dropout", None):
        return False
    if tokenizer.normalizer is not None and _steps(tokenizer.normalizer) != [{"type": "NFC"}]:
        return False  # NFC is safe: it never joins an ASCII character to the one before.
    match [step for step in _steps(tokenizer.pre_tokenizer) if step["type"] != "Digits"]:
        case [{"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}]:
            return bool(_steps(tokenizer.pre_tokenizer)[-1]["type"] == "ByteLevel")
        case [
            {"pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
            {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
        ]:
            return pattern in _PATTERNS
    return False


def _steps(part: Any) -> list[dict[str, Any]]:
    configuration = msgspec.json.decode(part.__getstate__())
    return list(configuration.get("pretokenizers", [configuration]))


class WordCache:
    """Gives the same ids as `encode`, which runs the tokenizer itself."""

    def __init__(self, tokenizer: Tokenizer, encode: Encode) -> None:
        added = tokenizer.get_added_tokens_decoder().values()
        self.added = [token.content for token in added if not token.special]
        self.known = KnownWords(encode)

    def __call__(self, texts: Sequence[str]) -> pa.LargeListArray:
        words, firsts = _words(texts, self._hold_added_tokens(texts))
        ids = self.known.ids(words)
        return pa.LargeListArray.from_arrays(ids.offsets.take(as_arrow(firsts)), ids.values)

    def _hold_added_tokens(self, texts: Sequence[str]) -> list[int]:
        """An added token is matched before the text is split, so such a text must stay whole."""
        if not self.added:
            return []
        written, added = pl.Series(texts, dtype=pl.String).str, pl.Series(self.added)
        found = written.contains_any(self.added)
        found |= written.normalize().str.contains_any(added.str.normalize().to_list())
        return found.arg_true().to_list()


def _words(texts: Sequence[str], whole: list[int]) -> tuple[pa.Array, Ints]:
    """All the words in order, and the index of each text's first, followed by their number."""
    encoded = [text.encode() for text in texts]
    data = b"".join(encoded)
    edges = np.cumsum([0, *map(len, encoded)])
    before, after = (np.frombuffer(data.translate(table), np.uint8) for table in (_BEFORE, _AFTER))
    is_cut = np.zeros(len(data) + 1, np.bool_)
    is_cut[1:-1] = before[:-1] & after[1:]
    for index in whole:
        is_cut[edges[index] : edges[index + 1]] = False
    is_cut[edges] = True
    cuts = np.flatnonzero(is_cut)
    words = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), pa.py_buffer(data))
    return words, np.searchsorted(cuts, edges)
