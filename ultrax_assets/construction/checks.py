"""Asset checks of refiner construction."""

import polars as pl

from io_managers.records import Version
from io_managers.store import Store
from resources.steps.asset import Finding
from ultrax_assets.checks import OFFENDERS

LEAST_USABLE_REWRITES = 0.8
LEAST_VALID_CALLS = 0.95


def prompt_holds_up(store: Store, version: Version) -> Finding:
    """On test windows, the judge scores each source's prompt no lower than the first prompt."""
    prompts = store.table(version, "expert_prompts")
    if unjudged := prompts.filter(pl.col("test_score").is_null())["source"].to_list():
        message = "There is no test score: the judge's marks are unreadable, or text is too scarce."
        return Finding(False, message, unjudged)
    if worse := prompts.filter(pl.col("test_score") < pl.col("first_test_score"))[
        "source"
    ].to_list():
        return Finding(False, f"The prompt of {', '.join(worse)} tests below the first.", worse)
    return Finding(True, "Each prompt tests at least as well as the first.")


def most_rewrites_are_usable(store: Store, version: Version) -> Finding:
    """The expert gave a whole answer for at least four documents in five."""
    rewrites = store.table(version, "rewrites")
    lost = rewrites.filter(pl.col("left_out").is_not_null())["doc_id"].to_list()
    message = f"The expert's answer is empty or cut off for {len(lost):,} of {len(rewrites):,}."
    passed = len(rewrites) - len(lost) >= LEAST_USABLE_REWRITES * len(rewrites)
    return Finding(passed, message, lost[:OFFENDERS])


def refiner_is_fit_for_use(store: Store, version: Version) -> Finding:
    """At least 95% of the trained refiner's calls are valid, and it beats no refinement."""
    unrefined, _, trained = store.table(version, "evaluation").to_dicts()
    valid = trained["valid_calls"] or 0
    return Finding(
        valid >= LEAST_VALID_CALLS and trained["f1"] > unrefined["f1"],
        f"{valid:.1%} of the trained refiner's calls are valid. Its word F1 is "
        f"{trained['f1']:.3f}, against {unrefined['f1']:.3f} unrefined.",
    )
