"""What `evaluate` prints: losses with error bars, and which differences exceed the noise."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import stats

from corpusmill.cli.terminal import print_table, say
from hermes_assets.proxy.settings import PROXY
from hermes_assets.steps.proxy_evaluation import loss_curves
from io_managers.records import Node
from resources.steps.context import Context
from resources.steps.previews import draw

CURVES = "evaluation.png"


def interval(values: ArrayLike) -> tuple[float, float]:
    """The mean over seeds, and the half-width of its 95% interval."""
    array = np.asarray(values)
    return float(array.mean()), float(stats.sem(array) * stats.t.ppf(0.975, len(array) - 1))


def verdict_on(first: str, second: str, gaps: ArrayLike) -> str:
    """`gaps` are the first's losses less the second's. Runs of one seed start from one model."""
    gap, margin = interval(gaps)
    if abs(gap) <= margin:
        return f"{first} and {second} are within noise: {gap:+.4f} ± {margin:.4f}"
    better, worse = (first, second) if gap < 0 else (second, first)
    return f"{better} beats {worse} by {abs(gap):.4f} ± {margin:.4f}"


def print_comparison(mixtures: Sequence[str], context: Context) -> None:
    store, runs = context.store, {}
    for mixture in mixtures:
        evaluation = store.published(Node("proxy_evaluation", mixture))
        if evaluation is None or any(node.partition in ("", mixture) for node in store.failures()):
            return
        for (variant,), rows in store.table(evaluation, "evaluations").group_by(
            "variant", maintain_order=True
        ):
            runs[mixture if variant == "refined" else f"{mixture} (raw)"] = rows
    marks = next(iter(runs.values()))["trained_tokens"].unique().sort()
    final = {
        name: rows.filter(trained_tokens=marks[-1]).sort("seed") for name, rows in runs.items()
    }

    def cell(losses: pl.Series) -> str:
        return "{:.4f} ± {:.4f}".format(*interval(losses))

    settings = context[PROXY]
    text, groups = (settings.on, "texts") if settings.on else ("the held-out split", "buckets")
    say(f"Loss on {text} in nats a token, with 95% intervals over {settings.seeds} seeds")
    curve = [
        [
            f"after {mark:,} tokens",
            *(cell(r.filter(trained_tokens=mark)["held_out_loss"]) for r in runs.values()),
        ]
        for mark in marks
    ]
    worst = [f"worst tenth of {groups}", *(cell(rows["worst_loss"]) for rows in final.values())]
    print_table(["", *runs], [*curve, worst])
    for title, column in {
        "Overall": "held_out_loss",
        f"In the worst {groups}": "worst_loss",
    }.items():
        for a, b in combinations(final, 2):
            say(f"{title}, {verdict_on(a, b, final[a][column] - final[b][column])}")
    store.put(CURVES, draw(loss_curves(runs), "proxy tokens", "held-out loss"))
    say(f"Curves: {store.root / CURVES}")
