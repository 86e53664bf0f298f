"""Fit the model of a line's wording: logistic regression, with an L2 penalty."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from ultrax_assets.refiners.line_model.lines import Floats, split_lines
from ultrax_assets.refiners.line_model.wording import SLOTS, phrases
from ultrax_assets.training.line_model.labels import Example

PENALTY = 0.5
ROUNDS = 100
IN_WHOLE_PAGE = 0.3  # The weight of its furniture. Much of that is the site's own topics.


def fit_wording(examples: Iterable[Example], start: Floats | None = None) -> Floats:
    """For each slot, what it adds to the log-odds that a line is worth keeping.

    The penalty is on the distance from `start`.
    """
    start = np.zeros(SLOTS, np.float32) if start is None else start
    seen = defaultdict[tuple[str, bool], float](float)
    for page, is_whole, _ in examples:
        for line in dict.fromkeys(page):
            if line.weight >= 1 and (line.keep or line.aside is not None):
                is_worth = line.keep or bool(line.aside)
                seen[line.text, is_worth] += IN_WHOLE_PAGE if is_whole else 1
    lines = split_lines([text for text, _ in seen])
    signs = np.array([1 if is_worth else -1 for _, is_worth in seen])[lines.document]
    importance, matrix = np.sqrt(list(seen.values()))[lines.document], phrases(lines)

    def cost(change: Floats) -> tuple[float, Floats]:
        margins = signs * (matrix @ (start + change).astype(np.float32))
        slope = matrix.T @ (-importance * signs * expit(-margins)).astype(np.float32)
        penalty = PENALTY * (change**2).sum() / 2
        return penalty - (importance * log_expit(margins)).sum(), slope + PENALTY * change

    fitted = minimize(
        cost, np.zeros(SLOTS), jac=True, method="L-BFGS-B", options={"maxiter": ROUNDS}
    )
    weights: Floats = start + fitted.x.astype(np.float32)
    return weights
