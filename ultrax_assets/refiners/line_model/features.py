"""What the network knows of a line besides its words: shape, place and ties to the document.

Hardly any of these needs a vocabulary, so they carry over to languages the model has not seen.
"""

import numpy as np

from ultrax_assets.refiners.line_model.boxes import Boxes
from ultrax_assets.refiners.line_model.lines import Floats, Ints, Keywords, Lines, Mask

_SHAPE_KINDS = "upper digit stop comma colon quote bracket dash bar code symbol"
EDGE_LINES = 10
_HEADER = (
    r"(?i)^((skip|jump) to|zum inhalt|(home|start(seite)?|accueil|inicio|(main )?men[uü]|search"
    r"|suche|(log|sign) ?(in|up)|about( us)?|contact( us)?|kontakt|blog|news"
    r"|toggle navigation)$)"
)
_FOOTER = (
    r"(?i)©|^copyright|rights reserved|^(privacy|terms|cookie|legal|site ?map|accessibility"
    r"|powered by|impressum|datenschutz|mentions légales|aviso legal)"
)
_SCATTER = 648_055  # Spreads small numbers over the hash buckets.
_STEPS = 64  # Probabilities are summed as integers, so that no sum depends on the batch.


def line_features(lines: Lines) -> Floats:
    """(lines, features), each of about unit size."""
    columns = [
        *_shape(lines),
        *_place(lines),
        *_ends(lines),
        *_repetition(lines),
        *_shared_words(lines),
    ]
    return np.array(columns, np.float32).T.copy()


