"""The built-in refiner: a small network that scores lines and writes edit programs.

`lines` → `features` → `network` and `stock_lines` → `guards` → `removals`, `repairs` and
`dead_ends`, joined by `model`. `training.line_model` makes the weights.
"""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.safetensors")
LINE_MODEL_EDITION = 4  # Raised whenever the same weights and text give another program.
DEFAULT_STRICTNESS = 0.5  # From 0, which removes no line, to 1, which removes the most.
