"""Logistic regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, listing
from statselect.families.base import Words
from statselect.families.estimates import Estimates
from statselect.families.likelihood import Likelihood
from statselect.notices import Notice
from statselect.numerics.dispersion import LEVEL, excess_variation_p_value
from statselect.numerics.linear_model import LinearModel


class Binomial(Likelihood):
    name = "binomial"
    words = Words("logistic regression", "probability", "odds ratio", "odds")
    link_name = "logit"
    responses = ("numbers", "labels", "cbind")
    automatic_for = ("labels", "cbind")
    options = ("event",)
    weight_types = ("count", "trials")
    metrics = ("auc", "brier", "calibration_slope", "calibration_intercept")
    stratified = True

    def check_response(self, design: Design) -> None:
        rows, name = design.partitions.parts[0], design.formula.response.label
        y = rows.y[rows.used]
        if len(design.outcomes) > 2:
            raise StatselectError(
                f"The response {name} holds labels ({listing(map(repr, design.outcomes), 5)}), and "
                f'family="binomial" needs two outcomes. Name the event, as in I({name} == {design.outcomes[-1]!r}) ~ ...'
            )
        if rows.weights is None or design.weight_type == "count":
            self.require(
                design, (y == 0) | (y == 1), "0 and 1, True and False, two labels, or a share of weights= trials"
            )
        self.require(design, self.allows(y), "a share of the trials from 0 to 1")
        if y.max() == 0 or y.min() == 1:
            raise StatselectError(f"{name} has one class in all the rows used. A model needs both outcomes.")

    def allows(self, y: np.ndarray) -> np.ndarray:
        return (y >= 0) & (y <= 1)

    def event(self, design: Design) -> str:
        return design.outcomes[-1] if design.outcomes else "a success" if design.weight_type == "trials" else "1"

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

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """Every trial is an observation, so a row of them has the deviance that they would have one to a row."""
        return np.zeros_like(y)

    def deviance_residuals(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        """A row of trials is measured from its own share."""
        squares = np.maximum(self.unit_deviance(sample.y, predictor) + 2 * self.conjugate(sample.y), 0)
        return np.sign(sample.y - self.mean(predictor)) * np.sqrt(sample.weights * squares)

    def is_overdispersed(self, sample: RowSample, estimates: Estimates) -> bool:
        """Only events out of several trials can be."""
        if sample.weight_type != "trials" or estimates.shrunk:
            return False
        parts = [(part.predictor, part.leverage) for part in self.contributions(sample, estimates)]
        predictor, leverage = np.concatenate(parts, axis=1)
        trials = sample.weights
        expected = trials * self.mean(predictor)
        return excess_variation_p_value(trials * sample.y, expected, trials, leverage, np.ones(len(sample))) < LEVEL

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        what = f"that {design.formula.response.label} is {self.event(design)}"
        if design.weight_type == "trials":
            what = "of a success in each trial"
        yield Notice("event", f"The model gives the probability {what}.")
        yield from super().notices(design, estimates)

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod.families import Binomial

        return Binomial()
