"""The rules by which documents are set aside: their settings, and what each has cost a mixture."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, field_validator

from io_managers.records import Version
from io_managers.store import Store
from resources.section import MaybePath, Section, Setting

Paths = Annotated[
    list[MaybePath], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class SetAsideSettings(Section):
    near_duplicates: Literal[False] | float = Field(
        0.8, description="least Jaccard similarity of word 5-grams; false: exact copies only"
    )
    benchmarks: Paths = Field(
        [], description="files or folders of test items; no mixture draws a page that holds one"
    )
    held_out: float = Field(
        0.0, ge=0, le=0.5, description="share of documents that no mixture draws, for evaluation"
    )
    exclude: MaybePath | None = Field(
        None, description="a file of doc_ids or source_ids, one a line, that no mixture draws"
    )

    @field_validator("near_duplicates", mode="before")
    @classmethod
    def _is_a_threshold(cls, value: object) -> object:
        if value is False or (
            value is not True and isinstance(value, Real) and 0.5 <= float(value) <= 1
        ):
            return value
        raise ValueError("it must be a number from 0.5 to 1, or false for exact copies only")


SET_ASIDE = Setting("set_aside", SetAsideSettings())

RULES = {
    "copy": "exact copies",
    "near_duplicate": "near-duplicates",
    "benchmark": "benchmark items",
    "excluded": "excluded",
    "held_out": "held out",
    "unselected": "outside where",
    "outranked": "outside keep_top",
    "validation": "for validation",
}
"""In the order in which they apply. A document counts under the first that meets it."""


class Loss(NamedTuple):
    rule: str
    documents: int | None
    tokens: int


def losses(store: Store, manifest: Version) -> list[Loss]:
    """What each rule that is on has set aside. Release 0.1.0 counted only tokens for some."""
    (buckets,) = store.ancestors([manifest], "prefix_buckets")
    pools = store.table(manifest, "pools").sum().row(0, named=True)
    counts = {
        "copy_documents": buckets.counts["duplicates"],
        "copy_tokens": buckets.counts["duplicate_tokens"],
        "outranked_documents": pools["documents"] - pools["eligible_documents"],
        "outranked_tokens": pools["tokens"] - pools["eligible_tokens"],
    }
    for version in (*store.ancestors([buckets], "duplicates"), manifest):
        counts |= version.counts
    return losses_in(counts)


def losses_in(counts: Mapping[str, int]) -> list[Loss]:
    return [
        Loss(rule, counts.get(f"{rule}_documents"), counts[f"{rule}_tokens"])
        for rule in RULES
        if f"{rule}_tokens" in counts
    ]


def trained_on(manifest: Version) -> int:
    """The distinct documents of its training split."""
    return manifest.rows("manifest") - manifest.counts.get("validation_documents", 0)
