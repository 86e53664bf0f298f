"""The ledger: rows read = passed over + rejects + documents; those are kept, edited or removed."""

from collections import Counter
from collections.abc import Iterable

from io_managers.records import Version
from io_managers.store import Store

ROWS = ("passed_over", "rejects", "documents")
"""The tables of raw_documents. Each row that was read is in one."""


def ledger_columns(total: Counter[str]) -> list[str]:
    """Only archives have records to pass over, so other corpora are spared that column."""
    names = ("rows_read", *ROWS, "kept", "edited", "removed", "tokens")
    return [name for name in names if name != "passed_over" or total[name]]


def ledger(store: Store, heads: Iterable[Version]) -> dict[str, Counter[str]]:
    """Each drop's counts, by its name. `heads` has a version of each drop, of any asset."""
    lines = {}
    for head in heads:
        versions = {version.node.asset: version for version in store.lineage([head])}
        raw, refined = versions["raw_documents"], versions.get("refined_corpus")
        counts = Counter(raw.counts | {name: raw.rows(name) for name in ROWS})
        counts.update(refined.counts if refined else {})
        lines[raw.about["name"]] = counts
    return lines


def totals(store: Store, version: Version) -> Counter[str]:
    """The counts of all the drops that a whole-corpus version or a mixture covers."""
    return sum(ledger(store, store.ancestors([version], "codes")).values(), Counter[str]())


def masked(counts: Counter[str]) -> str:
    """What masking replaced, in words that follow "Masked"."""
    kinds = (f"{n[7:]} {count:,}" for n, count in counts.items() if n[:7] == "masked " and count)
    documents = counts["masked_documents"]
    return f"values in {documents:,} document{'s' * (documents != 1)}: {', '.join(kinds) or 'none'}"
