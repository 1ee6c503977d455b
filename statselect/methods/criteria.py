"""The information criteria, as functions of a model's deviance and df."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

INFORMATION = ("aic", "aicc", "bic", "ebic", "cp", "bic_cp", "adj_r2")
LEAST_SQUARES_ONLY = ("cp", "bic_cp", "adj_r2")
NEED_FULL_MODEL = ("cp", "bic_cp")
TITLES = {
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "ebic": "EBIC",
    "cp": "Mallows' Cp",
    "bic_cp": "textbook BIC",
    "adj_r2": "adjusted R²",
    "pvalue": "p-value",
    "cv": "cross-validation",
    "cv_1se": "cross-validation within one standard error",
}
# Scores closer than this are tied. R's `step` asks for the same improvement.
TIE = 1e-7


@dataclass(frozen=True)
class Criteria:
    """A `score` ranks models as its criterion does, has no units, and is lower when better."""

    rows: int
    columns: int
    intercept: bool
    least_squares: bool
    # The residual variance of the model with every candidate. Few criteria need it.
    full_variance: Callable[[], float]

    def score(self, name: str, deviance: Any, df: Any) -> np.ndarray:
        if name in NEED_FULL_MODEL:
            misfit = deviance / self.full_variance()
        else:
            misfit = self.rows * np.log(deviance) if self.least_squares else deviance
        return misfit + self._penalty(name, df)

    def deviance_at(self, name: str, score: float, df: Any) -> np.ndarray:
        """The inverse of `score`: the deviance that a model of each df needs in order to reach it."""
        misfit = score - self._penalty(name, df)
        if name in NEED_FULL_MODEL:
            return misfit * self.full_variance()
        with np.errstate(over="ignore"):
            return np.exp(misfit / self.rows) if self.least_squares else misfit

    def value(self, name: str, deviance: Any, df: Any, constant: float, null_deviance: float) -> np.ndarray:
        """The criterion as it is defined. `constant` completes -2 log-likelihood."""
        if name == "adj_r2":
            with np.errstate(all="ignore"):
                ratio = np.divide(self.rows - self.intercept, self.rows - self.intercept - df)
                return np.where(np.isfinite(ratio), 1 - deviance / null_deviance * ratio, np.nan)
        score = self.score(name, deviance, df)
        if name == "bic_cp":
            return score * self.full_variance() / self.rows
        return score - self.rows if name == "cp" else score + constant

    def _penalty(self, name: str, df: Any) -> Any:
        n, k = self.rows, df + self.intercept
        if name in ("aic", "cp"):
            return 2 * k
        if name == "bic":
            return np.log(n) * k
        if name == "bic_cp":
            return np.log(n) * df
        if name == "ebic":
            p = self.columns
            return np.log(n) * k + 2 * (gammaln(p + 1) - gammaln(df + 1) - gammaln(np.maximum(p - df, 0) + 1))
        with np.errstate(divide="ignore"):
            if name == "aicc":
                k = k + self.least_squares
                return np.divide(2.0 * k * n, np.maximum(n - k - 1, 0))
            return -n * np.log(np.maximum(n - k, 0))
