"""Finds text that teaches nothing, by how well it compresses.

A proxy sees little of each of many buckets. It then lags behind the reference on noise and on
trivial text as much as on prose, and DoReMi alone cannot tell them apart.
"""

import zlib

import numpy as np

NOISE = 0.9
"""Compressed size over that of the same bytes shuffled. Prose has about 0.7, and noise 1."""
TRIVIAL = 0.1
"""Compressed size over the plain size. Prose has about 0.45, and code 0.25."""
CEILINGS = {True: 5.0, False: 0.1}
"""The most weight, in times uniform, of a bucket that is learnable and of one that is not. A proxy
also lags on a rare script, and such a bucket would take most of the weight."""
LEAST_BYTES = 2000  # Under that, all text compresses like noise.


def is_learnable(text: str) -> bool:
    if len(data := text.encode()) < LEAST_BYTES:
        return True
    shuffled = np.random.default_rng(0).permutation(np.frombuffer(data, np.uint8))
    size = len(zlib.compress(data))
    return TRIVIAL * len(data) < size < NOISE * len(zlib.compress(shuffled.data))
