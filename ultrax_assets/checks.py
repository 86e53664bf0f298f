"""Asset checks of refinement."""

from itertools import islice

import polars as pl

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.asset import Finding
from ultrax_assets.steps.refined_corpus import OUTCOMES

MOST_REMOVED_DOCUMENTS = 0.25
MOST_REMOVED_CHARACTERS = 0.75
OFFENDERS = 100


def ledger_balances(store: Store, refined: Version) -> Finding:
    """Rows read = documents + rejects, and each document is kept, edited or removed."""
    (raw,) = store.ancestors([refined], "raw_documents")
    read, documents, rejects = raw.counts["rows_read"], raw.rows("documents"), raw.rows("rejects")
    outcomes = sum(refined.counts.get(outcome, 0) for outcome in OUTCOMES)
    unmatched: list[str] = []
    for shards in zip(raw.tables["documents"], refined.tables.get("refined", []), strict=False):
        before, after = (set(store.read(shard, ["doc_id"])["doc_id"]) for shard in shards)
        unmatched += before ^ after
    return Finding(
        read == documents + rejects and documents == outcomes and not unmatched,
        f"{read:,} rows read, {documents:,} documents, {rejects:,} rejects, {outcomes:,} outcomes.",
        unmatched[:OFFENDERS],
    )


def removal_is_plausible(store: Store, refined: Version) -> Finding:
    """Refinement removed at most a quarter of the documents and three quarters of the text."""
    counts = refined.counts
    if not refined.rows("refined"):
        return Finding(True, "The drop has no documents.")
    documents = counts["removed"] / refined.rows("refined")
    characters = 1 - counts["refined_characters"] / counts["raw_characters"]
    message = f"Refinement removed {documents:.1%} of documents and {characters:.1%} of characters."
    if documents <= MOST_REMOVED_DOCUMENTS and characters <= MOST_REMOVED_CHARACTERS:
        return Finding(True, message)
    shards = zip(store.shards([refined], "documents"), refined.tables["refined"], strict=True)
    hard_hit = (
        doc_id
        for raw, clean in shards
        for doc_id in store.read(clean, ["doc_id", "text"]).filter(
            pl.col("text").str.len_chars()
            < store.read(raw, ["text"])["text"].str.len_chars() * (1 - MOST_REMOVED_CHARACTERS)
        )["doc_id"]
    )
    return Finding(False, message, list(islice(hard_hit, OFFENDERS)))
