"""The negative binomial likelihood as a function of its θ, accurate all the way to the Poisson limit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from statselect.numerics.objective import NuisanceTerms
from statselect.numerics.observations import Observations

# From here on, differences of log Γ and its derivatives come from Stirling's series, where nothing cancels.
_LARGE_THETA = 50.0


@dataclass(frozen=True)
class OverdispersedCounts(Observations):
    """The distribution's `loss` leaves out `log_rising`, which is summed here once for each distinct count."""

    has_nuisance = True

    @cached_property
    def _tally(self) -> tuple[np.ndarray, np.ndarray]:
        counts, codes = np.unique(self.y, return_inverse=True)
        return counts, np.bincount(codes, self.weights, len(counts))

    def _total_loss(self, predictor: np.ndarray, mean: np.ndarray, nuisance: float) -> float:
        counts, weights = self._tally
        return super()._total_loss(predictor, mean, nuisance) - float(weights @ log_rising(counts, nuisance))

    def nuisance_terms(self, predictor: np.ndarray, nuisance: float) -> NuisanceTerms:
        theta = nuisance
        mean = self.distribution.mean(predictor)
        counts, weights = self._tally
        digammas, trigammas = _gamma_differences(counts, theta)
        share = mean / (mean + theta)
        excess = (self.y - mean) / (mean + theta)
        slope = weights @ digammas - self.weights @ (np.log1p(mean / theta) + excess)
        curvature = weights @ trigammas + self.weights @ (share + excess * (1 - share)) / theta
        score = float(theta * slope)
        return NuisanceTerms(score, float(-(theta**2) * curvature - score), -theta * self.weights * excess * share)

    def nuisance_rows(self, predictor: np.ndarray, nuisance: float) -> float:
        """A row tells of θ by the square of the share of its variance that is due to θ. Half is for caution."""
        mean = self.distribution.mean(predictor)
        share = mean / (mean + nuisance)
        return float(self.weights @ (share / share.max()) ** 2 / 2)


def log_rising(y: np.ndarray, theta: Any) -> np.ndarray:
    """log Γ(y + θ) − log Γ(θ) − y log θ, which vanishes as θ grows."""
    total = y + theta
    series = (total - 0.5) * np.log1p(y / theta) - y + (1 / total - 1 / theta) / 12 - (total**-3 - theta**-3) / 360
    direct = special.gammaln(total) - special.gammaln(theta) - y * np.log(theta)
    return np.where(theta < _LARGE_THETA, direct, series)


def _gamma_differences(y: np.ndarray, theta: float) -> tuple[np.ndarray, np.ndarray]:
    """ψ(y + θ) − ψ(θ), and the same of ψ′."""
    total = y + theta
    if theta < _LARGE_THETA:
        return special.digamma(total) - special.digamma(theta), special.zeta(2, total) - special.zeta(2, theta)
    first = -y / (theta * total)
    second, third, fourth, fifth = (total**-power - theta**-power for power in (2, 3, 4, 5))
    return np.log1p(y / theta) - first / 2 - second / 12 + fourth / 120, first + second / 2 + third / 6 - fifth / 30
