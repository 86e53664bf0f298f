"""What is left at each stage from rows read to tokens drawn. Every figure is exact."""

from collections.abc import Sequence

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.ledger import totals


def funnel(
    store: Store, buckets: Version, manifests: Sequence[Version]
) -> list[tuple[object, ...]]:
    """Tokens are counted after refinement, so the first two stages have none."""
    total = totals(store, buckets)
    rows: list[tuple[object, ...]] = [
        (None, "read", total["rows_read"], None),
        (None, "accepted", total["documents"], None),
        (None, "refined", total["kept"] + total["edited"], total["tokens"]),
        (None, "distinct", buckets.counts["documents"], buckets.counts["tokens"]),
    ]
    for manifest in manifests:
        name, counts = manifest.node.partition, manifest.counts
        pools = store.table(manifest, "pools").sum().row(0, named=True)
        if counts.keys() & {"held_out_tokens", "excluded_tokens"}:
            rows.append((name, "not set aside", pools["documents"], pools["tokens"]))
        rows.append((name, "eligible", pools["eligible_documents"], pools["eligible_tokens"]))
        rows.append((name, "drawn", manifest.rows("manifest"), counts["drawn_tokens"]))
    return rows
