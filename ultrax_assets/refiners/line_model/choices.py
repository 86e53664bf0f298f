"""From the network's scores to the lines that go.

A whole page keeps its main text. Text that an extractor has been over keeps all that it has, but
for plain site furniture: its comments, reviews and lists may be what it was kept for.
"""

from typing import NamedTuple

import numpy as np

from ultrax_assets.refiners.line_model.boxes import Boxes
from ultrax_assets.refiners.line_model.features import EDGE_LINES, edge_weights
from ultrax_assets.refiners.line_model.guards import in_other_script, in_policy, in_table, laid_out
from ultrax_assets.refiners.line_model.lines import Floats, Lines, Mask
from ultrax_assets.refiners.line_model.network import MAIN, WHOLE, WORTH, probability
from ultrax_assets.refiners.line_model.repeats import repeats
from ultrax_assets.refiners.line_model.stock_lines import is_stock

# The networks are too sure of themselves on unseen sites. These divide their log-odds.
TEXT_TEMPERATURE, PAGE_TEMPERATURE = 2.0, 2.5
PAGE_OFFSET = 1  # They also keep too much of a page, so this is taken off first.
TEXT_SAY = 0.3  # On a page with markup, against 0.7.
# The rest are log-odds. The first two let 19 of 20 removals from extracted text be right.
FURNITURE_BELOW, PROSE_BELOW = -8.3, -10.3
STRICTER = 12  # How far they rise from strictness 0 to 1,
BOLDNESS = 15  # and with each unit of wholeness
WHOLE_ABOVE = 2  # above this. Extracted text seldom reaches it.
SURELY = 3.5  # So much more, and a page is surely whole.
AMID = 10  # How much less sure it has to be of a line between two that go.
SPEECH_ABOVE = 3
VETO = 2  # The further say of a sentence's wording, when that speaks for keeping it.

_STEPS = 256  # Probabilities are summed as integers, so that no sum depends on the batch.
_ROUNDS = 5


class Verdicts(NamedTuple):
    """One entry a line."""

    content: Floats  # The probability that it should stay.
    remove: Mask
    editable: Mask  # It may be repaired, and its document may be found worthless.


def on_text(lines: Lines, scores: Floats, wording: Floats, strictness: float) -> Verdicts:
    """The scores say what goes, and the guards have the last word."""
    worth = scores[:, WORTH] + wording
    remove, above_whole = _by_scores(lines, scores, wording, strictness)
    remove |= is_stock(lines) & (strictness > 0)

    rows = in_table(lines)
    editable = ~(laid_out(lines) | rows)
    spared = in_other_script(lines) | (lines.first == lines.last)
    spared |= (~editable | in_policy(lines)) & (above_whole < 1)
    remove &= ~spared & ~_beside(lines, rows, ~remove)

    copies = repeats(
        lines, editable & ~spared & ~remove & (strictness > 0), remove, scores[:, MAIN] > 0
    )
    remove |= copies & ((above_whole >= SURELY) | ~_is_most_prose(lines, remove | copies))
    return Verdicts(np.where(spared, 1, probability(worth)), _leaving_some(lines, remove), editable)


def _by_scores(
    lines: Lines, scores: Floats, wording: Floats, strictness: float
) -> tuple[Mask, Floats]:
    """A line goes if it is not main text and, unless the page is whole, is surely furniture.

    Also gives by how much the wholeness of each line's document is above `WHOLE_ABOVE`.
    """
    main = probability(scores[:, MAIN] / TEXT_TEMPERATURE)
    is_main = main >= strictness * best_f1(lines, main)
    worth = scores[:, WORTH] + wording
    objection = VETO * np.maximum(wording, 0) * (lines.word_count >= 4)
    lead = scores[:, MAIN] + worth + objection
    lead -= np.where(lines.prose > 0, PROSE_BELOW, FURNITURE_BELOW)
    above_whole = _wholeness(lines, scores, lead < 0) - WHOLE_ABOVE
    lead -= STRICTER * (strictness - 0.5) + BOLDNESS * above_whole.clip(0)
    remove = ~is_main & (lead < 0)
    remove |= ~is_main & (lead < AMID) & remove[lines.neighbour(-1)] & remove[lines.neighbour(1)]
    # Only a page that is surely whole may lose plain speech, or most of its paragraphs.
    costly = (worth > SPEECH_ABOVE) & (lines.word_count >= 8)
    costly &= ~lines.matching(r"…\]?$", costly & remove)  # A teaser breaks off.
    costly |= (lines.prose > 0) & _is_most_prose(lines, remove)
    return remove & ((above_whole >= SURELY) | ~costly), above_whole


