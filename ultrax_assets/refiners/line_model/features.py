"""What the network knows of a line besides its words: shape, place and ties to the document.

None of these needs a vocabulary, so they carry over to languages the model has not seen.
"""

import numpy as np

from ultrax_assets.refiners.line_model.lines import Floats, Ints, Keywords, Lines, Mask

_SHAPE_KINDS = "upper digit stop comma colon quote bracket dash bar code symbol"
_SCATTER = 648_055  # Spreads small numbers over the hash buckets.
_STEPS = (
    64  # Probabilities are summed as integers, so that no sum depends on the rest of the batch.
)


def line_features(lines: Lines) -> Floats:
    """(lines, features), each of about unit size."""
    columns = [*_shape(lines), *_place(lines), *_repetition(lines), *_shared_words(lines)]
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
