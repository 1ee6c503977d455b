"""Logistic regression."""

from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, listing
from statselect.families.likelihood import Likelihood


class Binomial(Likelihood):
    name = "binomial"
    ratio = "odds ratio"
    stratified = True

    def check_response(self, design: Design) -> None:
        rows, name = design.partitions.parts[0], design.formula.response.label
        y = rows.y[rows.used]
        if len(design.outcomes) > 2:
            raise StatselectError(
                f'family="binomial" needs two outcomes, but {name} has {listing(map(repr, design.outcomes), 5)}. '
                f"Name the event, as in I({name} == {design.outcomes[-1]!r}) ~ ..."
            )
        self.require(design, "0 and 1, True and False, or two labels")
        if y.min() == y.max():
            raise StatselectError(f"{name} has one class in all the rows used. A model needs both outcomes.")

    def allows(self, y: np.ndarray) -> np.ndarray:
        return (y == 0) | (y == 1)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-predictor))

    def link(self, mean: Any) -> Any:
        return special.logit(mean)

    def cumulant(self, predictor: np.ndarray) -> np.ndarray:
        return np.maximum(predictor, 0) + np.log1p(np.exp(-np.abs(predictor)))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def conjugate(self, mean: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return mean * np.log(mean + 1e-300) + (1 - mean) * np.log(1 - mean + 1e-300)

    def likelihood_constant(self, sample: RowSample, log_weight: float) -> float:
        return 0.0