def _is_most_prose(lines: Lines, chosen: Mask) -> Mask:
    is_prose = lines.prose > 0
    return 2 * lines.document_sum(chosen & is_prose) > lines.document_sum(is_prose)


def _wholeness(lines: Lines, scores: Floats, is_furniture: Mask) -> Floats:
    """The log-odds that a line's document is a whole page. A full header and footer settle it."""
    here = np.arange(len(lines))
    header, footer = (
        lines.document_sum(is_furniture & (distance < EDGE_LINES))
        for distance in (here - lines.first, lines.last - here)
    )
    least = np.where(2 * np.minimum(header, footer) > EDGE_LINES, WHOLE_ABOVE + 1.5, -np.inf)
    votes = np.bincount(lines.document, scores[:, WHOLE] * edge_weights(lines))
    wholeness: Floats = np.maximum(votes[lines.document], least)
    return wholeness


def on_page(
    lines: Lines, boxes: Boxes, scores: Floats, as_text: Floats, strictness: float
) -> Verdicts:
    """The network for text has a say too. It has seen many more kinds of document."""
    say = np.where(in_other_script(lines), 0, TEXT_SAY)
    log_odds = (1 - say) * scores[:, MAIN] + say * as_text[:, MAIN]
    tempered = probability((log_odds - PAGE_OFFSET) / PAGE_TEMPERATURE)
    stays = tempered >= strictness * best_f1(lines, tempered)
    is_text = 2 * boxes.linked < lines.chars
    stays |= boxes.is_heading & is_text & stays[lines.neighbour(1)]
    is_set = boxes.is_set & is_text
    is_set |= lines.matching(r"^\$\$", lines.first_byte == ord("$"))
    stays |= _beside(lines, is_set, stays)
    is_step = lines.matching(r"^\d+\. ", stays, as_written=True)
    stays &= ~repeats(lines, stays & ~(is_set | is_step) & (strictness > 0), ~stays, stays)
    return Verdicts(probability(log_odds), _leaving_some(lines, ~stays), ~is_set)


def _beside(lines: Lines, chosen: Mask, stays: Mask) -> Mask:
    """Each run of chosen lines that holds or touches one that stays: code and tables stay whole."""
    run, above, below = lines.runs(chosen), lines.neighbour(-1), lines.neighbour(1)
    found: Mask = chosen & (np.bincount(run, stays | stays[above] | stays[below])[run] > 0)
    return found


def best_f1(lines: Lines, content: Floats) -> Floats:
    """For each line, the best F1 that its page can expect. It keeps what is above half of that.

    So a page without an article keeps its likeliest lines, such as a list of products, where a
    page with one would lose them.
    """
    expected = np.rint(content * _STEPS).astype(np.int64) * lines.chars
    total, f1 = lines.document_sum(expected), np.zeros(len(lines), np.float32)
    for _ in range(_ROUNDS):
        kept = content >= f1 / 2
        size = lines.document_sum(lines.chars * kept) * _STEPS
        f1 = (2 * lines.document_sum(expected * kept) / (size + total + 1)).astype(np.float32)
    return f1


def _leaving_some(lines: Lines, remove: Mask) -> Mask:
    """Whether a document is worthless is for `dead_ends` to say."""
    return remove & (lines.document_sum(~remove) > 0)
