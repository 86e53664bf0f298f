"""`corpusmill search`: what the store holds near a phrase."""

from typing import NamedTuple

import polars as pl

from corpusmill.audit.keywords import bucket_keywords
from corpusmill.engine.planner import Planner, refuse_outdated_models
from corpusmill.engine.published import Published
from hermes_assets.steering.nearness import Phrases, Space
from hermes_assets.steering.search import nearest_buckets, nearest_documents
from hermes_assets.steps import codebook
from hermes_assets.steps.bucket_profiles import opening
from hermes_assets.steps.embeddings import embed_as_stored
from io_managers.errors import SettingsError
from io_managers.records import Node
from resources.steps.context import Context


class Found(NamedTuple):
    """An unrelated document has a `nearness` of 0, and a match for `topics` one above 1."""

    buckets: pl.DataFrame
    documents: pl.DataFrame


def search(context: Context, phrase: str, most: int) -> Found:
    store = context.store
    if not phrase.strip() or most < 1:
        raise SettingsError("Give a phrase to search for, and at least one result to list.")
    if not (current := Published(store).current("prefix_buckets")):
        raise SettingsError(f"{store.root} has no buckets yet. `corpusmill run` makes them.")
    refuse_outdated_models([Planner(context).state(Node("codebook"))])
    (buckets,), (fitted,) = current, store.ancestors(current, "codebook")
    vectors = embed_as_stored(context, [phrase.encode(errors="replace").decode()])
    near = Phrases(Space.of(store, current, codebook.load(store, fitted)), vectors)
    sizes = store.table(buckets, "buckets").filter(level="L1")["c1", "documents", "tokens"]
    keywords = bucket_keywords(store, buckets.notes.codebook).filter(level="L1")["c1", "keywords"]
    documents = nearest_documents(store, buckets, near, most)
    return Found(
        nearest_buckets(near, sizes.join(keywords, "c1", "left")).head(most),
        documents.with_columns(opening(pl.col("text"))).rename({"text": "opening"}),
    )
