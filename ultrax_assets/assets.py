"""The assets from a drop's files to its refined documents."""

from resources.steps.asset import Asset
from ultrax_assets import checks, previews

ASSETS = (
    Asset(
        "raw_documents",
        "refinement",
        "drop",
        "One row per accepted input row, with its origin. Rejected rows are kept with a reason.",
        table="documents",
        preview=previews.raw_documents,
    ),
    Asset(
        "op_programs",
        "refinement",
        "drop",
        "One row per document: the edit program that the refiner wrote for it.",
        table="programs",
        deps=("raw_documents",),
        preview=previews.op_programs,
    ),
    Asset(
        "refined_corpus",
        "refinement",
        "drop",
        "One row per document: its text after the program has run, and its tokens.",
        table="refined",
        deps=("op_programs",),
        preview=previews.refined_corpus,
        checks=(checks.ledger_balances, checks.removal_is_plausible),
    ),
)
