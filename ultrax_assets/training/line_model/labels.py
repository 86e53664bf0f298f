"""Label the lines of a page as content or boilerplate, from whatever is known of the page."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.training.word_scores import words

SNIPPET_WEIGHT = 3.0
GUESS_WEIGHT = 0.1
MARKED_WEIGHT = 4.0
_SHINGLE = 4
_BLANK = "".join(map(chr, range(ord(" ") + 1)))


class LabelledLine(NamedTuple):
    text: str
    keep: bool
    weight: float = 1.0  # In the loss; 0 if the label is unknown.


Page = list[LabelledLine]


def page_text(page: Page) -> str:
    return "\n".join(line.text for line in page)


def without_blanks(page: Page) -> Page:
    """Cutting a line into words can leave one of control characters, which counts as blank."""
    return [line for line in page if line.text.strip(_BLANK)]


def pair_pages(raw: str, clean: str, extracted: str | None = None, title: str = "") -> list[Page]:
    """The pages that one pair teaches: its noisy texts, and its clean text as one to keep."""
    noisy = [label_page(text, clean, title) for text in (raw, extracted) if text]
    return [*noisy, marked_page(clean)]


def label_page(raw: str, clean: str, title: str = "") -> Page:
    """A line is content if it is the title, or if most of it is found in `clean` in context.

    Words are compared, not characters, so straightened quotes and other line breaks do no harm.
    Runs of four words cross line ends, which tells a heading from the same words in a menu.
    """
    lines = filled_lines(raw)
    line_words = [tuple(words(line)) for line in lines]
    found = _found_in([word for line in line_words for word in line], words(clean))
    clean_lines = {tuple(words(line)) or line for line in filled_lines(clean)}
    uses = Counter(line_words)
    title_words = tuple(words(title))
    page: Page = []
    start = 0
    for line, own in zip(lines, line_words, strict=True):
        if own:
            in_context = 2 * sum(found[start : start + len(own)]) > len(own)
            keep = in_context or own == title_words or (uses[own] == 1 and own in clean_lines)
        else:
            keep = line in clean_lines
        page.append(LabelledLine(line, keep))
        start += len(own)
    return page


def marked_page(text: str, boilerplate: Collection[int] = (), unsure: Collection[int] = ()) -> Page:
    """A page of content, but for the lines with the given numbers, counted from 1."""
    return [
        LabelledLine(line, False, MARKED_WEIGHT)
        if n in boilerplate
        else LabelledLine(line, True, float(n not in unsure))
        for n, line in enumerate(normalize_line_ends(text).split("\n"), 1)
        if line.strip(_BLANK)
    ]


def snippet_page(text: str, must_keep: Sequence[str], must_drop: Sequence[str]) -> Page:
    """A page known by a few snippets.

    The lines between those to keep are taken as content, and those beyond a line to drop as
    boilerplate. The lines in between stay unknown.
    """
    lines = filled_lines(text)
    kept, dropped = _lines_holding(lines, must_keep), _lines_holding(lines, must_drop)
    if not kept:
        return []
    first, last = min(kept), max(kept)
    header_end = max((n for n in dropped if n < first), default=0) - 2  # A title may be near.
    footer_start = min((n for n in dropped if n > last), default=len(lines))
    page = []
    for n, line in enumerate(lines):
        if n in kept or n in dropped:
            page.append(LabelledLine(line, n in kept, SNIPPET_WEIGHT))
        else:
            in_body, beyond = first < n < last, n < header_end or n > footer_start
            page.append(LabelledLine(line, in_body, 1.0 if in_body else GUESS_WEIGHT * beyond))
    return page


def _lines_holding(lines: Sequence[str], snippets: Sequence[str]) -> set[int]:
    """The index of each line that is the only one to hold some snippet."""
    holders = ([n for n, line in enumerate(lines) if snippet in line] for snippet in snippets)
    return {found[0] for found in holders if len(found) == 1}


def filled_lines(text: str) -> list[str]:
    """The lines that `split_lines` finds."""
    return [line for line in normalize_line_ends(text).split("\n") if line.strip(_BLANK)]


def _found_in(raw: list[str], clean: list[str]) -> list[bool]:
    shingles = {tuple(clean[i : i + _SHINGLE]) for i in range(len(clean) - _SHINGLE + 1)}
    found = [False] * len(raw)
    for i in range(len(raw) - _SHINGLE + 1):
        if tuple(raw[i : i + _SHINGLE]) in shingles:
            found[i : i + _SHINGLE] = [True] * _SHINGLE
    return found
