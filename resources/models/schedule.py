"""How the learning rate of every language model that is trained here falls."""

import math

FINAL_SHARE = 0.1


def cosine_decay(done: float) -> float:
    """The share of the peak rate that is left when the share `done` of the decay has passed."""
    return FINAL_SHARE + (1 - FINAL_SHARE) * (1 + math.cos(math.pi * done)) / 2
