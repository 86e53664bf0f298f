"""What refinement did, from a sample, so that the cost does not grow with the corpus."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from io_managers.records import Version
from io_managers.store import Store
from resources.models.hub import Model
from resources.models.token_counts import count_tokens
from resources.privacy.masks import Masks
from resources.steps.ledger import totals
from resources.texts import copied
from ultrax_assets.programs.calls import (
    RemoveLines,
    WholeDocument,
    call_sources,
    normalize_line_ends,
    parse_call,
)
from ultrax_assets.programs.edits import edits

SAMPLE, SAMPLE_CHARACTERS, SAMPLE_SHARDS = 24_000, 120_000_000, 48
TOKENIZED, TOKENIZED_BYTES = 2000, 10_000_000
COMMONEST, LINE_CHARACTERS = 15, 120
EDITED_SHOWN, REMOVED_SHOWN, DIFF_LINES = 6, 2, 24
LONGEST_SHOWN = 50_000


def draw_sample(store: Store, buckets: Version) -> pl.DataFrame:
    """Documents with their `raw` and refined text, and their code, in a fixed random order.

    What the corpus has masked is masked in `raw` and `source_id` too.
    """
    tables = (store.shards([buckets], table) for table in ("documents", "refined", "codes"))
    triples = sorted(zip(*tables, strict=True), key=lambda t: t[0].checksum)[:SAMPLE_SHARDS]
    among = sum(documents.rows for documents, _, _ in triples)
    total = totals(store, buckets)
    size = min(SAMPLE, SAMPLE_CHARACTERS * total["documents"] / total["raw_characters"])
    masks, parts = Masks.of(store.lineage([buckets])), []
    for documents, refined, codes in triples:
        raw = store.read(documents, ["drop_name", "source_id", "text"]).rename({"text": "raw"})
        rows = raw.hstack(store.read(refined)).sort("doc_id")
        rows = rows.head(math.ceil(size * len(rows) / among))
        rows = rows.with_columns(
            copied(rows["text"]),
            masks.column(rows["source_id"]),
            masks.column(copied(rows["raw"]).str.replace_all("\r\n?", "\n"), same_lines=True),
        )
        coded = store.read(codes, ["doc_id", "c1", "c2", "c3", "error"])
        parts.append(rows.join(coded, on="doc_id", how="left"))
    return pl.concat(parts).sort("doc_id")


def refinement(sample: pl.DataFrame, tokenizer: Model) -> dict[str, Any]:
    calls = sample.select(
        "doc_id",
        call=pl.col("program").str.extract_all(r"(?m)^\w+"),
    ).explode("call")
    affordable = (sample["raw"].str.len_bytes().cum_sum() <= TOKENIZED_BYTES).sum()
    skipped = sample["skipped"].explode().drop_nulls().struct.field("reason")
    return {
        "sample": len(sample),
        "calls": calls.group_by("call")
        .agg(calls=pl.len(), documents=pl.col("doc_id").n_unique())
        .sort("calls", "call", descending=True)
        .rows(),
        "skipped": Counter(skipped).most_common(COMMONEST),
        "lengths": _lengths(sample.head(max(1, min(TOKENIZED, int(affordable)))), tokenizer),
        "removed_lines": _commonest_removed(sample),
        "diffs": list(_diffs(sample)),
    }


def _lengths(sample: pl.DataFrame, tokenizer: Model) -> dict[str, Any]:
    """Documents by their tokens, in bins that double: bin n starts at 2 ** n."""
    kept = sample.filter(outcome="kept")["tokens"].to_list()
    before = kept + count_tokens(
        tokenizer, sample.filter(pl.col("outcome") != "kept")["raw"].to_list()
    )
    after = sample.filter(pl.col("outcome") != "removed")["tokens"].to_list()
    edges = 2 ** np.arange(
        min(before + after).bit_length() - 1, max(before + after).bit_length() + 1
    )
    return {
        "documents": len(sample),
        "from": edges[:-1].tolist(),
        "before": np.histogram(before, edges)[0].tolist(),
        "after": np.histogram(after, edges)[0].tolist(),
        "tokens_before": sum(before),
        "tokens_after": sum(after),
    }


def _commonest_removed(sample: pl.DataFrame) -> list[tuple[str, int]]:
    """Each line counts once in a document."""
    seen: Counter[str] = Counter()
    for raw, program in sample.filter(pl.col("outcome") != "kept")["raw", "program"].iter_rows():
        seen.update({line.strip()[:LINE_CHARACTERS] for line in _removed(raw, program)} - {""})
    return sorted(seen.items(), key=lambda entry: (-entry[1], entry[0]))[:COMMONEST]


def _removed(raw: str, program: str) -> Iterator[str]:
    lines = normalize_line_ends(raw).split("\n")
    for call in map(parse_call, call_sources(program)):
        if isinstance(call, RemoveLines):
            yield from lines[call.first - 1 : call.last]
        elif call is WholeDocument.REMOVE_ALL:
            yield from lines


def _diffs(sample: pl.DataFrame) -> Iterator[dict[str, Any]]:
    short = sample.filter(
        pl.col("raw").str.len_bytes() < LONGEST_SHOWN, pl.col("raw") != pl.col("text")
    )
    for outcome, most in {"edited": EDITED_SHOWN, "removed": REMOVED_SHOWN}.items():
        for row in short.filter(outcome=outcome).head(most).iter_rows(named=True):
            lines = list(islice(edits(row["raw"], row["text"], 160, 6), DIFF_LINES + 1))
            yield row | {"lines": lines[:DIFF_LINES], "is_cut": len(lines) > DIFF_LINES}
