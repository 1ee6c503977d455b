"""The information criteria, as functions of a model's deviance and df."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from statselect.families.base import Family
from statselect.options import QUASI_CRITERIA

INFORMATION = ("aic", "aicc", "bic", "ebic", *QUASI_CRITERIA, "cp", "bic_cp", "adj_r2")
NEED_FULL_MODEL = ("cp", "bic_cp")
# The rule of a method that sets a price on each term itself.
CHARGES = "charges"
TITLES = {
    "aic": "AIC",
    "aicc": "AICc",
    "bic": "BIC",
    "ebic": "EBIC",
    "qaic": "QAIC",
    "qaicc": "QAICc",
    "qbic": "QBIC",
    CHARGES: "a charge for each term",
    "cp": "Mallows' Cp",
    "bic_cp": "textbook BIC",
    "adj_r2": "adjusted R²",
    "pvalue": "p-value",
    "cv": "cross-validation",
    "cv_1se": "cross-validation within one standard error",
}
# Scores closer than this are tied. R's `step` asks for the same improvement.
TIE = 1e-7
_SCALED = (*NEED_FULL_MODEL, *QUASI_CRITERIA)


@dataclass(frozen=True)
class Criteria:
    """A `score` ranks models as its criterion does, has no units, and is lower when better."""

    family: Family
    # The n of the likelihood, and that of the penalties, which for survival times is the number of events.
    cases: float
    size: float
    columns: int
    intercept: bool
    # The dispersion about the model with every candidate. Few criteria need it.
    full_dispersion: Callable[[], float]

    def score(self, name: str, deviance: Any, df: Any) -> np.ndarray:
        scaled = name in _SCALED
        misfit = deviance / self.full_dispersion() if scaled else self.family.misfit(deviance, self.cases)
        return misfit + self._penalty(name, df)

    def deviance_at(self, name: str, score: float, df: Any) -> np.ndarray:
        """The inverse of `score`: the deviance that a model of each df needs in order to reach it."""
        misfit = score - self._penalty(name, df)
        return misfit * self.full_dispersion() if name in _SCALED else self.family.deviance_at(misfit, self.cases)

    def value(self, name: str, deviance: Any, df: Any, constant: float, null_deviance: float) -> np.ndarray:
        """The criterion as it is defined. `constant` completes -2 log-likelihood."""
        if name == "adj_r2":
            with np.errstate(all="ignore"):
                ratio = np.divide(self.cases - self.intercept, self.cases - self.intercept - df)
                return np.where(np.isfinite(ratio), 1 - deviance / null_deviance * ratio, np.nan)
        score = self.score(name, deviance, df)
        if name == "bic_cp":
            return score * self.full_dispersion() / self.cases
        if name in QUASI_CRITERIA:
            return score + constant / self.full_dispersion()
        return score - self.cases if name == "cp" else score + constant

    def _penalty(self, name: str, df: Any) -> Any:
        always_counted, counted_by_aicc = self.family.extra_parameters
        n = self.size
        k = df + self.intercept + always_counted
        if name in QUASI_CRITERIA:
            # The dispersion is one more parameter, as Burnham and Anderson count it.
            name = name.removeprefix("q")
            k = k + 1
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
                k = k + counted_by_aicc
                return np.divide(2.0 * k * n, np.maximum(n - k - 1, 0))
            return -n * np.log(np.maximum(n - k, 0))
