"""Label the lines of a page as content or boilerplate, from whatever is known of the page."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from resources.drops.pages.layout import Layout
from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.training.word_scores import words

SNIPPET_WEIGHT = 3.0
GUESS_WEIGHT = 0.1
MARKED_WEIGHT = 4.0
WHOLE_PAGE_LINES = 8  # A text that loses so many lines counts as a whole page.
_SHINGLE = 4
_BLANK = "".join(map(chr, range(ord(" ") + 1)))


class LabelledLine(NamedTuple):
    """`keep` says that it is main text. Another line is site furniture, or else an aside.

    An aside, such as a comment or a review, leaves a whole page but stays in extracted text.
    """

    text: str
    keep: bool
    weight: float = 1.0  # In the loss; 0 if the label is unknown.
    aside: bool | None = False  # None if unknown.


Page = list[LabelledLine]
Words = tuple[str, ...]
GAP = LabelledLine("", False, 0)


class Example(NamedTuple):
    page: Page
    is_whole: bool = False  # No extractor has been at work on it.
    layout: Layout | None = None  # Its lines are the page's, blank ones included.


def page_text(page: Page) -> str:
    return "\n".join(line.text for line in page)


def pair_examples(raw: str, clean: str) -> list[Example]:
    """What one of a user's pairs teaches. All that they cut counts as furniture."""
    page = label_page(raw, clean)
    is_whole = sum(not line.keep for line in page) >= WHOLE_PAGE_LINES
    return [Example(page, is_whole), Example(marked_page(clean))]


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
    return _without_spare_copies(page, line_words, words(clean))


def _without_spare_copies(page: Page, line_words: Sequence[Words], clean: list[str]) -> Page:
    """Pages repeat text for small screens and in teasers. The copy among most content counts."""
    left = Counter(run for size in range(1, _SHINGLE + 1) for run in _runs(clean, size))
    ever = set(left)

    def company(n: int) -> int:
        return sum(line.keep for line in page[max(n - 2, 0) : n + 3])

    for n in sorted(range(len(page)), key=lambda n: (-len(line_words[n]), -company(n))):
        own = line_words[n]
        if page[n].keep and own:
            runs = [run for run in _runs(own, min(len(own), _SHINGLE)) if run in ever]
            if 2 * sum(left[run] > 0 for run in runs) < len(runs):
                page[n] = LabelledLine(page[n].text, False, aside=None)
            else:
                left.subtract(runs)
    return page


def _runs(words: Sequence[str], size: int) -> Iterator[Words]:
    return zip(*(words[start:] for start in range(size)), strict=False)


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
            page.append(LabelledLine(line, n in kept, SNIPPET_WEIGHT, None))
        else:
            in_body, beyond = first < n < last, n < header_end or n > footer_start
            weight = 1.0 if in_body else GUESS_WEIGHT * beyond
            page.append(LabelledLine(line, in_body, weight, None))
    return page


def _lines_holding(lines: Sequence[str], snippets: Sequence[str]) -> set[int]:
    """The index of each line that is the only one to hold some snippet."""
    holders = ([n for n, line in enumerate(lines) if snippet in line] for snippet in snippets)
    return {found[0] for found in holders if len(found) == 1}


def filled_lines(text: str) -> list[str]:
    return [line for line in normalize_line_ends(text).split("\n") if line.strip(_BLANK)]


def with_blanks(page: Page, text: str) -> Page:
    """The page that was made of `text`, with its blank lines back in place."""
    filled = iter(page)
    return [next(filled) if line.strip(_BLANK) else GAP for line in text.split("\n")]


def _found_in(raw: list[str], clean: list[str]) -> list[bool]:
    shingles, found = set(_runs(clean, _SHINGLE)), [False] * len(raw)
    for i, run in enumerate(_runs(raw, _SHINGLE)):
        if run in shingles:
            found[i : i + _SHINGLE] = [True] * _SHINGLE
    return found
