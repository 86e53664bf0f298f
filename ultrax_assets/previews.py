"""What the Dagster UI shows of each refinement asset."""

import difflib

import polars as pl

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.asset import Previews
from resources.steps.previews import first_rows, verbatim
from ultrax_assets.programs.calls import normalize_line_ends

EDITS_SHOWN = 3
DIFF_LINES = 40


def raw_documents(store: Store, version: Version) -> Previews:
    return {
        "rejects": version.rows("rejects"),
        "first documents": first_rows(store, version.tables["documents"]),
        "first rejects": first_rows(store, version.tables["rejects"]),
    }


def op_programs(store: Store, version: Version) -> Previews:
    return {"first programs": first_rows(store, version.tables.get("programs", []))}


def refined_corpus(store: Store, version: Version) -> Previews:
    if not version.rows("refined"):
        return {}
    raw = store.read(store.shards([version], "documents")[0], ["text"], 500)
    refined = store.read(version.tables["refined"][0], ["doc_id", "text", "outcome"], 500)
    edited = refined.with_columns(raw=raw["text"]).filter(
        pl.col("outcome") == "edited", pl.col("raw").str.len_bytes() < 50_000
    )
    lines = []
    for doc_id, text, _, before in edited.head(EDITS_SHOWN).iter_rows():
        sides = normalize_line_ends(before).split("\n"), text.split("\n")
        diff = difflib.unified_diff(*sides, f"{doc_id} raw", "refined", n=1, lineterm="")
        lines += [line[:120] for line in diff][:DIFF_LINES]
    return {"sample edits": verbatim("\n".join(lines) or "No edits here.", "diff")}
