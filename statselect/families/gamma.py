"""Log-linear regression for positive amounts whose spread is proportional to their mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from statselect.design.samples.cells import effective_cases
from statselect.design.samples.rows import RowSample
from statselect.families.amounts import Amounts
from statselect.families.base import Words
from statselect.families.estimates import Estimates
from statselect.numerics.linear_model import LinearModel
from statselect.options import Options

# Pearson's dispersion beyond this many times the mean deviance shows a longer tail than a gamma distribution's.
_LONG_TAIL = 1.1


@dataclass(frozen=True)
class Gamma(Amounts):
    name = "gamma"
    words = Words("gamma regression", "mean", "ratio of means", "mean", tests=("F", "F"))
    wanted = "amounts above zero"

    # Precision weights give each row a shape of its own. The criteria then take the quasi-likelihood.
    one_shape: bool = True

    @classmethod
    def of(cls, options: Options) -> "Gamma":
        return cls(options.weights is None or options.weight_type in ("count", "sampling"))

    def allows(self, y: np.ndarray) -> np.ndarray:
        return y > 0

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        return y / mean + np.log(mean)

    def least_loss(self, y: np.ndarray) -> np.ndarray:
        return 1 + np.log(y)

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        ratio = y / mean
        return ratio - 1, ratio

    def log_variances(self, rows: RowSample) -> float:
        return float(2 * rows.case_weights @ np.log(rows.y))

    def misfit(self, deviance: Any, cases: float) -> Any:
        """As in R's AIC, the likelihood at the shape that is the cases over the deviance."""
        quasi = super().misfit(deviance, cases)
        return quasi + 2 * cases * _stirling_error(cases / deviance) if self.one_shape else quasi

    def deviance_at(self, misfit: Any, cases: float) -> Any:
        """By bisection, since the misfit grows with the deviance."""
        low = np.full(np.shape(misfit), -100.0)
        high = np.full(np.shape(misfit), 100.0)
        for _ in range(55):
            middle = (low + high) / 2
            above = self.misfit(np.exp(middle), cases) > misfit
            low = np.where(above, low, middle)
            high = np.where(above, middle, high)
        return np.where(np.isposinf(misfit), np.inf, np.exp(high))

    def is_overdispersed(self, sample: Any, estimates: Estimates) -> bool:
        deviance = self.losses(sample, LinearModel.stacked([estimates.model]))[0]
        residual_df = max(effective_cases(sample) - sample.layout.intercept - len(estimates.columns), 1)
        return bool(estimates.scale > _LONG_TAIL * deviance / residual_df)

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod import families

        return families.Gamma(families.links.Log())


def _stirling_error(shape: Any) -> Any:
    """log Γ less Stirling's formula for it."""
    shape = np.maximum(shape, 1e-300)
    direct = special.gammaln(shape) - (shape - 0.5) * np.log(shape) + shape - np.log(2 * np.pi) / 2
    return np.where(shape < 1000, direct, 1 / (12 * shape))
