"""Least squares, which needs only the factor of the rows."""

from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.cells import Sample
from statselect.errors import StatselectError, listing
from statselect.families.base import Family
from statselect.formula.values import LOGICAL
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.tails import log_f_tail


class Gaussian(Family):
    name = "gaussian"
    least_squares = True

    def check_response(self, design: Design) -> None:
        if design.outcomes and design.outcomes != LOGICAL:
            labels = listing(map(repr, design.outcomes), 4)
            raise StatselectError(
                f"The response {design.formula.response.label} holds labels ({labels}), "
                'not numbers. For two outcomes, use family="binomial".'
            )

    def empty_model(self, sample: Sample) -> LeastSquares:
        return LeastSquares(sample.cross_products.about(sample.layout.intercept), sample.layout.blocks)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return predictor

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray:
        return (y - predictor) ** 2

    def baseline(self, sample: Sample) -> float:
        return float(sample.cross_products.mean[-1])

    def likelihood_constant(self, sample: Sample, log_weight: float) -> float:
        return float(len(sample) * (np.log(2 * np.pi / len(sample)) + 1) - log_weight)

    def log_p(self, gain: Any, df: Any, larger_deviance: Any, residual_df: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            return log_f_tail(np.maximum(gain, 0) / df / larger_deviance * residual_df, df, residual_df)
