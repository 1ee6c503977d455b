"""Maximum likelihood by Newton's method.

The parameters are the coefficients of some columns and then, if there is one, the logarithm of the nuisance
parameter. Each step needs only a `Quadratic`, which is a sum over rows, so the rows may be anywhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.matrix import Matrix
from statselect.numerics.objective import Objective

# Below this the fit is exact, and what is left only says when Newton's method stopped.
DEVIANCE_FLOOR = 1e-7
SAFE_PIVOT = 1e-8
LARGEST_NUISANCE = 1e8
MOST_STEPS = 80
_LONGEST_NUISANCE_STEP = 2.0
# Towards a finite maximum the steps shrink to nothing. Towards an infinite one each moves some row by about 1.
_SHORT_STEP = 0.02
_ENDLESS_STEP = 0.3
# Where rows have next to no information a step can be absurdly long, and a quarter of it no less so.
_LONGEST_RETRY = 10.0
_FLAT = 1e-11
# On the way to an infinite maximum each step promises 1/e of the last, so a dozen of them can be taken in one leap.
_TAIL_RATIOS = (0.33, 0.41)
_LITTLE_LEFT = 0.2
_SHORTEST_LEAP = 20
# A direction with this share of the most information has none, if it has moved some row this far.
_NO_INFORMATION = 1e-10
_GONE = 12.0
_ROUNDING = 1e-15


@dataclass
class Quadratic:
    """The deviance at some parameters, and the log-likelihood's gradient and information there."""

    deviance: float
    gradient: np.ndarray
    information: np.ndarray

    @classmethod
    def of(cls, objective: Objective, matrix: Matrix, parameters: np.ndarray) -> "Quadratic":
        predictor, nuisance = predictor_and_nuisance(objective, matrix, parameters)
        expansion = objective.at(predictor, nuisance)
        gradient = matrix.dot(expansion.score)
        information = expansion.information(matrix)
        if not objective.has_nuisance:
            return cls(expansion.deviance, gradient, information)
        terms = objective.nuisance_terms(predictor, nuisance)
        bordered = np.empty((len(parameters), len(parameters)))
        bordered[:-1, :-1] = information
        bordered[-1] = bordered[:, -1] = np.append(matrix.dot(terms.shared), terms.information)
        return cls(expansion.deviance, np.append(gradient, terms.score), bordered)

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(
            self.deviance + other.deviance, self.gradient + other.gradient, self.information + other.information
        )

    def __sub__(self, other: "Quadratic") -> "Quadratic":
        return self + Quadratic(-other.deviance, -other.gradient, -other.information)

    def take(self, positions: np.ndarray) -> "Quadratic":
        return Quadratic(self.deviance, self.gradient[positions], self.information[positions][:, positions])

    def moved(self, step: np.ndarray) -> "Quadratic":
        """The same quadratic, about another point."""
        gradient = self.gradient - self.information @ step
        return Quadratic(self.deviance - float(step @ (self.gradient + gradient)), gradient, self.information)


@dataclass(frozen=True)
class Surface:
    """The deviance of one model, as a function of its parameters."""

    at: Callable[[np.ndarray], Quadratic]
    # The most that a step in the coefficients changes a row's predictor.
    reach: Callable[[np.ndarray], float]
    has_nuisance: bool
    # The deviance that one row might have, and the error allowed in the whole, relative to it.
    unit: float
    tolerance: float = 1e-12


@dataclass(frozen=True)
class Summit:
    parameters: np.ndarray
    deviance: float
    converged: bool
    # Where the maximum lies at infinity, the direction in which the coefficients are heading.
    runaway: np.ndarray | None = None


def predictor_and_nuisance(objective: Objective, matrix: Matrix, parameters: np.ndarray) -> tuple[np.ndarray, float]:
    if objective.has_nuisance:
        return matrix.combine(parameters[:-1]) + objective.offset, float(np.exp(parameters[-1]))
    return matrix.combine(parameters) + objective.offset, np.nan


def climb(surface: Surface, parameters: np.ndarray, most_steps: int = MOST_STEPS) -> Summit:
    """Take Newton's steps, shortened where they overshoot, until the quadratic can be trusted with the last."""
    here = surface.at(parameters)
    was_flat = False
    heading = None
    last_fall = np.inf
    for _ in range(most_steps if np.isfinite(here.deviance) else 0):
        step = _step_with_nuisance(here, parameters[-1]) if surface.has_nuisance else solve(here)
        slopes = step[: len(step) - surface.has_nuisance]
        slope_reach = surface.reach(slopes)
        reach = max(slope_reach, abs(step[-1])) if surface.has_nuisance else slope_reach
        fall = float(step @ here.gradient)
        size = abs(here.deviance) + 100 * surface.unit
        # The quadratic's error is at most about the fall that it promises times the length of the step.
        if reach < _SHORT_STEP and fall * reach <= surface.tolerance * size:
            return _summit(surface, parameters + step, here, fall=fall)
        heading = slopes if slope_reach > _ENDLESS_STEP else None
        flat_fall = max(_FLAT, surface.tolerance) * size
        flat = fall <= flat_fall and (reach == slope_reach or step[-1] > -_SHORT_STEP)
        if flat and was_flat:
            return _summit(surface, parameters, here, heading=heading)
        was_flat = flat
        in_a_tail = heading is not None and _TAIL_RATIOS[0] * last_fall < fall < _TAIL_RATIOS[1] * last_fall
        last_fall = fall
        taken = None
        if in_a_tail and _SHORTEST_LEAP * flat_fall < fall < _LITTLE_LEFT * surface.unit:
            leap = np.append(slopes * np.log(fall / flat_fall), step[len(slopes) :])
            # Twice the promised fall is left in such a tail, and a plain step would take 1.26 times it.
            if (there := surface.at(parameters + leap)).deviance < here.deviance - 1.5 * fall:
                taken = parameters + leap, there
        taken = taken or _downhill(surface, parameters, here, step, reach, 1e-13 * size)
        if taken is None:
            # Rounding in the deviance hides whatever is left to gain.
            return replace(_summit(surface, parameters, here, heading=heading), converged=fall <= 1e-6 * size)
        parameters, here = taken
    return Summit(parameters, max(here.deviance, DEVIANCE_FLOOR), False, heading)


