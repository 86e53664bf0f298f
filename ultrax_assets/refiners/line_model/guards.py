"""Rules that overrule the network where a mistake would lose real text: when in doubt, keep.

The network learned from web pages in Latin script, with their white space collapsed. These rules
recognise text of other kinds, about which its scores say little.
"""

import numpy as np
from numpy.typing import NDArray

from ultrax_assets.refiners.line_model.lines import Floats, Lines, Mask

SURE_BELOW = 0.1  # A line less likely than this to be content is plainly boilerplate.
WHOLE_PAGE_LINES = 8  # So many plain lines of boilerplate show that no extractor has been at work.
HEADER_LINES = 10  # A whole page has plain boilerplate among its first lines.
MAX_SHARE_LOST = 0.45  # Of a document that is not a whole page.
EDGE_LINES = 2  # Leftovers lie at a document's edge, behind so many kept lines at most.
CERTAIN_BELOW = 0.02  # Farther in, a line must be less likely than this to be content.

_FENCE = r"^ {0,3}(```|~~~)"
_MARKDOWN = r"^(#{1,6} |\|.*\|\s*$|\$\$|={3,}\s*$|-{3,}\s*$)"
_STATEMENT = (
    r"^(#!/|#include\b|(from [\w.]+ )?import [\w.*(]+(,|;| as |$)|(def|class|fn|func) \w+[(:<]"
    r"|[\w.\[\]]+ [:+]?= \S|\"\"\"|/\*|// )"
)


def untouchable(lines: Lines) -> Mask:
    """The lines that are neither removed nor repaired: code, Markdown and tables."""
    marked = np.isin(lines.first_byte, list(b"`~#|$=-"))
    fences = lines.matching(_FENCE, marked)
    fenced = fences | (lines.sum_over(fences, lines.first, np.arange(len(lines))) % 2 == 1)
    structure = lines.matching(_MARKDOWN, marked)
    is_heading = structure & (lines.first_byte == ord("#"))
    blank_follows = lines.number[lines.neighbour(1)] > lines.number + 1
    is_markdown = lines.document_sum((is_heading | fences) & blank_follows) >= 2
    laid_out: Mask = lines.indented | fenced | structure | _in_table(lines)
    return laid_out | is_markdown | _is_code(lines)


def removable(lines: Lines) -> Mask:
    """The lines that the network can judge: those of a Latin-script document with several lines."""
    other_script = lines.counts["other_script"]
    foreign = lines.document_sum(other_script) > 0.3 * lines.document_sum(lines.chars)
    return ~foreign & (other_script < 15) & (lines.last > lines.first)


def threshold(lines: Lines, content: Floats, strictness: float) -> NDArray[np.float64]:
    """The probability of being content that a line needs to stay.

    It is highest on a page with a clear body among plain boilerplate. It is lower where the network
    has found no body that it is sure of, and where the document looks clean already.
    """
    expected = np.rint(content * lines.chars).astype(np.int64)
    clear = np.rint(content * expected).astype(np.int64)
    clarity = (lines.document_sum(clear) + 1) / (lines.document_sum(expected) + 1)
    boilerplate = lines.document_sum(content < SURE_BELOW / 2) / (lines.last - lines.first + 1)
    boldness = clarity**4 * np.minimum(0.1 + 2 * boilerplate, 1)
    return np.minimum(1.8 * strictness * boldness, 0.95)


def lines_to_remove(lines: Lines, content: Floats, unknown_words: Mask, strictness: float) -> Mask:
    """`content` is each line's probability of being content. `unknown_words` is by word.

    Unless a document is a whole page, it must hold prose, and plain boilerplate in words that the
    model knows, before it loses anything.
    """
    remove = content < threshold(lines, content, strictness)
    sure = remove & (content < SURE_BELOW)
    unknown = lines.words_per_line(np.flatnonzero(unknown_words))
    has_evidence = lines.document_sum(sure & (3 * unknown < lines.word_count)) > 0
    too_much = lines.document_share(remove) > MAX_SHARE_LOST
    short = sure & (lines.prose == 0)
    cautious = np.where(too_much, _at_edge(lines, short), remove)
    cautious &= _at_edge(lines, cautious) | (content < CERTAIN_BELOW)
    cautious &= has_evidence & (lines.document_sum(lines.prose) > 0)
    remove = np.where(_is_whole_page(lines, short), remove, cautious)
    return remove & (lines.document_sum(~remove) > 0)


def _at_edge(lines: Lines, chosen: Mask) -> Mask:
    above = lines.sum_over(~chosen, lines.first, np.arange(len(lines)))
    near: Mask = np.minimum(above, lines.document_sum(~chosen) - above) <= EDGE_LINES
    return chosen & near


def _is_whole_page(lines: Lines, boilerplate: Mask) -> Mask:
    """It has a header and menus, unlike a diary with lone dates or an article above a long list."""
    in_header = boilerplate & (np.arange(len(lines)) - lines.first < HEADER_LINES)
    in_menu = boilerplate & boilerplate[lines.neighbour(-1)]
    return (lines.document_sum(in_header) > 0) & (lines.document_sum(in_menu) >= WHOLE_PAGE_LINES)


def _in_table(lines: Lines) -> Mask:
    """Among three lines in a row with the same number of cells."""
    here, above, below = (lines.neighbour(offset) for offset in (0, -1, 1))
    bars = lines.counts["bar"]
    middle = (bars > 0) & (bars == bars[above]) & (bars == bars[below])
    middle = lines.matching(r"\S( \| |\t)", middle & (above < here) & (here < below))
    return middle | middle[above] | middle[below]


def _is_code(lines: Lines) -> Mask:
    """Much of the document is indented, or begins or ends as statements and tags do."""
    statement = lines.matching(_STATEMENT)
    code_like = lines.indented | statement | np.isin(lines.last_byte, list(b"{}>"))
    code_like |= (lines.last_byte == ord(";")) & (
        lines.counts["code"] + lines.counts["bracket"] > 1
    )
    commented = lines.document_share(lines.first_byte == ord("#")) > 0.25
    return (lines.document_share(code_like) > 0.25) | commented | statement[lines.first]
