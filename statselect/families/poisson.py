"""Log-linear regression for counts."""

from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.likelihood import Likelihood

# exp of more than this would overflow in a sum of squares.
_LARGEST_PREDICTOR = 300


class Poisson(Likelihood):
    name = "poisson"
    ratio = "rate ratio"
    may_overdisperse = True

    def check_response(self, design: Design) -> None:
        rows, name = design.partitions.parts[0], design.formula.response.label
        if design.outcomes:
            raise StatselectError(f'family="poisson" needs counts, but {name} holds labels. Try family="binomial".')
        self.require(design, "counts of zero or more")
        if not rows.y[rows.used].any():
            raise StatselectError(f"{name} is zero in every row used, so there is nothing to model.")

    def allows(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(predictor, _LARGEST_PREDICTOR))

    cumulant = mean

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def conjugate(self, mean: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return mean * np.log(mean + 1e-300) - mean

    def likelihood_constant(self, sample: RowSample, log_weight: float) -> float:
        return float(2 * sample.weights @ (special.gammaln(sample.y + 1) - self.conjugate(sample.y)))
