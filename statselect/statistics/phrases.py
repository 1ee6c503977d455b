"""Shares and tests as they are written inside a sentence."""

import numpy as np

from statselect.fitting.fit import Fit


def spoken_share(share: float) -> str:
    if share < 1e-4:
        return "under 0.01%"
    return f"{share:,.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def spoken_p(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def spoken_test(fit: Fit, df: int, p_value: float, robust: bool = True) -> str:
    """A test in brackets, or nothing if there is none. With `robust`, it is Wald's where the errors are robust."""
    if np.isnan(p_value):
        return ""
    name = fit.family.words.tests[int(df > 1)]
    if robust and fit.cov_type != "nonrobust":
        name = "robust Wald"
    elif robust and name == "likelihood-ratio" and np.isfinite(fit.classical.test_df):
        name = "F"
    return f" ({name} test, {spoken_p(p_value)})"
