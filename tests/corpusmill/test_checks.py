"""Each asset check finds a planted fault, and names the documents."""

import polars as pl
from driver import TABLES

from hermes_assets.steps.codes import codes_match_codebook
from hermes_assets.steps.sampling_manifest import budget_is_met
from io_managers.records import Node
from ultrax_assets.steps.refined_corpus import ledger_balances, removal_is_plausible

DROP = "crawl-2026-12"


def altered(store, node, table, change):
    version = store.published(node)
    rows = store.read(version.tables[table][0])
    version.tables[table][0] = store.write(TABLES[table], change(rows))
    return version, rows


def test_a_lost_document_unbalances_the_ledger(mill):
    node = Node("refined_corpus", DROP)
    assert ledger_balances(mill.store, mill.store.published(node)).passed
    version, rows = altered(mill.store, node, "refined", lambda rows: rows[1:])
    finding = ledger_balances(mill.store, version)
    assert (finding.passed, finding.offenders) == (False, [rows["doc_id"][0]])


def test_removing_most_documents_is_suspicious(mill):
    node = Node("refined_corpus", DROP)
    assert removal_is_plausible(mill.store, mill.store.published(node)).passed
    version, rows = altered(mill.store, node, "refined", lambda r: r.with_columns(text=pl.lit("")))
    version.counts["removed"] = len(rows)
    finding = removal_is_plausible(mill.store, version)
    assert (finding.passed, finding.offenders) == (False, rows["doc_id"].to_list())


def test_a_moved_code_does_not_match_the_codebook(mill):
    node = Node("codes", DROP)
    assert codes_match_codebook(mill.store, mill.store.published(node)).passed
    moved = (pl.col("c2") + (pl.int_range(pl.len()) == 5)) % 4
    version, rows = altered(mill.store, node, "codes", lambda rows: rows.with_columns(c2=moved))
    finding = codes_match_codebook(mill.store, version)
    assert (finding.passed, finding.offenders) == (False, [rows["doc_id"][5]])


def test_an_empty_pool_misses_the_budget(mill):
    drawn = pl.col("drawn_tokens")
    emptied = drawn * (drawn != drawn.max())
    node = Node("sampling_manifest", "default")
    version, rows = altered(mill.store, node, "pools", lambda rows: rows.with_columns(emptied))
    version.counts["drawn_tokens"] -= rows["drawn_tokens"].max()
    finding = budget_is_met(mill.store, version)
    assert (finding.passed, finding.offenders) == (False, ["*"])
