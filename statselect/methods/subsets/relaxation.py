"""Proving a criterion's choice among many terms that are not far from orthogonal.

The main kernel cuts the full model down, and must rule out every way in which noise could add up. Here a convex
relaxation starts from the few terms that matter. It is the stronger while no column is nearly a sum of the others.
"""

from collections.abc import Callable

import numpy as np

from statselect.methods.subsets.allowance import Allowance
from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.stack import Subproblem

_LEAST_TERMS = 50
# The largest eigenvalue of the coefficients' correlations, above which the relaxation says little.
_MOST_DEPENDENCE = 8.0
_TURN = 20_000_000


def suits(subproblem: Subproblem, incumbents: Incumbents) -> bool:
    plain = (subproblem.widths == 1).all() and not subproblem.needs.any()
    if not (plain and incumbents.criterion and len(subproblem.terms) >= _LEAST_TERMS):
        return False
    limits = _limits(subproblem, incumbents)
    falling = np.isfinite(limits).all() and (np.diff(limits) < 0).all()
    return bool(falling and _dependence(subproblem.inverse) <= _MOST_DEPENDENCE)


def search_by_relaxation(
    subproblem: Subproblem, incumbents: Incumbents, allowance: Allowance, offer: Callable[[np.ndarray], object]
) -> bool:
    """Hand every model that could meet its limit to `offer`, and return whether there was time for all."""
    from statselect.methods.subsets.relaxation_kernel import IN, OPEN, search

    gram = np.linalg.inv(subproblem.inverse)
    count = len(subproblem.terms)
    # The largest multiple of 1 / diag(V) that the cross-products exceed, less a margin for rounding.
    d = 0.999 / np.diagonal(subproblem.inverse) / _dependence(subproblem.inverse)
    q = (gram + gram.T) / 2 - np.diag(d)
    r = gram @ subproblem.beta
    explained = float(r @ subproblem.beta)
    states = np.full((count + 2, count), OPEN, dtype=np.int8)
    stack = states, np.zeros(states.shape), np.tile(r, (count + 2, 1))
    top = 0
    while top >= 0 and allowance.remains():
        limits = _limits(subproblem, incumbents) - subproblem.rss - explained * (1 - 1e-9)
        top, spent, found = search(q, d, r, limits, stack, top, _TURN)
        allowance.spend(spent)
        if found:
            terms = subproblem.fixed.copy()
            terms[subproblem.terms] = states[top + 1] == IN
            offer(terms)
    return top < 0


def _limits(subproblem: Subproblem, incumbents: Incumbents) -> np.ndarray:
    """By the number of free terms in a model, as far as any model could meet them."""
    room = incumbents.candidates.max_terms - np.count_nonzero(subproblem.fixed)
    limits = incumbents.limits[subproblem.df - len(subproblem.terms) :][: room + 1]
    return limits[: np.flatnonzero(limits >= subproblem.rss * (1 - 1e-9)).max(initial=-1) + 1]


def _dependence(inverse: np.ndarray) -> float:
    spread = np.sqrt(np.diagonal(inverse))
    return float(np.linalg.eigvalsh(inverse / spread / spread[:, None])[-1])
