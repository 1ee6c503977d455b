"""Minimising a quadratic over non-negative values, as Lawson and Hanson do."""

import numpy as np
from scipy.linalg import lapack

_ALIAS_PIVOT = 1e-11
# A slope below this is rounding, where the linear part is of size 1.
_FLAT = 1e-9


def non_negative(gram: np.ndarray, linear: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """Minimise v'Gv/2 − linear'v over v ≥ 0, from some feasible `values`. None if G is singular."""
    free = np.ones(len(values), dtype=bool)
    for _ in range(3 * len(values) + 3):
        target = np.zeros(len(values))
        if free.any():
            block = gram if free.all() else gram.compress(free, axis=0).compress(free, axis=1)
            upper, target[free], failed = lapack.dposv(block.T, linear[free], lower=True)
            if failed or (upper.diagonal() ** 2 < _ALIAS_PIVOT * block.diagonal()).any():
                return None
        if len(backwards := np.flatnonzero(free & (target <= 0))):
            shares = values[backwards] / (values[backwards] - target[backwards] + 1e-300)
            values = values + shares.min() * (target - values)
            free[backwards[shares == shares.min()]] = False
            continue
        values = target
        lagging = np.where(free, 0, linear - gram @ target)
        if lagging.max(initial=0) < _FLAT:
            break
        free[lagging.argmax()] = True
    return values * free
