"""What `run` and `status` print."""

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse

from corpusmill.cli.mixture import print_makeup
from corpusmill.cli.terminal import print_table, say
from corpusmill.engine import graph
from corpusmill.engine.planner import Planner
from corpusmill.engine.published import Published
from corpusmill.report.asset import FILE
from hermes_assets.steps.pool_diagnostics import Diagnosis, codebook_still_fits
from hermes_assets.steps.prefix_buckets import Coverage
from io_managers.records import Node, Version
from resources.drops.readers import is_source_code
from resources.models.frozen import model_id
from resources.privacy.masks import masked_message
from resources.steps.context import Context
from resources.steps.ledger import ledger, ledger_columns, masked, totals
from resources.steps.set_aside import RULES, losses, trained_on

POOL_SIZES = ("level", "buckets", "p10", "median", "p90")
LISTED = 20


def print_summary(context: Context, all_drops: bool = False) -> None:
    published = Published(context.store)
    _print_ledger(context, published, all_drops)
    if codebook := published.codebook:
        counts = codebook.counts
        say()
        say(
            f"Codebook {model_id(codebook)}: {counts['stages']} stages of {counts['size']} "
            f"codewords, fitted on {counts['sample']:,} documents"
        )
    for buckets in published.current("prefix_buckets"):
        say("Pool sizes, in documents:")
        levels = context.store.table(buckets, "level_statistics").select(POOL_SIZES)
        print_table(POOL_SIZES, levels.iter_rows())
    for diagnostics in published.current("pool_diagnostics"):
        say(Diagnosis.of(diagnostics).verdict)
        if Diagnosis.of(diagnostics).refit_reasons:
            say(codebook_still_fits(context.store, diagnostics).message, "yellow")
    for manifest in published.current("sampling_manifest"):
        _print_mixture(context, manifest)
    if published.current("report"):
        say()
        say(f"Report: {context.store.root / FILE}")


def _print_ledger(context: Context, published: Published, all_drops: bool) -> None:
    drops = published.drops.values()
    lines = ledger(context.store, (s.get("refined_corpus") or s["raw_documents"] for s in drops))
    shown = list(lines.items())[0 if all_drops else -LISTED :]
    if len(shown) < len(lines):
        say(f"The last {LISTED} of {len(lines)} drops; `corpusmill status` lists all.")
    total = sum(lines.values(), Counter[str]())
    names = ledger_columns(total)
    print_table(
        ["drop", *(name.replace("_", " ") for name in names)],
        ([drop, *(counts[name] for name in names)] for drop, counts in [*shown, ("total", total)]),
    )
    if total["masked_documents"]:
        say(f"Masked {masked(total)}")
    if total["passed_over"]:
        say('Records that are no pages were passed over: corpusmill sql "FROM passed_over"')
    if total["rejects"]:
        say('Why rows were rejected: corpusmill sql "FROM rejects"')
    for key in published.drops.keys() - context.drops.keys():
        say(f"The source of {key} is gone. It stays until `corpusmill forget {key}`.", "yellow")
    unread = [f"{drop.name}/{file}" for drop in context.found for file in drop.unread]
    if scripts := list(filter(is_source_code, unread)):
        why = "being scripts beside data (input.source_files=always reads them instead)"
        say(masked_message(f"Not read, {why}: {_some(scripts, all_drops)}"), "yellow")
    if others := list(filterfalse(is_source_code, unread)):
        why = "being of no known format, or no corpus files"
        say(masked_message(f"Not read, {why}: {_some(others, all_drops)}"), "yellow")


def _print_mixture(context: Context, manifest: Version) -> None:
    store, name, counts = context.store, manifest.node.partition, Counter(manifest.counts)
    say()
    say(
        f"Mixture {name}: {counts['drawn_tokens']:,} tokens drawn for a budget of "
        f"{counts['budget']:,}, in {trained_on(manifest):,} documents from "
        f"{manifest.rows('pools'):,} pools",
        "bold",
    )
    if "makeup" in manifest.tables:  # Release 0.1.0 wrote none.
        tables = {t: store.table(manifest, t) for t in {"makeup", "phrases"} & set(manifest.tables)}
        print_makeup(context, counts, tables, every_row=False)
    tokens = totals(store, manifest)["tokens"]
    print_table(
        ["set aside", "documents", "tokens", "of all tokens"],
        (
            [RULES[rule], documents, lost, f"{lost / tokens:>13.2%}"]
            for rule, documents, lost in losses(store, manifest)
        ),
    )
    if moved := counts["moved_tokens"]:
        say(f"  Moved from pools that were too small to others: {moved:,} tokens")
    covered, drops = Coverage.of(manifest).drops, context.partitions("drop")
    if missing := sorted(set(drops) - set(covered)):
        say(f"  Covers {len(covered)} of {len(drops)} drops, without {_some(missing)}", "yellow")
    failing = {node.partition for node in store.failures() if node.asset != "sampling_manifest"}
    if stale := sorted(failing & set(covered)):
        say(f"  Covers the last good version of {_some(stale)}", "yellow")
    if export := store.published(Node("training_shards", name)):
        age = "" if export.inputs == [manifest.key] else " (of an earlier manifest)"
        say(f"  Export{age}: {store.root / str(export.notes.folder)}")


def print_plan(context: Context, until: str | None = None) -> None:
    states = Planner(context).plan(graph.until(until))
    pending = [state for state in states if state.status != "current"]
    if pending:
        print_table(["asset", "state", "why"], ([s.node, s.status, s.reason] for s in pending))
    else:
        say("Nothing is due.")


def _some(names: Sequence[str], all_of_them: bool = False) -> str:
    more = 0 if all_of_them else max(0, len(names) - LISTED)
    return ", ".join(names[: len(names) - more]) + (f" and {more} more" if more else "")
