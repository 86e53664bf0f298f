"""What is left at each stage from rows read to tokens drawn. Every figure is exact."""

from collections.abc import Iterator, Sequence

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.ledger import totals
from resources.steps.set_aside import Loss, losses, losses_in, trained_on

STAGES = {
    "copy": "without copies",
    "near_duplicate": "distinct",
    "benchmark": "decontaminated",
    "excluded": "not excluded",
    "held_out": "not held out",
    "unselected": "selected",
    "outranked": "eligible",
    "validation": "for training",
}

Row = tuple[str | None, str, int, int | None, int | None]


def funnel(store: Store, buckets: Version, manifests: Sequence[Version]) -> list[Row]:
    """Tokens are counted after refinement, so the stages before it have none."""
    total, (duplicates,) = totals(store, buckets), store.ancestors([buckets], "duplicates")
    rows: list[Row] = [(None, "read", total["rows_read"], None, None)]
    if passed_over := total["passed_over"]:
        rows.append((None, "not passed over", total["rows_read"] - passed_over, None, passed_over))
    rows += [
        (None, "accepted", total["documents"], None, total["rejects"]),
        (None, "refined", total["kept"] + total["edited"], total["tokens"], total["removed"]),
    ]
    rows += _left_after(None, rows[-1], losses_in(duplicates.counts))
    distinct = rows[-1]
    for manifest in manifests:
        name = manifest.node.partition
        own = [loss for loss in losses(store, manifest) if loss not in losses_in(duplicates.counts)]
        rows += _left_after(name, distinct, own)
        rows.append((name, "drawn", trained_on(manifest), manifest.counts["drawn_tokens"], None))
    return rows


def _left_after(mixture: str | None, start: Row, lost: Sequence[Loss]) -> Iterator[Row]:
    _, _, documents, tokens, _ = start
    for loss in lost:
        documents, tokens = documents - (loss.documents or 0), (tokens or 0) - loss.tokens
        yield mixture, STAGES[loss.rule], documents, tokens, loss.documents
