"""A second opinion on whether a line is site furniture, from its wording alone.

The network goes much by a line's place, and doubts any last sentence. This is a linear model over
hashed words, pairs of words and whole lines, so it knows "Follow us" from "Follow the steps".
"""

import numpy as np
from scipy.sparse import csr_array

from ultrax_assets.refiners.line_model.lines import Lines

SLOTS = 1 << 18


def phrases(lines: Lines) -> csr_array:
    """(lines, SLOTS). A long line's words weigh less each."""
    line = np.repeat(np.arange(len(lines)), lines.word_count)
    pairs = lines.word_pairs
    whole = np.bincount(line, pairs % SLOTS, len(lines)).astype(np.int64)
    size = np.minimum(np.log2(lines.word_count + 1) * 2, 12).astype(np.int64)
    own = np.stack([whole, size * 256 + lines.last_byte, size + 4096], 1)

    counts = 2 * lines.word_count + own.shape[1]
    bounds = np.append(0, np.cumsum(counts))
    slots, is_own = np.empty(bounds[-1], np.int64), np.zeros(bounds[-1], np.bool_)
    is_own[bounds[:-1, None] + np.arange(own.shape[1])] = True
    slots[is_own], slots[~is_own] = own.ravel(), np.stack([lines.words, pairs], 1).ravel()
    shares = np.where(is_own, 1, np.repeat(2 / np.sqrt(counts), counts)).astype(np.float32)
    return csr_array((shares, slots % SLOTS, bounds), (len(lines), SLOTS))
