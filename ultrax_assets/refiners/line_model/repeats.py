"""Find the passages that a page says twice, as it does for small screens and in carousels.

The first copy stays. A passage has a long sentence, which a refrain has not. One that returns later
may be a step of a plan or an answer, so it stays if it reads as main text.
"""

import numpy as np
import polars as pl

from ultrax_assets.refiners.line_model.lines import Ints, Lines, Mask

SENTENCE_CHARS, SENTENCE_WORDS = 80, 12


def repeats(lines: Lines, among: Mask, gone: Mask, is_main: Mask) -> Mask:
    """Of the lines `among`, the spare copies. Those that are `gone` do not part a passage."""
    is_long = (lines.chars >= SENTENCE_CHARS) & (lines.word_count >= SENTENCE_WORDS)
    sentences = _since_last_copy(lines, among & is_long & (lines.counts["code"] < 2), gone) > 0
    distance = _since_last_copy(lines, among & (lines.document_sum(sentences) > 0), gone)
    copies = distance > 0
    passage = lines.runs(copies | gone)
    follows_itself = distance <= np.bincount(passage, copies)[passage]
    spare = sentences & (follows_itself | ~is_main)
    found: Mask = copies & (np.bincount(passage, spare)[passage] > 0)
    return found


def _since_last_copy(lines: Lines, among: Mask, gone: Mask) -> Ints:
    """How many lines that stay lie between a chosen line and the last like it, itself included."""
    own = pl.DataFrame({"text": lines.plain, "document": lines.document, "at": np.cumsum(~gone)})
    steps = own.filter(among).select(pl.col("at").diff().over("document", "text").fill_null(0))
    distance = np.zeros(len(lines), np.int64)
    distance[among] = steps["at"].to_numpy()
    return distance
