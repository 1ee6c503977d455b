"""Maximum likelihood under a canonical link, by Newton's method, and lower bounds on the deviance by duality."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack

_MOST_STEPS = 60
_TOLERANCE = 1e-11
# Below this the fit is exact, and what is left only says when Newton's method stopped.
DEVIANCE_FLOOR = 1e-7
_SMALLEST_VARIANCE = 1e-14
SAFE_PIVOT = 1e-8


class Cumulant(Protocol):
    def cumulant(self, predictor: np.ndarray) -> np.ndarray: ...
    def mean(self, predictor: np.ndarray) -> np.ndarray: ...
    def variance(self, mean: np.ndarray) -> np.ndarray: ...
    def link(self, mean: Any) -> Any: ...
    def conjugate(self, mean: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Maximum:
    coefficients: np.ndarray
    predictor: np.ndarray
    deviance: float
    converged: bool


@dataclass(frozen=True)
class Observations:
    """In every method, `columns` has a row for each column of the design, the intercept's included."""

    family: Cumulant
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    @cached_property
    def _saturated(self) -> float:
        return float(self.weights @ self.family.conjugate(self.y))

    def deviance(self, predictor: np.ndarray) -> float:
        return 2 * (self._saturated + float(self.weights @ (self.family.cumulant(predictor) - self.y * predictor)))

    def least_deviance(self, means: np.ndarray) -> np.ndarray:
        """Fenchel's bound: no model whose score equations a row of `means` satisfies has a lower deviance."""
        dual = (self.family.conjugate(means) + (self.y - means) * self.offset) @ self.weights
        return np.where(np.isfinite(dual), 2 * (self._saturated - dual), -np.inf)

    def linearised(self, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self.family.mean(predictor)
        return mean, np.maximum(self.family.variance(mean), _SMALLEST_VARIANCE)

    def step(self, columns: np.ndarray, predictor: np.ndarray) -> tuple[np.ndarray, float]:
        """Newton's step, and the fall in deviance that it promises."""
        mean, variance = self.linearised(predictor)
        working, residual = self.weights * variance, self.weights * (self.y - mean)
        step = _weighted_solve(columns, working, residual)
        return step, float(step @ (columns @ residual))

    def fit(self, columns: np.ndarray, start: np.ndarray | None) -> Maximum:
        """A warm start may be far out, left there by a separated model; then the fit begins again."""
        if start is not None:
            warm = self._climb(columns, start, _MOST_STEPS // 2)
            if warm.converged:
                return warm
        guess = (self.y + np.clip(np.average(self.y, weights=self.weights), 0.1, 0.9)) / 2
        working = self.weights * self.family.variance(guess)
        start = _weighted_solve(columns, working, working * (self.family.link(guess) - self.offset))
        return self._climb(columns, start, _MOST_STEPS)

    def _climb(self, columns: np.ndarray, coefficients: np.ndarray, most_steps: int) -> Maximum:
        predictor = coefficients @ columns + self.offset
        deviance, converged, unit = self.deviance(predictor), False, float(self.weights.mean())
        for _ in range(most_steps):
            step, promised = self.step(columns, predictor)
            converged = promised <= _TOLERANCE * (abs(deviance) + 100 * unit)
            change, length = step @ columns, 1.0
            # The last step is too small to be judged by a deviance that has rounding of its own.
            while not (reached := self.deviance(predictor + length * change)) <= deviance + converged * 1e-6 * unit:
                length /= 4
                if length < 1e-6:
                    stalled = promised <= 1e-7 * (abs(deviance) + abs(self._saturated) * 1e-5 + unit)
                    return Maximum(coefficients, predictor, max(deviance, DEVIANCE_FLOOR), stalled)
            coefficients, predictor, deviance = coefficients + length * step, predictor + length * change, reached
            if converged:
                break
        return Maximum(coefficients, predictor, max(deviance, DEVIANCE_FLOOR), converged)


def cholesky(information: np.ndarray) -> np.ndarray | None:
    """The upper factor, or None if it would not be accurate."""
    upper, failed = lapack.dpotrf(information)
    return None if failed or (np.diagonal(upper) ** 2 < SAFE_PIVOT * np.diagonal(information)).any() else upper


def _weighted_solve(columns: np.ndarray, working: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """Solve X'WX b = X'r."""
    if not len(columns):
        return np.empty(0)
    root = np.sqrt(working)
    weighted = columns * root
    if (upper := cholesky(weighted @ weighted.T)) is not None:
        return lapack.dpotrs(upper, columns @ residual)[0]
    return np.linalg.lstsq(weighted.T, residual / root, rcond=1e-12)[0]
