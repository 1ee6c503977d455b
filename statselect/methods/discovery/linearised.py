"""Any family's likelihood as weighted least squares, about a predictor that may move."""

from functools import cached_property

import numpy as np

from statselect.methods.discovery.cases import Cases
from statselect.numerics.linear_model import LinearModel

# A row keeps this share of its first information, so that a fitted probability near 0 or 1 still counts.
_LEAST_INFORMATION = 0.02
# An exact fit is given this dispersion. Single precision sees no less.
EXACT = 1e-10


class Linearised:
    """Its `unit` is 0 if the model to `start` from fits exactly."""

    def __init__(self, cases: Cases, start: LinearModel, predictor: np.ndarray) -> None:
        self.cases = cases
        self.start = start
        self.predictor = predictor
        self.copies = cases.copies
        score, information = cases.working(predictor, start)
        self.per_case = information.sum() / cases.counts.sum()
        self.floor = _LEAST_INFORMATION * np.maximum(information, 1e-3 * self.per_case * cases.counts)
        # The standard deviation of one case's working response.
        self.unit = float(np.sqrt((score**2 / self.copies).sum() / information.sum() / self.per_case))
        # Where a deviance is already -2 log-likelihood, a closer fit than it allows for is luck.
        self.has_scale = cases.family.additive_noise or cases.family.has_dispersion
        implied = 0.0 if self.has_scale else 1 / max(self.unit**2 * self.per_case, 1e-300)
        self.least_dispersion = max(min(implied, 1.0), EXACT)

    @cached_property
    def at_start(self) -> tuple[np.ndarray, np.ndarray]:
        return self._working(np.zeros(len(self.copies)))

    def at(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The working response and weights, at some change from the first predictor."""
        return self.at_start if self.cases.family.additive_noise else self._working(change)

    def _working(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        score, information = self.cases.working(self.predictor + self.unit * change, self.start)
        information = np.maximum(information, self.floor)
        return change + score / information / self.unit, information / self.per_case
