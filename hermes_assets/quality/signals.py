"""What the built-in score measures. Each signal lies between 0 and 1, and needs no word list.

Repeated passages are taken out first, and count only towards `repeated`. Lengths are in letters.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hermes_assets.quality import words as w

LONGEST_WORD = 25
PHRASE = 5  # Words in a row that make a repetition.
HALF_SUBSTANCE = 500  # Letters in distinct words. Far beyond it, length earns next to nothing.
PARAGRAPH, SENTENCE, RUN_ON = 100, 60, 400
WRAPPED_WORDS = 3  # In lower case, in a line that may be part of a sentence.
CLAUSE = 100  # A comma this often is plenty.
TEXT_BITS, PLACE_BITS = 8, 20
MAX_TEXTS, MAX_CHARACTERS = 1 << TEXT_BITS, 1 << PLACE_BITS

Flags = NDArray[np.bool_]
Values = NDArray[np.float64]


def measure(texts: Sequence[str]) -> dict[str, Values]:
    """Each signal of each text. One call takes up to MAX_TEXTS texts and MAX_CHARACTERS."""
    every = w.split(texts)
    line_ends = _unwrapped(every)
    lines, sentences = _number(line_ends), _number(line_ends | every.have(w.STOP | w.SPACE))
    fresh = ~(_in_repeated_phrase(every) | _in_repeated_sentence(every, sentences))
    words, lines, sentences = every.select(fresh), lines[fresh], sentences[fresh]
    letters = np.minimum(words.size / 10, LONGEST_WORD)

    def total(values: Values | Flags) -> Values:
        return np.bincount(words.text, values, len(texts)).astype(float)

    count = np.bincount(words.text, minlength=len(texts))
    read = np.bincount(every.text, minlength=len(texts))

    def mean(values: Values | Flags) -> Values:
        return total(values) / np.maximum(count, 1)

    vocabulary = total(letters * ~(_seen_before(words.text, words.hash) | words.have(w.DIGIT)))
    sentence = _sum_over(sentences, letters)
    names_and_numbers = _sum_over(sentences, words.have(w.UPPER) | words.have(w.DIGIT))
    crowding = names_and_numbers / np.bincount(sentences)[sentences]
    plain = np.clip((0.8 - crowding) / 0.3, 0, 1)  # Full up to half: German capitalises nouns.
    clauses = total(words.have(w.COMMA | w.SPACE))
    return {
        "substance": vocabulary / (vocabulary + HALF_SUBSTANCE),
        "paragraphs": mean(np.minimum(_sum_over(lines, letters) / PARAGRAPH, 1)),
        "prose": mean(np.minimum(sentence / SENTENCE, 1) * plain),
        "clauses": np.minimum(clauses * CLAUSE / np.maximum(total(letters), 1), 1),
        "run_on": mean(sentence > RUN_ON),
        "shouting": np.sqrt(mean(words.have(w.SHOUT))),
        "repeated": (read - count) / np.maximum(read, 1),
    }


def _unwrapped(words: w.Words) -> Flags:
    """The ends of lines, but for those in mid-sentence, as in verse and hard-wrapped text."""
    ends = words.have(w.LINE)
    lines = _number(ends)
    plain = _sum_over(lines, ~(words.have(w.UPPER) | words.have(w.DIGIT)))
    letters = _sum_over(lines, words.size / 10)
    goes_on = (plain >= WRAPPED_WORDS) & (letters < PARAGRAPH) & ~words.have(w.STOP)
    return np.asarray(ends & ~(goes_on & (words.text == np.append(words.text[1:], -1))))


def _number(ends: Flags) -> NDArray[np.int64]:
    """Numbers the runs of words that `ends` closes."""
    return np.cumsum(ends) - ends


def _sum_over(runs: NDArray[np.int64], values: Values | Flags) -> Values:
    """For each word, the sum over its run."""
    return np.bincount(runs, values).astype(float)[runs]


def _in_repeated_phrase(words: w.Words) -> Flags:
    count = max(len(words.hash) - PHRASE + 1, 0)
    phrases = np.zeros(count, np.uint64)
    for step in range(PHRASE):
        phrases = phrases * np.uint64(31) + words.hash[step : step + count]
    within = np.flatnonzero(words.text[:count] == words.text[PHRASE - 1 :])
    again = within[_seen_before(words.text[within], phrases[within])]
    repeated = np.zeros(len(words.hash), bool)
    for step in range(PHRASE):
        repeated[again + step] = True
    return repeated


def _in_repeated_sentence(words: w.Words, sentences: NDArray[np.int64]) -> Flags:
    starts = np.flatnonzero(np.diff(sentences, prepend=-1))
    return _seen_before(words.text[starts], np.add.reduceat(words.hash, starts))[sentences]


def _seen_before(texts: NDArray[np.int64], hashes: NDArray[np.uint64]) -> Flags:
    """Whether a hash came earlier in its own text. Sorts keys of: text, 36 bits of hash, place."""
    keys = texts.astype(np.uint64) << np.uint64(64 - TEXT_BITS)
    keys |= hashes >> np.uint64(TEXT_BITS + PLACE_BITS) << np.uint64(PLACE_BITS)
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    later = keys[1:][(keys[1:] ^ keys[:-1]) < MAX_CHARACTERS]
    seen = np.zeros(len(keys), bool)
    seen[later % MAX_CHARACTERS] = True
    return seen
