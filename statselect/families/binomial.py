"""Logistic regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.passes import at_hand
from statselect.errors import StatselectError, listing
from statselect.families.base import Words
from statselect.families.estimates import Estimates
from statselect.families.generalised import Generalised
from statselect.families.responses import require
from statselect.notices import Notice
from statselect.numerics.dispersion import LEVEL, excess_variation_p_value
from statselect.numerics.observations import CanonicalObservations


class Binomial(Generalised):
    name = "binomial"
    words = Words("logistic regression", "probability", "odds ratio", "odds")
    link_name = "logit"
    responses = ("numbers", "labels", "cbind")
    automatic_for = ("labels", "cbind")
    options = ("event",)
    weight_types = ("count", "trials")
    metrics = ("auc", "brier", "calibration_slope", "calibration_intercept")
    has_events = True
    observations = CanonicalObservations

    def check_response(self, design: Design) -> None:
        name = design.formula.response.label
        if len(design.outcomes) > 2:
            raise StatselectError(
                f'The response {name} holds labels ({listing(map(repr, design.outcomes), 5)}), and family="binomial" '
                f"needs two outcomes. Name the event, as in I({name} == {design.outcomes[-1]!r}) ~ ..."
            )
        if design.roles.weights is None or design.weight_type == "count":
            wanted = "0 and 1, True and False, two labels, or a share of weights= trials"
            found = require(design, self.name, wanted, _is_zero_or_one)
        else:
            found = require(design, self.name, "a share of the trials from 0 to 1", self.allows)
        if found.most == 0 or found.least == 1:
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

    def mean_slope(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def first_mean(self, y: np.ndarray, average: float) -> np.ndarray:
        return (y + np.clip(average, 0.1, 0.9)) / 2

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        """log(1 + exp(η)) − yη, from the likelier outcome's probability, which is accurate."""
        return np.maximum(predictor, 0) - np.log(np.maximum(mean, 1 - mean)) - y * predictor

    def least_loss(self, y: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return -y * np.log(y + 1e-300) - (1 - y) * np.log(1 - y + 1e-300)

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """Every trial is an observation, so a row of them has the deviance that they would have one to a row."""
        return np.zeros_like(y)

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        return y - mean, mean * (1 - mean)

    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        return 0.0

    def is_overdispersed(self, sample: Any, estimates: Estimates) -> bool:
        """Only events out of several trials can be."""
        if sample.weight_type != "trials" or estimates.shrunk:
            return False
        sample = at_hand(sample)
        predictor, leverage = self.predictor_and_leverage(sample, estimates)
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


def _is_zero_or_one(y: np.ndarray) -> np.ndarray:
    return (y == 0) | (y == 1)
