"""Every way to add two one-column terms to a model, at once."""

from collections.abc import Callable

import numpy as np

from statselect.methods.subsets.incumbents import Incumbents
from statselect.numerics.least_squares import LeastSquares

_PAIRS_AT_ONCE = 2**18


def offer_pairs(lower: LeastSquares, terms: np.ndarray, incumbents: Incumbents, in_time: Callable[[], bool]) -> bool:
    """Screen the pairs by their correlations, and fit those that could win. Return whether there was time for all."""
    basis = lower.basis
    size = lower.df + 2
    if size >= len(incumbents.limits):
        return True
    left = basis.work[basis.rank :, lower.blocks.starts[terms]]
    lengths = np.sqrt(np.einsum("ij,ij->j", left, left))
    real = lengths > basis.noise[lower.blocks.starts[terms]]
    terms = terms[real]
    left = left[:, real] / lengths[real]
    with_y = basis.residual @ left * basis.scale[-1]
    step = max(1, _PAIRS_AT_ONCE // max(len(terms), 1))
    for start in range(0, len(terms), step):
        if start and not in_time():
            return False
        own = with_y[start : start + step, None]
        others = with_y[start:]
        correlations = left[:, start : start + step].T @ left[:, start:]
        # Each rounding is taken in the pair's favour, so a nearly collinear pair is always fitted.
        gains = (np.abs(others - correlations * own) + 1e-13 * np.abs(own)) ** 2
        gains = own**2 + gains / np.maximum(1 - correlations**2 - 1e-13, 1e-60)
        least = lower.deviance * (1 - 1e-12) - gains
        least[np.tril_indices(len(least))] = np.inf
        hopeful = np.flatnonzero((least <= incumbents.limits[size]) & (least < np.inf))
        for first, second in zip(*np.divmod(hopeful[least.flat[hopeful].argsort()], least.shape[1]), strict=True):
            if least[first, second] > incumbents.limits[size]:
                break
            model = lower.copy()
            model.add(terms[[start + first, start + second]])
            incumbents.offer([model.terms], [model.deviance], [model.df])
            if not in_time():
                return False
    return True
