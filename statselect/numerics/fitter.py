"""Fitting any set of columns to one set of rows, and bounding the fits of its neighbours."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import solve_triangular

from statselect.numerics import neighbours
from statselect.numerics.matrix import Dense, Matrix
from statselect.numerics.neighbours import Steps
from statselect.numerics.newton import (
    MOST_STEPS,
    Quadratic,
    Summit,
    Surface,
    cholesky,
    climb,
    inverse_root,
    predictor_and_nuisance,
    solve,
)
from statselect.numerics.objective import Expansion, Objective

Sum = TypeVar("Sum")

# A start beyond this has rows whose information is too small to steer Newton's method.
_FAR_OUT = 15
_CHECKED_AT_ONCE = 200
_VALUES_IN_CACHE = 2**15
_LOOSE = 0.25


@dataclass(frozen=True)
class Maximum:
    """`parameters` has a coefficient for every column of the matrix, and then the log of any nuisance parameter."""

    used: np.ndarray
    parameters: np.ndarray
    deviance: float
    converged: bool
    # Where the maximum lies at infinity, the direction in which the coefficients of `used` are heading.
    runaway: np.ndarray | None = None
    # What the fitter has worked out about this point, and may need again.
    notes: dict[str, Any] = field(default_factory=dict)


class Fitter(ABC):
    """`objective` and `matrix` hold all the rows, or a sample that stands for them. `width` counts the ones."""

    # How many entering columns it is best to price together.
    columns_at_once = 64

    def __init__(self, objective: Objective, matrix: Matrix, width: int) -> None:
        self.objective = objective
        self.matrix = matrix
        self.width = width
        self.unit = float(objective.weights.mean())

    @abstractmethod
    def total(self, function: Callable[[Objective, Matrix], Sum]) -> Sum:
        """The sum of a function over parts of the rows."""

    @abstractmethod
    def maximum(self, used: np.ndarray, near: Maximum | None = None, start: np.ndarray | None = None) -> Maximum:
        """Fit the `used` columns, from the parameters `start`, which came from the fit `near`."""

    @abstractmethod
    def quadratic(self, maximum: Maximum, columns: np.ndarray) -> Quadratic:
        """For the coefficients of some columns, about a fit."""

    @abstractmethod
    def greatest_falls(self, maximum: Maximum, columns: np.ndarray, moves: Steps) -> tuple[np.ndarray, np.ndarray]:
        """The most by which each move could lower the deviance, and the reach of its step."""

    def correction(self, maximum: Maximum, parameters: np.ndarray | None = None) -> Quadratic | None:
        """For a sample: what its quadratic lacks near a fit, or at other `parameters`, as a quadratic about zero."""
        return None

    def polished(self, maximum: Maximum) -> Maximum:
        """A fit to full precision, where a search would settle for less."""
        return maximum

    def covariance_root(self, maximum: Maximum, parameters: np.ndarray) -> np.ndarray:
        """A root of the inverse of the expected information about a fit's coefficients, at some `parameters`."""
        used = maximum.used
        own = parameters[self.positions(used)]
        return inverse_root(self.total(partial(_expected_information, used, own)))

    def nuisance(self, parameters: np.ndarray) -> float:
        return float(np.exp(parameters[-1])) if self.objective.has_nuisance else np.nan

    def positions(self, used: np.ndarray) -> np.ndarray:
        """Where a model's own parameters lie among all."""
        return np.append(used, self.width) if self.objective.has_nuisance else used

    def cold_start(self, used: np.ndarray) -> np.ndarray:
        """The model's own parameters that come nearest to the objective's first guess."""
        coefficients = solve(_towards_first_guess(used, self.objective, self.matrix))
        return np.append(coefficients, 0.0) if self.objective.has_nuisance else coefficients

    def _climb(self, surface: Surface, used: np.ndarray, start: np.ndarray | None) -> Summit:
        """A warm start may be far out, left there by a separated model; then the fit begins again."""
        if start is not None and np.abs(start[used[used < self.width - 1]]).max(initial=0) < _FAR_OUT:
            summit = climb(surface, start[self.positions(used)], MOST_STEPS // 2)
            if summit.converged:
                return summit
        return climb(surface, self.cold_start(used))

    def _among_all(self, used: np.ndarray, own: np.ndarray) -> np.ndarray:
        parameters = np.zeros(self.width + self.objective.has_nuisance)
        parameters[self.positions(used)] = own
        return parameters

    def _maximum_at(self, used: np.ndarray, summit: Summit) -> Maximum:
        parameters = self._among_all(used, summit.parameters)
        return Maximum(used, parameters, summit.deviance, summit.converged, summit.runaway)

    def _expansion(self, maximum: Maximum) -> tuple[Expansion, float]:
        """The objective about a fit, and the number of rows that tell of its nuisance parameter."""
        if "expansion" not in maximum.notes:
            own = maximum.parameters[self.positions(maximum.used)]
            point = predictor_and_nuisance(self.objective, self.matrix.take(maximum.used), own)
            maximum.notes["expansion"] = self.objective.at(*point), self.objective.nuisance_rows(*point)
        return maximum.notes["expansion"]


class DirectFitter(Fitter):
    """For rows that are few enough to go through at will."""

    _last_taken: tuple[np.ndarray, Matrix] | None = None

    def total(self, function: Callable[[Objective, Matrix], Sum]) -> Sum:
        return function(self.objective, self.matrix)

    def maximum(self, used: np.ndarray, near: Maximum | None = None, start: np.ndarray | None = None) -> Maximum:
        matrix = self.matrix.take(used)
        if self._needs_orthogonal_columns(used, matrix):
            return self._on_orthogonal_columns(used, matrix)
        surface = Surface(
            at=partial(Quadratic.of, self.objective, matrix),
            reach=lambda step: float(self.objective.reach(matrix.combine(step))),
            has_nuisance=self.objective.has_nuisance,
            unit=self.unit,
        )
        return self._maximum_at(used, self._climb(surface, used, start))

    def quadratic(self, maximum: Maximum, columns: np.ndarray) -> Quadratic:
        expansion = self._expansion(maximum)[0]
        matrix = self._taken(columns)
        return Quadratic(maximum.deviance, matrix.dot(expansion.score), expansion.information(matrix))

    def greatest_falls(self, maximum: Maximum, columns: np.ndarray, moves: Steps) -> tuple[np.ndarray, np.ndarray]:
        expansion, nuisance_rows = self._expansion(maximum)
        matrix = self._taken(columns)
        falls, reach = np.empty((2, len(moves.falls)))
        size = max(_VALUES_IN_CACHE // len(expansion.score), 8)
        for start in range(0, len(falls), size):
            part = slice(start, start + size)
            changes = matrix.combine(moves.steps[part])
            reach[part] = self.objective.reach(changes)
            falls[part] = self._bounded(expansion, changes, moves.falls[part], reach[part], moves.entering[part])
        return neighbours.with_nuisance_refitted(falls, nuisance_rows), reach

    def _bounded(
        self, expansion: Expansion, changes: np.ndarray, promised: np.ndarray, reach: np.ndarray, entering: np.ndarray
    ) -> np.ndarray:
        """The objective's own bound is the tighter, but costs logarithms. It is kept for where the other is loose."""
        gains = neighbours.greatest_gain(promised, neighbours.typical_reach(expansion.working, changes)[1])
        falls = np.where(entering, gains, -neighbours.least_loss(-promised, reach))
        loose = np.flatnonzero(falls - promised > _LOOSE * self.unit)
        if len(loose) and (least := self.objective.least_deviance(expansion, changes[loose])) is not None:
            falls[loose] = np.where(np.isfinite(least), expansion.deviance - least, falls[loose])
        return falls

    def _taken(self, columns: np.ndarray) -> Matrix:
        """The moves of one batch are priced and then bounded on the same columns."""
        if self._last_taken is None or self._last_taken[0] is not columns:
            self._last_taken = columns, self.matrix.take(columns)
        return self._last_taken[1]

    def covariance_root(self, maximum: Maximum, parameters: np.ndarray) -> np.ndarray:
        used = maximum.used
        matrix = self.matrix.take(used)
        if not self._needs_orthogonal_columns(used, matrix):
            return super().covariance_root(maximum, parameters)
        fitter, upper = self._orthogonal(matrix)
        own = parameters[self.positions(used)]
        own[: len(used)] = upper @ own[: len(used)]
        return solve_triangular(upper, fitter.covariance_root(replace(maximum, used=np.arange(len(used))), own))

    def _needs_orthogonal_columns(self, used: np.ndarray, matrix: Matrix) -> bool:
        """Cross-products square the condition number, which high powers of one variable cannot afford."""
        return self._nearly_dependent and len(used) > 0 and cholesky(matrix.gram(self.objective.weights)) is None

    @cached_property
    def _nearly_dependent(self) -> bool:
        """Whether some set of the columns might be. Among very many, each set is looked at in its turn."""
        weights = self.objective.weights
        return self.width > min(len(weights), _CHECKED_AT_ONCE) or cholesky(self.matrix.gram(weights)) is None

    def _orthogonal(self, matrix: Matrix) -> tuple["DirectFitter", np.ndarray]:
        """A fitter of orthogonal columns with the same span, and the triangle that gives its coefficients from ours."""
        basis, upper = np.linalg.qr(matrix.dense().T)
        scale = np.sqrt(len(basis))
        fitter = DirectFitter(self.objective, Dense(np.ascontiguousarray(basis.T) * scale), len(upper))
        fitter._nearly_dependent = False
        return fitter, upper / scale

    def _on_orthogonal_columns(self, used: np.ndarray, matrix: Matrix) -> Maximum:
        fitter, upper = self._orthogonal(matrix)
        found = fitter.maximum(np.arange(len(used)))
        own = found.parameters
        own[: len(used)] = solve_triangular(upper, own[: len(used)])
        runaway = None if found.runaway is None else solve_triangular(upper, found.runaway)
        return replace(found, used=used, parameters=self._among_all(used, own), runaway=runaway)


def _expected_information(used: np.ndarray, own: np.ndarray, objective: Objective, matrix: Matrix) -> np.ndarray:
    matrix = matrix.take(used)
    return objective.expected(*predictor_and_nuisance(objective, matrix, own)).information(matrix)


def _towards_first_guess(used: np.ndarray, objective: Objective, matrix: Matrix) -> Quadratic:
    guess = objective.first_guess()
    matrix = matrix.take(used)
    working = objective.expected(guess, 1.0).working
    return Quadratic(0.0, matrix.dot(working * (guess - objective.offset)), matrix.gram(working))
