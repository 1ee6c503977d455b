"""Logarithms of p-values. The p-values of strong terms underflow to zero, and would all tie."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

_UNDERFLOW = 1e-290


def log_f_tail(statistic: ArrayLike, df: ArrayLike, residual_df: ArrayLike) -> np.ndarray:
    a = np.divide(residual_df, 2)
    b = np.divide(df, 2)
    with np.errstate(all="ignore"):
        tail = special.fdtrc(df, residual_df, statistic)
        if not (tail < _UNDERFLOW).any():
            return np.log(tail)
        # The first term of the incomplete beta function's continued fraction.
        ratio = b * statistic / a
        x = 1 / (1 + ratio)
        far = -a * np.log1p(ratio) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        return np.where(tail < _UNDERFLOW, far - np.log1p(-(a + b) * x / (a + 1)), np.log(tail))


def log_chi2_tail(statistic: ArrayLike, df: ArrayLike) -> np.ndarray:
    a = np.divide(df, 2)
    x = np.divide(statistic, 2)
    with np.errstate(all="ignore"):
        tail = special.gammaincc(a, x)
        # The first term of the incomplete gamma function's continued fraction.
        far = a * np.log(x) - x - special.gammaln(a) - np.log(x + 1 - a)
        return np.where(tail < _UNDERFLOW, far, np.log(tail))
