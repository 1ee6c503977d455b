"""The likelihood of independent rows, from a few functions of one row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from statselect.numerics.objective import Expansion, Objective

_SMALLEST_CURVATURE = 1e-14
_DIFFERENCE = 1e-5


class Distribution(Protocol):
    def mean(self, predictor: np.ndarray) -> np.ndarray: ...

    def link(self, mean: Any) -> Any: ...

    def first_mean(self, y: np.ndarray, average: float) -> np.ndarray:
        """A mean near each response that the link allows."""

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        """Minus the log-likelihood, apart from what depends on y alone."""

    def least_loss(self, y: np.ndarray) -> np.ndarray:
        """The loss of a perfect prediction."""

    def saturated(self, y: np.ndarray) -> np.ndarray:
        """The loss that each row's deviance is measured from."""

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood's slope in the predictor, and minus its second derivative."""


@dataclass(frozen=True)
class Observations(Objective):
    distribution: Distribution
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    @cached_property
    def _saturated(self) -> float:
        return float(self.weights @ self.distribution.saturated(self.y))

    def at(self, predictor: np.ndarray, nuisance: float = np.nan) -> Expansion:
        mean = self.distribution.mean(predictor)
        score, curvature = self.distribution.derivatives(self.y, mean, nuisance)
        deviance = 2 * (self._total_loss(predictor, mean, nuisance) - self._saturated)
        return Expansion(deviance, self.weights * score, self.weights * np.maximum(curvature, _SMALLEST_CURVATURE))

    def expected(self, predictor: np.ndarray, nuisance: float = np.nan) -> Expansion:
        observed = self.at(predictor, nuisance)
        return Expansion(observed.deviance, observed.score, self._expected_working(predictor, nuisance))

    def first_guess(self) -> np.ndarray:
        average = float(self.weights @ self.y / self.weights.sum())
        return self.distribution.link(self.distribution.first_mean(self.y, average))

    def information_slope(self, predictor: np.ndarray, nuisance: float, columns: np.ndarray) -> np.ndarray:
        above = self._expected_working(predictor + _DIFFERENCE, nuisance)
        below = self._expected_working(predictor - _DIFFERENCE, nuisance)
        return (above - below) / (2 * _DIFFERENCE) * np.einsum("ij,ij->j", columns, columns)

    def _total_loss(self, predictor: np.ndarray, mean: np.ndarray, nuisance: float) -> float:
        return float(self.weights @ self.distribution.loss(self.y, predictor, mean, nuisance))

    def _expected_working(self, predictor: np.ndarray, nuisance: float) -> np.ndarray:
        """The curvature is linear in y, so its expectation is its value where y is the mean."""
        mean = self.distribution.mean(predictor)
        return self.weights * np.maximum(self.distribution.derivatives(mean, mean, nuisance)[1], _SMALLEST_CURVATURE)


class ScaledObservations(Observations):
    has_dispersion = True


class CanonicalObservations(Observations):
    """Under a canonical link, `least_loss` is minus the conjugate of the cumulant, and NaN for an impossible mean."""

    is_canonical = True

    def least_deviance(self, expansion: Expansion, changes: np.ndarray) -> np.ndarray:
        """Fenchel's bound: Newton's step gives means that satisfy the score equations of the model it leads to."""
        residuals = expansion.score / self.weights - expansion.working / self.weights * changes
        dual = self.distribution.least_loss(self.y - residuals) @ self.weights - residuals @ (
            self.weights * self.offset
        )
        return np.where(np.isfinite(dual), 2 * (dual - self._saturated), -np.inf)
