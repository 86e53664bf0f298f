"""attributes: each document's language and kind, the benchmark it holds, and the user's tags.

The three parts have shards of their own, so that a change to one redoes neither of the others.
"""

from collections.abc import Callable
from functools import partial

import polars as pl

from curation_assets import labels
from curation_assets.contamination import matching
from curation_assets.contamination.benchmarks import Benchmarks
from curation_assets.taggers import Taggers, check_kinds, tag
from curation_assets.words import Hashes
from io_managers.errors import SettingsError
from io_managers.records import EDITION, Node, Output, Recipe, Version, combine
from io_managers.store import Store
from io_managers.tables import DOC_ID, TEXT_HASH, Column, Table
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute
from resources.section import Setting
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from resources.steps.set_aside import SET_ASIDE
from resources.steps.shards import Counts, ShardWork, map_shards
from resources.steps.users import Name, Reference, find_functions

LANGUAGE = Column("language", pl.String, "ISO 639-1 where one exists; null if unsure")
KIND = Column("kind", pl.String, "prose, code, maths or other")
BENCHMARK = Column("benchmark", pl.String, "The benchmark file whose item it holds, or null")
ATTRIBUTES = Table("attributes", DOC_ID, LANGUAGE, KIND, BENCHMARK, is_open=True)
LABELS = Table("labels", DOC_ID, LANGUAGE, KIND)
TAGS = Table("tags", DOC_ID, is_open=True)
RUNS = Table(
    "benchmark_runs", DOC_ID, TEXT_HASH, Column("run", pl.UInt64, "Words that an item has too")
)
MATCHES = Table(
    "benchmark_matches",
    DOC_ID,
    BENCHMARK,
    Column("item_row", pl.Int64, "The item's row in that file, from 1"),
    Column("passage", pl.String, "The part of the item that matched"),
    Column("share", pl.Float64, "How much of that part the document holds"),
)
TAGGERS: Setting[dict[str, str]] = Setting(
    "taggers",
    {},
    'your own functions, each a column of attributes and corpus: name = "steps.py:function"',
    dict[Name, Reference],
)
CORPUS = """
    FROM (
        SELECT
            doc_id, drop_name, source_id, metadata, refined.text, refined.tokens,
            c1, c2, c3, quality, duplicate_of
        FROM stored.refined JOIN stored.documents USING (doc_id)
        LEFT JOIN stored.codes USING (doc_id) LEFT JOIN stored.duplicates USING (doc_id)
        WHERE outcome <> 'removed'
    ) LEFT JOIN stored.attributes USING (doc_id)
"""
READS = ["doc_id", "text_hash", "outcome", "text"]
TAKEN = {
    *("drop_name", "source_id", "metadata", "text", "tokens", "c1", "c2", "c3"),
    *("quality", "duplicate_of", *ATTRIBUTES.schema),
}

Part = tuple[pl.DataFrame, Counts]


def _step(context: Context, partition: str) -> Step:
    taken = set(TAKEN)
    for name in context[TAGGERS]:
        if name.lower() in taken:  # SQL ignores case.
            raise SettingsError(f"Setting taggers.{name}: that column's name is taken.")
        taken.add(name.lower())
    taggers = find_functions(TAGGERS.name, context[TAGGERS])
    benchmarks = Benchmarks.at(context[SET_ASIDE].benchmarks, context.store)
    recipe = {
        EDITION: 2,
        "labels": labels.recipe(),
        "benchmarks": benchmarks.checksums,
        "taggers": {name: tagger.identity for name, tagger in taggers.items()},
    }
    return Step(recipe, partial(_build, recipe, benchmarks, taggers))


def _build(
    recipe: Recipe,
    benchmarks: Benchmarks,
    taggers: Taggers,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    def make(entry: str, table: Table, function: Callable[..., Part], **more: list[str]) -> Output:
        work = ShardWork(table, {"refined": READS, **more}, function)
        own = {name: recipe[name] for name in (EDITION, entry)}
        return map_shards(own, work, compute, node, inputs) if recipe[entry] else Output()

    index = benchmarks.load()
    parts = combine(
        [
            make("benchmarks", RUNS, partial(find_runs, index.wanted), documents=["text"]),
            make("taggers", TAGS, lambda refined: tag(taggers, _left(refined))),
            make("labels", LABELS, label),
        ]
    )
    check_kinds(taggers, parts.counts)
    store, matches = compute.store, find_matches(compute, index, parts)
    shards = [
        store.write(ATTRIBUTES, assemble(store, parts, matches, number))
        for number in range(len(parts.tables.get(LABELS.name, [])))
    ]
    whole = {ATTRIBUTES.name: shards} | (
        store.write_all({MATCHES: matches}) if len(matches) else {}
    )
    return combine([Output(tables=whole, counts={"benchmark_documents": len(matches)}), parts])


def _left(refined: pl.DataFrame) -> pl.DataFrame:
    return refined.filter(pl.col("outcome") != "removed")


def label(refined: pl.DataFrame) -> Part:
    return (left := _left(refined)).hstack(labels.label(left["text"])), {}


def find_runs(wanted: Hashes, refined: pl.DataFrame, raw: pl.DataFrame) -> Part:
    """The raw text counts too, since refinement may cut half of an item and leave the rest."""
    both = pl.when(outcome="edited").then(pl.col("text") + "\n" + raw["text"]).otherwise("text")
    return matching.find_runs(wanted, _left(refined.with_columns(text=both))), {}


def find_matches(compute: Compute, index: matching.Index, parts: Output) -> pl.DataFrame:
    if not parts.rows(RUNS.name):
        return MATCHES.frame()
    with open_tables(compute, {RUNS.name: parts.tables[RUNS.name]}) as db:
        return MATCHES.frame(matching.decide(db, index, parts.rows(LABELS.name)))


def stored_matches(store: Store, version: Version) -> pl.DataFrame:
    return pl.concat([MATCHES.frame(), *map(store.read, version.tables.get(MATCHES.name, []))])


def assemble(store: Store, parts: Output, matches: pl.DataFrame, number: int) -> pl.DataFrame:
    """One shard of attributes, from the same shard of each part."""
    rows = store.read(parts.tables[LABELS.name][number])
    rows = rows.join(matches["doc_id", "benchmark"], on="doc_id", how="left", maintain_order="left")
    if tags := parts.tables.get(TAGS.name):
        rows = rows.hstack(store.read(tags[number]).drop("doc_id"))
    return rows


def _preview(store: Store, version: Version) -> Previews:
    previews: Previews = {"first attributes": first_rows(store, version.tables[ATTRIBUTES.name])}
    if matches := version.tables.get(MATCHES.name):
        previews["first benchmark matches"] = first_rows(store, matches)
    return previews


ASSET = Asset(
    "attributes",
    "curation",
    "drop",
    "One row per document that refinement left: its language, kind, benchmark and your tags.",
    _step,
    (ATTRIBUTES, MATCHES, LABELS, RUNS, TAGS),
    deps=("refined_corpus",),
    settings=(TAGGERS, SET_ASIDE),
    views={
        "attributes": "FROM stored.attributes",
        "benchmark_matches": "FROM stored.benchmark_matches",
        "corpus": CORPUS,
    },
    preview=_preview,
)
