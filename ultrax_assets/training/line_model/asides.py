"""Tell site furniture from asides, among the lines that are not a page's main text.

The benchmarks call both boilerplate. Here a model's judgement of each line decides, where there
is one in data/judged.tsv, and otherwise the page's markup, where that is plain.
"""

import re
from collections.abc import Mapping
from functools import cache
from hashlib import sha256

import polars as pl

from resources.drops.pages.layout import Layout
from ultrax_assets.training.line_model import DATA
from ultrax_assets.training.line_model.labels import Page, marked_page

Verdicts = dict[str, bool]  # For the text of a line, whether it is worth keeping.

_FURNITURE = re.compile(r"^(nav|footer|button|label)\b|cookie|breadcrumb|newsletter", re.IGNORECASE)
_VOICES = re.compile(r"(comment|review|answer|reply)[-_]*(body|content|text)", re.IGNORECASE)
_MOST_OF_PAGE = 0.5  # Such an element is named for the page's state, as in "has-cookie-bar".


@cache
def _judgements() -> dict[str, list[str]]:
    rows = pl.read_csv(DATA / "judged.tsv", separator="\t", infer_schema=False).fill_null("").rows()
    return {key: columns for key, *columns in rows}


def _key(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def judged_lines(text: str) -> list[set[int]]:
    """The numbers, from 1, of a document's furniture and of its unknown lines. Others are text."""
    return [
        {
            number
            for first, _, last in (own.partition("-") for own in ranges.split())
            for number in range(int(first), int(last or first) + 1)
        }
        for ranges in _judgements().get(_key(text), ["", ""])
    ]


def judged(text: str) -> Verdicts:
    page = marked_page(text, *judged_lines(text)) if _key(text) in _judgements() else []
    return {line.text: line.keep for line in page if line.weight}


def by_markup(text: str, layout: Layout) -> Verdicts:
    lines = text.split("\n")
    verdicts = {
        line: False
        for line, linked in zip(lines, layout.linked, strict=False)
        if linked > 0.8 * len(line)
    }
    for name, start, end in zip(layout.names, layout.starts, layout.ends, strict=True):
        own = lines[start:end]
        if _VOICES.search(name):
            verdicts = {line: True for line in own if len(line) >= 40} | verdicts
        elif _FURNITURE.search(name) and sum(map(len, own)) < _MOST_OF_PAGE * len(text):
            verdicts |= dict.fromkeys(own, False)
    return verdicts


def with_asides(page: Page, verdicts: Mapping[str, bool]) -> Page:
    return [line._replace(aside=verdicts.get(line.text)) for line in page]
