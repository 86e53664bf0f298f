"""The built-in refiner: two small networks that score lines, for text and for HTML pages.

`lines` and `boxes` → `features` → `network` and `wording`, run by a `scorer` → `choices`, with
`guards`, `stock_lines` and `repeats` → removals, `repairs` and `dead_ends`, joined by `model`.
`training.line_model` makes the weights.
"""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.safetensors")
PAGE_WEIGHTS = WEIGHTS.with_name("page_weights.safetensors")
LINE_MODEL_EDITION = 7  # Raised whenever the same weights and text give another program.
DEFAULT_STRICTNESS = 0.5  # From 0, which removes no line, to 1, which removes the most.


def weight_files(weights: Path) -> list[Path]:
    """The weights for text, and those for pages if they lie beside them."""
    pages = weights.with_name(PAGE_WEIGHTS.name)
    return [weights, pages] if pages.exists() else [weights]
