"""Kinds of text about which the network's scores say little."""

import numpy as np

from ultrax_assets.refiners.line_model.lines import Lines, Mask

_POLICY = r"(?i)\b(policy|privacy (notice|statement)|terms (of|and|&)|disclaimer)\b"
_FENCE = r"^(```|~~~)"
_MARKDOWN = r"^(#{1,6} |\|.*\|$|\$\$|={3,}$|-{3,}$)"
_OPENING = (
    r"^(#!/|#include\b|(from [\w.]+ )?import [\w.*(]+(,|;| as |$)|(def|class|fn|func) \w+[(:<]"
    r"|[\w.\[\]]+ [:+]?= \S|r?\"\"\"|/\*|// )"
)
_STATEMENT = (
    rf"{_OPENING}|^((if|elif|else|for|while|with|try|except)\b.*:$|(return|raise|assert|yield)\b"
    r"|[\w.]+\(.*[(),]$|[\"'].*,$)"
)


def laid_out(lines: Lines) -> Mask:
    """The lines of source code and of Markdown."""
    marked = np.isin(lines.first_byte, list(b"`~#|$=-"))
    fences = lines.matching(_FENCE, marked)
    fenced = fences | (lines.sum_over(fences, lines.first, np.arange(len(lines))) % 2 == 1)
    structure = lines.matching(_MARKDOWN, marked)
    is_heading = structure & (lines.first_byte == ord("#"))
    is_markdown = lines.document_sum(is_heading | fences) >= 2
    found: Mask = fenced | structure | is_markdown | _is_code(lines)
    return found


def in_other_script(lines: Lines) -> Mask:
    """The lines, and the whole documents, that are not in Latin script."""
    other_script = lines.counts["other_script"]
    foreign = lines.document_sum(other_script) > 0.3 * lines.document_sum(lines.chars)
    return foreign | (other_script >= 15)


def in_policy(lines: Lines) -> Mask:
    """The sentences under the title of a policy, which read like a site's own notices."""
    title = lines.matching(_POLICY, (np.arange(len(lines)) - lines.first < 3) & (lines.chars < 60))
    is_sentence = (lines.word_count >= 6) & (lines.last_byte == ord("."))
    found: Mask = (lines.document_sum(title) > 0) & is_sentence
    return found


def in_table(lines: Lines) -> Mask:
    """Among three lines in a row with the same number of cells."""
    here, above, below = (lines.neighbour(offset) for offset in (0, -1, 1))
    parted = lines.matching(r"[^\s•*-]( \| |\t+)\S", as_written=True)
    bars = np.zeros(len(lines), np.int64)
    bars[parted] = lines.text.filter(parted).str.count_matches(r"[^\s•*-] *(\||\t+)")
    middle = (
        parted & (bars == bars[above]) & (bars == bars[below]) & (above < here) & (here < below)
    )
    found: Mask = middle | middle[above] | middle[below]
    return found


def _is_code(lines: Lines) -> Mask:
    """Much of the document begins or ends as statements and tags do."""
    code_like = lines.matching(_STATEMENT) | np.isin(lines.last_byte, list(b"{}>"))
    code_like |= (lines.last_byte == ord(";")) & (
        lines.counts["code"] + lines.counts["bracket"] > 1
    )
    commented = lines.document_share(lines.first_byte == ord("#")) > 0.25
    opens = lines.matching(_OPENING, lines.first == np.arange(len(lines)))[lines.first]
    return (lines.document_share(code_like) > 0.25) | commented | opens
