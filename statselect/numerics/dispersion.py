"""A test for counts that vary more than their likelihood allows, which holds its level even when they are rare.

Pearson's statistic is χ² only for large means: one event where 0.01 were expected makes it huge. This is the score
test against extra variance (Dean, 1992), with rows of small mean weighted down, and referred to the χ² distribution
that has its own skewness.
"""

import numpy as np
from scipy import special

LEVEL = 0.01


def excess_variation_p_value(
    observed: np.ndarray, expected: np.ndarray, trials: np.ndarray | float, leverage: np.ndarray, copies: np.ndarray
) -> float:
    """Each count is binomial on `trials`, or Poisson if they are infinite, and occurs `copies` times."""
    chance = expected / trials
    variance = expected * (1 - chance)
    residual = observed - expected
    # The second orthogonal polynomial of the distribution, and its second and third moments.
    polynomial = residual**2 - (1 - 2 * chance) * residual - variance
    pairs = variance**2 * (1 - 1 / trials)
    third = pairs * (4 * (1 - 2 * chance) ** 2 + 8 * variance * (1 - 2 / trials))
    weight = (trials > 1) / (1 + variance)
    free = copies * (1 - leverage)
    statistic = (copies * weight) @ (polynomial + leverage * variance)
    spread = free @ (2 * pairs * weight**2)
    skew = free @ (third * weight**3)
    if not (spread > 1e-9 and skew > 0):
        return 1.0
    df = 8 * spread**3 / skew**2
    return float(special.chdtrc(df, max(df + statistic * np.sqrt(2 * df / spread), 0)))
