"""Fewer rows, for work that does not need them all."""

import numpy as np


def at_most(most: int, count: int, seed: int) -> np.ndarray:
    """Positions among `count`, in order. They are drawn at random: every kth row of a panel can miss whole levels."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
