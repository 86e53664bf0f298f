"""Undo UTF-8 that was read as Windows-1252 or Latin-1, where a document shows that it was.

Correct text can also be valid UTF-8 when read so: "Å²" would be "Ų". So each run of such
characters is judged by its neighbours, and nothing else on its line is touched.
"""

# ruff: noqa: RUF001

import re

from ftfy.fixes import fix_c1_controls

WHOLE_LINE_RUNS = 5  # With so many, and no correct letter beyond ASCII, all of a line is broken.

# These patterns are read both by Polars, to find the few lines worth a look, and by `re`.
_TAIL = "[\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"
_RARE_TAIL = "[\x80-\x9f¡-ª¬¯±´-¸º¼-¿Œœƒˆ˜‚‰€Ÿ]"  # No word has these after a letter.
_CHARACTER = f"(?:[Â-ß]{_TAIL}|[à-ï]{_TAIL}{{2}}|ð{_TAIL}{{3}})"
# What correct text does not hold.
EVIDENCE = (
    f"â[€\x80-\x9f]|â[„‚ˆ‰†œ]{_TAIL}|ðŸ{_TAIL}|ï»¿|[Â-ð][\x80-\x9f]|Ã{_RARE_TAIL}|Â[£§©®°«¿¡·½]"
    f"|[a-z][ÂÃÄ]{_TAIL}|[a-z]Å[¡¾¼º‚„›™Ÿ¯]|Ã[«-®°-³¹‡–—œ][a-z]|[0-9 ]Â[\xa0±]"
    f"|(?:[ÎÏÐÑ×ØÙ]{_TAIL}){{3}}|(?:[à-í]{_TAIL}{{2}}){{2}}"
)

_UNIT = "Å[²³¹±]|[Ø×][¼½¾±²³]"
_RUN = re.compile(f"{_CHARACTER}+")
# A word's last letter before punctuation, a Czech or Slovak word, or a unit.
_ORDINARY = re.compile(
    f"[Â-ð](?:[\xa0»«”“’‘…–—®™›‹†‡•·]+|[ŠŽ]|[šž]+[»“”…]?)|(?<=[A-Z])[Í-ß].|Â[²³¹]|{_UNIT}"
)
_LOST_TAIL = re.compile("â€(?=[.,;:)]?( |$))|(?<=[a-z ])Ã (?= )")
_QUOTES = "\"'`“”"


def unscrambled(line: str) -> str:
    """For a line of a document that has `EVIDENCE`."""
    broken = [run for run in _RUN.findall(line) if not _ORDINARY.fullmatch(run)]
    if len(broken) >= WHOLE_LINE_RUNS and _RUN.sub("", line).isascii():
        line = _RUN.sub(lambda run: run[0] if _is_unit(run) else _decoded(run[0]), line)
    for _ in range(3):  # It may have happened more than once.
        before, line = line, _RUN.sub(_judged, line)
        if line == before:
            break
    return _LOST_TAIL.sub(lambda lost: "à" if lost[0][0] == "Ã" else "”", line)


def is_shown_on_purpose(line: str) -> bool:
    """A broken letter or apostrophe stands alone, or a broken word is beside the right one."""
    words = {word.strip(_QUOTES + ".,:;?!()") for word in line.split(" ")}
    for word in filter(_RUN.search, words):
        right = unscrambled(word)
        if right != word and right in words and any(map(str.isalpha, right)) and len(right) > 1:
            return True
        if right != word and len(right) == 1 and (right == "\u2019" or _is_quoted(word, line)):
            return True
    return False


def _is_quoted(word: str, line: str) -> bool:
    return any(f"{quote}{word}{closing}" in line for quote in _QUOTES for closing in _QUOTES)


def _judged(run: re.Match[str]) -> str:
    is_correct = _ORDINARY.fullmatch(run.string, *run.span()) and not _is_out_of_place(run)
    return run[0] if is_correct else _decoded(run[0])


def _decoded(run: str) -> str:
    try:
        return fix_c1_controls(fix_c1_controls(run).encode("sloppy-windows-1252").decode())
    except UnicodeError:
        return run


def _is_unit(run: re.Match[str]) -> bool:
    in_word = run.string[run.start() - 1 : run.start()].isalpha()
    return not in_word and bool(re.fullmatch(_UNIT, run[0]))


def _is_out_of_place(run: re.Match[str]) -> bool:
    """Whether a capital stands among small letters, or "Â" or "Ã" is not in a word at all."""
    before = run.string[max(run.start() - 1, 0) : run.start()]
    after = run.string[run.end() : run.end() + 1]
    first, tail = run[0][0], run[0][1]
    if first not in "ÂÃÄÅ" or (first == "Å" and (tail in "²³±" or not before.isalpha())):
        return first == "Å" and tail == "\xa0" and not before and after.islower()
    if first == "Â" and tail in "²³¹†‡":
        return before.isalnum()
    if before.isupper():
        return (first == "Â" and tail in "\xa0®") or (tail in "«®’™" and after.islower())
    return before.islower() or after.islower() or (first in "ÂÃ" and before not in ("«", "“", "„"))
