"""The public data behind the shipped model, as labelled pages. docs/refiner-model.md credits it."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from resources.drops.pages.layout import decode_layout
from resources.drops.pages.visible import visible_text
from ultrax_assets.refiners.line_model.scorer import Scorer
from ultrax_assets.training.line_model.asides import by_markup, judged, judged_lines, with_asides
from ultrax_assets.training.line_model.fitting import pages_with_word, train, untrained
from ultrax_assets.training.line_model.labels import (
    Example,
    label_page,
    marked_page,
    page_text,
    snippet_page,
    with_blanks,
)
from ultrax_assets.training.line_model.lexicon import (
    MIN_TEXTS,
    Lexicon,
    build_lexicon,
    common_names,
)
from ultrax_assets.training.line_model.written import written_documents
from ultrax_assets.training.word_scores import FOLDS, fold_of

Row = dict[str, Any]

PAIRS = "pairs/wcxb_dev"
MARKUP = "pairs/wcxb_dev_html"
SNIPPETS = "web/trafilatura_eval"
CRAWLED = "web/dolma_cc"
EXTRACTED = ("web/fineweb_legal", "web/c4", "web/fineweb_edu_text")
WRITTEN_USES = 4
TEXT_EPOCHS, PAGE_EPOCHS = 9, 8


def read_rows(folder: Path, name: str) -> list[Row]:
    """The rows of one set, each with the `fold` of its host."""
    data = (folder / f"{name}.jsonl.zst").read_bytes()
    rows = pl.read_ndjson(data, infer_schema_length=None).to_dicts()
    return [row | {"fold": fold_of(row.get("url") or row["id"])} for row in rows]


class Sources(NamedTuple):
    """The examples of each fold of hosts, and the words of them all."""

    texts: list[list[Example]]
    pages: list[list[Example]]
    lexicon: Lexicon

    @classmethod
    def read(cls, folder: Path) -> Self:
        names = (PAIRS, MARKUP, SNIPPETS, CRAWLED, *EXTRACTED)
        sets = {name: read_rows(folder, name) for name in names}
        folds = [
            _examples({name: [r for r in rows if r["fold"] == fold] for name, rows in sets.items()})
            for fold in range(FOLDS)
        ]
        texts, pages = [texts for texts, _ in folds], [pages for _, pages in folds]
        return cls(texts, pages, build_lexicon(page_text(own.page) for own in chain(*texts)))

    def train(self, for_pages: bool, held_out: int | None = None) -> Scorer:
        """The network for pages or for text. It knows nothing of the fold `held_out`."""
        texts, pages = (
            [example for fold, own in enumerate(folds) if fold != held_out for example in own]
            for folds in (self.texts, self.pages)
        )
        known = pages_with_word(texts)[self.lexicon.vocabulary] >= MIN_TEXTS
        words, meanings = self.lexicon.vocabulary[known], self.lexicon.meanings[known]
        if for_pages:
            return train(pages, untrained(words, common_names(pages)), meanings, PAGE_EPOCHS)
        texts += map(Example, written_documents() * WRITTEN_USES)
        return train(texts, untrained(words, np.zeros(0, np.int64)), meanings, TEXT_EPOCHS)


def _examples(sets: Mapping[str, list[Row]]) -> tuple[list[Example], list[Example]]:
    """Those of text alone, and those with markup."""
    texts, pages, markup = [], [], {row["id"]: row["html"] for row in sets[MARKUP]}
    for row in sets[PAIRS]:
        text, stored = visible_text(markup[row["id"]])
        layout, extracted = decode_layout(stored), row["extracted"] or ""
        verdicts = by_markup(text, layout) | judged(extracted)
        raw, cut, visible = (
            with_asides(label_page(own, row["clean"], row["title"] or ""), verdicts)
            for own in (row["raw"], extracted, text)
        )
        texts += [Example(raw, True), Example(cut), Example(marked_page(row["clean"]))]
        pages.append(Example(with_blanks(visible, text), True, layout))
    for row in sets[SNIPPETS]:
        texts.append(Example(snippet_page(row["text"], row["must_keep"], row["must_drop"]), True))
    for row in sets[CRAWLED]:  # Its furniture is not rare, so it needs no more weight.
        page = marked_page(row["text"], *judged_lines(row["text"]))
        texts.append(Example([line._replace(weight=min(line.weight, 1)) for line in page]))
    for row in chain.from_iterable(sets[name] for name in EXTRACTED):
        texts.append(Example(marked_page(row["text"], *judged_lines(row["text"]))))
    return texts, pages
