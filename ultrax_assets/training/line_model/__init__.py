"""Training the line model: `labels` → `augmentation` or `page_variations` → `loss` → `fitting`.

`fitting.train_on_pairs` adapts the shipped model to other pairs. `python -m` on this package
rebuilds the shipped model from `sources` and a `lexicon`, with the same `fitting.train`.
"""

from pathlib import Path

DATA = Path(__file__).with_name("data")