def body_features(lines: Lines, content: Floats) -> Floats:
    """(lines, features): how a line lies to the body, given a first guess at what is content.

    Comments and teasers read like the body, but boilerplate parts them from it.
    """
    here = np.arange(len(lines))
    belief = np.rint(content * _STEPS).astype(np.int64)
    body = np.concatenate([[0], np.cumsum(belief * lines.word_count)])
    junk = np.concatenate([[0], np.cumsum(_STEPS - belief)])
    before, total = body[lines.first], body[lines.last + 1] - body[lines.first] + _STEPS
    uses = _uses_elsewhere(lines.keywords, belief) / _STEPS
    columns = [
        (body[here] - before) / total * 2 - 1,
        (body[lines.last + 1] - body[here + 1]) / total * 2 - 1,
        _log(total / _STEPS) / 2 - 3,
        _log((junk[lines.last + 1] - junk[lines.first]) / _STEPS) / 2 - 1,
        lines.keywords.mean(np.minimum(uses, 1)) * 3 - 1,
        lines.keywords.mean(_log(uses)) - 0.5,
    ]
    for part in (10, 2):  # The lines at which a tenth and a half of the body have passed.
        mark = np.searchsorted(body, before + total // part) - 1
        between = (junk[here] - junk[np.clip(mark, lines.first, lines.last)]) / _STEPS
        columns += [_log(np.maximum(side, 0)) / 2 for side in (between, -between)]
    return np.array(columns, np.float32).T.copy()


def link_features(lines: Lines, boxes: Boxes) -> Floats:
    """(lines, features): how much of a line is links, and how deep it lies."""
    opened, closed = (
        np.bincount(edge, minlength=len(lines) + 1) for edge in (boxes.start, boxes.end)
    )
    columns = [
        boxes.linked / lines.chars * 2 - 1,
        _log(lines.chars - boxes.linked) / 2 - 1,
        _log(np.minimum(boxes.depth, 16)) - 1.5,
        _log(opened[:-1]),
        _log(closed[1:]),
        *(_log(np.minimum(count, 8)) for count in boxes.marks),
        *(count / (lines.word_count + 1) * 3 for count in boxes.echoes),
        *(_log(count) / 1.5 for count in boxes.echoes),
    ]
    return np.array(columns, np.float32).T.copy()


def group_features(lines: Lines, boxes: Boxes, content: Floats) -> Floats:
    """(groups, features): a box's size, and its share of the page's text, prose and content."""
    start, last = boxes.start[boxes.groups], boxes.end[boxes.groups] - 1
    first, final = lines.first[start], lines.last[start]
    chars = lines.sum_over(lines.chars, start, last)
    belief = np.rint(content * _STEPS).astype(np.int64) * lines.chars // _STEPS
    columns = [_log(last - start) - 2, _log(chars) / 2 - 3, _log(chars // (last - start + 1)) - 3.5]
    for amount in (lines.chars - boxes.linked, lines.prose, belief):
        inside, total = lines.sum_over(amount, start, last), lines.sum_over(amount, first, final)
        columns += [
            inside / chars * 2 - 1,
            np.sqrt(inside / (total + 1)) * 3 - 1,
            lines.sum_over(amount, first, start - 1) / (total + 1) * 2 - 1,
        ]
    for count in boxes.marks:
        columns.append(_log(lines.sum_over(count, start, last)) / 2)
    for count in boxes.echoes:
        most = np.zeros(len(lines), np.int64)
        np.maximum.at(most, lines.first, count)
        best = (count > 1) & (count == most[lines.first])
        columns.append(np.minimum(lines.sum_over(best, start, last), 1) * 1.5)
    return np.array(columns, np.float32).T.copy()


def _log(values: np.ndarray) -> Floats:
    logs: Floats = np.log(values.astype(np.float32) + 1)
    return logs


def _shape(lines: Lines) -> list[np.ndarray]:
    counts = [lines.counts[kind] for kind in _SHAPE_KINDS.split()]
    return [
        _log(lines.chars) - 3.5,
        _log(lines.word_count) - 2,
        np.minimum(lines.counts["upper"] / (lines.word_count + 1), 2),
        *(_log(count) for count in counts),
        *(np.sqrt(count / lines.chars) * 3 for count in counts),
    ]


def _place(lines: Lines) -> list[np.ndarray]:
    """Where the line stands, counted in lines, in characters and in characters of prose."""
    here = np.arange(len(lines))
    prose = lines.prose
    all_chars, all_prose = lines.document_sum(lines.chars), lines.document_sum(prose)
    prose_before = lines.sum_over(prose, lines.first, here - 1)
    prose_after = all_prose - prose_before - prose
    return [
        _log(np.minimum(here - lines.first, 200)) / 2 - 1,
        _log(np.minimum(lines.last - here, 200)) / 2 - 1,
        _log(np.minimum(all_chars, 30_000)) / 2 - 4,
        _log(all_chars // (lines.last - lines.first + 1)) - 4,
        lines.sum_over(lines.chars, lines.first, here - 1) / all_chars * 2 - 1,
        all_prose / all_chars * 2 - 1,
        np.sqrt(prose_before / (all_prose + 1)) * 2 - 1,
        np.sqrt(prose_after / (all_prose + 1)) * 2 - 1,
        *(
            np.sqrt(lines.sum_over(prose, start, end) / (all_prose + 1)) * 2 - 1
            for reach in (3, 15)
            for start, end in [(lines.neighbour(-reach), here), (here, lines.neighbour(reach))]
        ),
    ]


def edge_weights(lines: Lines) -> Floats:
    """Each line's say in whether its document is a whole page. A header or footer shows most."""
    here = np.arange(len(lines))
    at_edge = np.minimum(here - lines.first, lines.last - here) < EDGE_LINES
    weights: Floats = (1 / (lines.last - lines.first + 1) + at_edge / EDGE_LINES / 2).astype(
        np.float32
    )
    return weights


def _ends(lines: Lines) -> list[np.ndarray]:
    """How many lines at the document's start are a header's, and at its end a footer's."""
    here, short = np.arange(len(lines)), lines.chars < 150
    header = lines.matching(_HEADER, short & (here - lines.first < 2 * EDGE_LINES))
    footer = lines.matching(_FOOTER, short & (lines.last - here < 3 * EDGE_LINES))
    return [_log(lines.document_sum(marks)) * 1.5 - 1 for marks in (header, footer)]


def _repetition(lines: Lines) -> list[np.ndarray]:
    """How often the line recurs, or its start, its end or its shape, as in a list of teasers."""
    here, ones = np.arange(len(lines)), np.ones(len(lines), np.int64)
    first, second, last = (lines.word_at(lines.words, place) for place in (0, 1, -1))
    shape = (lines.word_count * 256 + lines.last_byte) * _SCATTER
    parts = [lines.slots(key, ones) for key in (first, last, first + 7 * second, shape)]
    whole = lines.slots(first + 7 * second + 31 * last + shape + lines.chars * 4099, ones)
    earliest, latest = _first_and_last_use(whole, here)
    return [
        _log(here - earliest) / 2,
        _log(latest - here) / 2,
        *(_log(np.bincount(slots)[slots] - 1) / 2 for slots in [whole, *parts]),
    ]


def _shared_words(lines: Lines) -> list[np.ndarray]:
    """How many of the line's keywords occur above it, below it, in prose and in the first line."""
    keywords = lines.keywords
    earliest, latest = _first_and_last_use(keywords.slot, keywords.line)
    in_prose = _uses_elsewhere(keywords, lines.prose > 0)
    return [
        keywords.per_line / (lines.word_count + 1) * 2 - 1,
        keywords.mean(earliest < keywords.line) * 2 - 1,
        keywords.mean(latest > keywords.line) * 2 - 1,
        keywords.mean(earliest == lines.first[keywords.line]) * 2,
        keywords.mean(in_prose > 0) * 3 - 1,
    ]


def _first_and_last_use(slots: Ints, line: Ints) -> tuple[Ints, Ints]:
    table = np.zeros(slots.max(initial=0) + 1, np.int64)
    np.maximum.at(table, slots, line)
    latest = table[slots]
    np.minimum.at(table, slots, line)
    return table[slots], latest


def _uses_elsewhere(keywords: Keywords, line_weights: Ints | Mask) -> Floats:
    weights = line_weights[keywords.line]
    uses: Floats = (np.bincount(keywords.slot, weights)[keywords.slot] - weights).astype(np.float32)
    return uses
