"""What `where`, `topics` and `like` add to the roster."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.vectors import Floats
from hermes_assets.sampler import where
from hermes_assets.sampler.pools import Rules, offer
from hermes_assets.sampler.settings import DrawSettings, Part
from hermes_assets.steering.coverage import CHARACTERS, in_varied_order
from hermes_assets.steering.nearness import Examples, Phrases, Space
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import CODE, Column, Table
from resources.compute.duck import Connection
from resources.compute.pieces import Compute
from resources.steps.aligned import aligned
from resources.steps.views import Views

MOST_EXAMPLES = 1000
MOST_READ = 1_000_000
SHORTLISTED = 4000

NEARNESS = Table("nearness", is_open=True)
"""A row for each of `codes`, with `topic_N` and `closeness_N` of the parts that have them."""
SHORTLIST = Table(
    "shortlist",
    Column("part_number", pl.Int32, "A part with `like`"),
    Column("id", pl.String, "One of the documents closest to its examples"),
    Column("turn", pl.Int32, "Its place among them, from 0"),
)
CLOSEST = f"""
    WITH closest AS (
        SELECT as_doc_id(id) AS doc_id, score FROM offered
        ORDER BY score DESC, id LIMIT {SHORTLISTED}
    )
    SELECT doc_id, left(text, {CHARACTERS}) AS text, tokens, score
    FROM refined JOIN closest USING (doc_id) ORDER BY doc_id
"""

Embed = Callable[[Sequence[str]], Floats]


def reads_vectors(settings: DrawSettings, documents: int) -> bool:
    return documents <= MOST_READ if settings.closeness == "auto" else settings.closeness != "codes"


def conditions(
    compute: Compute, inputs: Sequence[Version], views: Views, parts: Sequence[Part]
) -> dict[str, NDArray[Any]]:
    asked = {
        f"where_{n}": part.settings.where for n, part in enumerate(parts) if part.settings.where
    }
    if not asked:
        return {}
    met = where.meeting(compute, inputs, views, list(asked.values()))
    return dict(zip(asked, met, strict=True))


def nearness(
    store: Store,
    inputs: Sequence[Version],
    book: Callable[[], Codebook],
    embed: Embed,
    parts: Sequence[Part],
    examples: Mapping[str, Sequence[str]],
) -> dict[str, NDArray[Any]]:
    """`examples` has the texts of each `like`. Only they and the phrases are embedded."""
    if not any(part.settings.like or part.settings.topics for part in parts):
        return {}
    space, size = (
        Space.of(store, inputs, book()),
        sum(s.rows for s in store.shards(inputs, "codes")),
    )
    found: dict[str, NDArray[Any]] = {}
    for by_vectors in (True, False):
        measures: dict[str, Callable[[pl.DataFrame], NDArray[Any]]] = {}
        for number, (_, _, settings) in enumerate(parts):
            if reads_vectors(settings, size) == by_vectors:
                if settings.topics:
                    phrases = Phrases(space, embed(sorted(settings.topics)))
                    measures[f"topic_{number}"] = phrases.topics
                if settings.like:
                    near = Examples(space, embed(examples[settings.like]))
                    measures[f"closeness_{number}"] = near.closeness
        wanted = {"embeddings": ["doc_id", "vector"]} if by_vectors else {"codes": list(CODE)}
        for first, rows in aligned(store, inputs, wanted) if measures else ():
            for name, measure in measures.items():
                values = measure(rows)
                if not first:
                    found[name] = np.empty(size, values.dtype)
                found[name][first : first + len(rows)] = values
    return found


def use_shortlist(db: Connection, rows: pl.DataFrame) -> None:
    db.register("shortlisted", rows)
    db.execute(
        "CREATE OR REPLACE VIEW shortlist AS SELECT * REPLACE (id::UUID AS id) FROM shortlisted"
    )


def shortlist(db: Connection, rules: Rules, examples: Sequence[str]) -> pl.DataFrame:
    """The part's closest candidates, in a varied order. Only their text is read."""
    offer(db, rules)
    closest = db.sql(CLOSEST).pl()
    if closest.is_empty():
        return SHORTLIST.frame()
    tokens, closeness = closest["tokens"].to_numpy(), closest["score"].to_numpy()
    order = in_varied_order(examples, closest["text"].to_list(), tokens, closeness)
    turns = closest[order].with_row_index("turn")
    return SHORTLIST.frame(turns.with_columns(part_number=rules.number, id="doc_id"))