def _downhill(
    surface: Surface, parameters: np.ndarray, here: Quadratic, step: np.ndarray, reach: float, rounding: float
) -> tuple[np.ndarray, Quadratic] | None:
    """As much of a step as does not raise the deviance, and the quadratic there."""
    length = 1.0
    there = surface.at(parameters + step)
    if (
        reach > _LONGEST_RETRY
        and there.deviance < here.deviance
        and _loses_information(here.information, there.information)
    ):
        # Beyond here the next step would be rounding divided by rounding.
        length = _LONGEST_RETRY / reach
        there = surface.at(parameters + length * step)
    while not there.deviance <= here.deviance + rounding:
        length = min(length / 4, _LONGEST_RETRY / reach) if reach else 0.0
        if not length * reach > 1e-6:
            return None
        there = surface.at(parameters + length * step)
    return parameters + length * step, there


def _loses_information(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a direction that was well known has next to none left."""
    known = cholesky(before)
    if known is None:
        return False
    upper, failed = lapack.dpotrf(after)
    return bool(failed or (upper.diagonal() ** 2 < SAFE_PIVOT * known.diagonal() ** 2).any())


def _summit(
    surface: Surface, parameters: np.ndarray, here: Quadratic, fall: float = 0.0, heading: np.ndarray | None = None
) -> Summit:
    """Coefficients have run away if Newton's method is still `heading` off, or has gone beyond all information."""
    size = len(parameters) - surface.has_nuisance
    information = here.information[:size, :size]
    if size and (cholesky(information) is None or information.diagonal().max() < SAFE_PIVOT * surface.unit):
        values, vectors = np.linalg.eigh(information)
        lost = vectors[:, values < _NO_INFORMATION * max(values[-1], 100 * surface.unit)]
        gone = lost @ (parameters[:size] @ lost)
        if (reach := surface.reach(gone)) > _GONE:
            heading = gone / reach if heading is None else gone / reach + heading / surface.reach(heading)
    return Summit(parameters, max(here.deviance - fall, DEVIANCE_FLOOR), True, heading)


def solve(quadratic: Quadratic) -> np.ndarray:
    """Newton's step."""
    return _solve(quadratic.information, quadratic.gradient)


def _solve(information: np.ndarray, right: np.ndarray) -> np.ndarray:
    if not len(information):
        return right.copy()
    if (upper := cholesky(information)) is not None:
        return lapack.dpotrs(upper, right)[0]
    # A ridge of the size of rounding does for a step what `inverse_root` would, in a tenth of the time.
    scale = _scale_of(information)
    scaled = information / scale / scale[:, None]
    scaled.flat[:: len(scaled) + 1] += _ROUNDING * max(np.abs(scaled).sum(axis=1).max(), 1)
    upper, failed = lapack.dpotrf(scaled)
    if not failed:
        return lapack.dpotrs(upper * scale, right)[0]
    root = inverse_root(information)
    return root @ (root.T @ right)


def inverse_root(information: np.ndarray) -> np.ndarray:
    """A matrix that, times its transpose, is the inverse. No direction has less information than rounding leaves."""
    if not len(information):
        return information
    if (upper := cholesky(information)) is not None:
        return lapack.dtrtri(upper)[0]
    scale = _scale_of(information)
    values, vectors = np.linalg.eigh(information / scale / scale[:, None])
    return vectors / np.sqrt(np.maximum(values, _ROUNDING * max(values[-1], 1))) / scale[:, None]


def _scale_of(information: np.ndarray) -> np.ndarray:
    diagonal = information.diagonal()
    return np.sqrt(np.maximum(diagonal, max(1e-16 * diagonal.max(), 1e-100)))


def cholesky(information: np.ndarray) -> np.ndarray | None:
    """The upper factor, or None if it would not be accurate."""
    upper, failed = lapack.dpotrf(information)
    return None if failed or (upper.diagonal() ** 2 < SAFE_PIVOT * information.diagonal()).any() else upper


def _step_with_nuisance(here: Quadratic, log_nuisance: float) -> np.ndarray:
    """The profile likelihood need not be concave, nor have a maximum, so the nuisance moves a limited way uphill."""
    shared = here.information[:-1, -1]
    step, response = _solve(here.information[:-1, :-1], np.column_stack([here.gradient[:-1], shared])).T
    score = here.gradient[-1] - shared @ step
    information = here.information[-1, -1] - shared @ response
    if information <= 0:
        score = here.gradient[-1]
        response = 0 * response
    change = score / max(information, abs(score) / _LONGEST_NUISANCE_STEP, 1e-300)
    change = min(change, np.log(LARGEST_NUISANCE) - log_nuisance)
    return np.append(step - change * response, change)
