"""Looks for the items' runs of 8 words in pages. matches.sql then decides by what was found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np
import polars as pl

from curation_assets.contamination.items import SHORT, Item
from curation_assets.words import Hashes, Ints, split
from resources.compute.duck import Connection, sql_beside

RUN = 8
LEAST_RUNS = 6  # They make 13 words in a row. Only a question may be shorter.
MOST_RUNS = 50
QUOTED_RUNS = 3  # A shorter question that many pages hold is a stock phrase.
MANY_ITEMS, MANY_PAGES, MANY_PAGES_SHARE = 3, 5, 1e-5
SHOWN_CHARACTERS = 1000
PASSAGES = {
    "benchmark": pl.String,
    "item_row": pl.Int64,
    "item": pl.Int64,
    "identity": pl.Int64,
    "is_question": pl.Boolean,
    "text": pl.String,
}


class Index(NamedTuple):
    """`runs` has each `passage`'s runs, less those that many items share."""

    passages: pl.DataFrame
    runs: pl.DataFrame

    @property
    def wanted(self) -> Hashes:
        return self.runs["run"].unique().sort().to_numpy()


def index_items(benchmarks: Mapping[str, Sequence[Item]]) -> Index:
    rows = [(name, *row) for name, items in benchmarks.items() for row in _passages(items)]
    passages = pl.DataFrame(rows, PASSAGES, orient="row").with_row_index("passage")
    runs = (
        _frame(_runs(passages["text"]), "passage")
        .join(passages.drop("text"), on="passage")
        .filter(pl.col("identity").n_unique().over("benchmark", "run") < MANY_ITEMS)
        .filter(pl.col("is_question") | (pl.len().over("passage") >= LEAST_RUNS))
    )
    passages = passages.join(runs.group_by("passage").len("size"), on="passage")
    shown = passages.with_columns(pl.col("text").str.head(SHOWN_CHARACTERS))
    return Index(shown, runs["run", "passage"])


def _passages(items: Sequence[Item]) -> Iterator[tuple[int, int, int, bool, str]]:
    """Rows with one question are one item, unless it is a stem that a tenth of the file has."""
    asked = Counter(item.question for item in items)
    identities: dict[object, int] = {}
    for number, (row, question, choices, others) in enumerate(items):
        is_own = asked[question] < max(MANY_ITEMS, len(items) / 10)
        content = question if is_own else (question, *others)
        place = row, number, identities.setdefault(content, number)
        yield *place, True, question
        if choices:
            yield *place, True, "\n".join([question, *choices])
            numbered = (f"{n}. {choice}" for n, choice in enumerate(choices, 1))
            yield *place, True, "\n".join([question, *numbered])
        # In a script without spaces, 13 of our words may be one name.
        yield from ((*place, False, text) for text in others if len(text) >= SHORT)


def _runs(texts: Iterable[str]) -> Iterator[tuple[Hashes, Ints]]:
    """Single letters up to j are passed over, since pages put them before an item's choices."""
    done = 0
    for words in split(texts):
        kept = (words.hashes < ord("a")) | (words.hashes > ord("j"))
        runs, owners = words._replace(hashes=words.hashes[kept], owners=words.owners[kept]).runs(
            RUN
        )
        yield runs, owners + done
        done += words.texts


def find_runs(wanted: Hashes, pages: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the sorted `wanted` runs in each page, with the page's other columns."""
    shift = np.uint64(64 - min(27, len(wanted).bit_length() + 5))
    may_be = np.zeros(1 << (64 - int(shift)), bool)  # It spares most runs the search.
    may_be[wanted >> shift] = True

    def hits(runs: Hashes, owners: Ints) -> tuple[Hashes, Ints]:
        places = np.flatnonzero(may_be[(runs >> shift).view(int)])
        places = places[wanted.take(wanted.searchsorted(runs[places]), mode="clip") == runs[places]]
        return runs[places], owners[places]

    found = _frame(starmap(hits, _runs(pages["text"])), "page").sort("page", "run")
    return pages.drop("text")[found["page"]].with_columns(found["run"])


def _frame(parts: Iterable[tuple[Hashes, Ints]], owner: str) -> pl.DataFrame:
    schema = pl.Schema({"run": pl.UInt64, owner: pl.UInt32})
    frames = [pl.DataFrame(list(part), schema, orient="col") for part in parts]
    return pl.concat([schema.to_frame(), *frames]).unique()


def decide(db: Connection, index: Index, pages: int) -> pl.DataFrame:
    """The best match of each document in the view `benchmark_runs`, among so many pages."""
    db.register("passages", index.passages)
    db.register("runs", index.runs)
    many = max(MANY_PAGES, MANY_PAGES_SHARE * pages)
    limits = {"least": LEAST_RUNS, "most": MOST_RUNS, "quoted": QUOTED_RUNS, "many": many}
    return pl.DataFrame(db.sql(sql_beside(__file__, "matches"), params=limits).pl())
