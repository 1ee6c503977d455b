"""Firth's estimates, which stay finite where the maximum of the likelihood is at infinity.

They minimise the deviance less the log-determinant of the information, which is Jeffreys's prior. The information
is only part of that function's curvature, so the last few steps supply the rest, as in limited-memory BFGS.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from statselect.numerics.fitter import Fitter, Maximum
from statselect.numerics.matrix import Matrix
from statselect.numerics.newton import Quadratic, inverse_root
from statselect.numerics.objective import Objective

_MOST_STEPS = 200
_REMEMBERED = 8
_TOLERANCE = 1e-13
_MOST_RETRIES = 25
_LEAST_GAIN = 1e-12
_LONGEST_STEP = 4
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class _Point:
    coefficients: np.ndarray
    penalised: float
    gradient: np.ndarray
    root: np.ndarray
    predictor: np.ndarray


def firth(fitter: Fitter, maximum: Maximum) -> np.ndarray:
    """The parameters of a fit's model, with Firth's coefficients. A nuisance parameter stays as it was."""
    used = maximum.used
    parameters = maximum.parameters.copy()
    objective = fitter.objective
    matrix = fitter.matrix.take(used)
    nuisance = fitter.nuisance(parameters)
    dispersion = 1.0
    if objective.has_dispersion:
        pearson, rows = fitter.total(partial(_pearson_and_rows, parameters))
        dispersion = pearson / rows

    def penalised(correction: Quadratic | None, coefficients: np.ndarray) -> _Point:
        predictor = matrix.combine(coefficients) + objective.offset
        expansion = objective.expected(predictor, nuisance)
        plain = Quadratic(expansion.deviance, matrix.dot(expansion.score), expansion.information(matrix))
        root = inverse_root(plain.information)
        penalty = -dispersion * np.linalg.slogdet(plain.information)[1]
        # In coordinates where the information is the identity, its log-determinant changes as its trace does.
        blocks = np.array_split(root.T, 1 + len(root) * len(predictor) // _VALUES_AT_ONCE)
        slope = matrix.dot(
            np.sum([objective.information_slope(predictor, nuisance, matrix.combine(each)) for each in blocks], 0)
        )
        if correction is not None:
            parameters[used] = coefficients
            plain += correction.moved(parameters).take(used)
        return _Point(coefficients, plain.deviance + penalty, plain.gradient + dispersion * slope / 2, root, predictor)

    start = fitter.cold_start(used)[: len(used)]
    correction = fitter.correction(maximum)
    parameters[used] = _descend(partial(penalised, correction), matrix, start, dispersion)
    if correction is not None:
        correction = fitter.correction(maximum, parameters.copy())
        parameters[used] = _descend(partial(penalised, correction), matrix, parameters[used], dispersion)
    return parameters


def _descend(at: Callable[[np.ndarray], _Point], matrix: Matrix, start: np.ndarray, dispersion: float) -> np.ndarray:
    here = at(start)
    history: list[tuple[np.ndarray, np.ndarray]] = []
    for _ in range(_MOST_STEPS):
        step = _direction(here, history)
        fall = float(step @ here.gradient)
        if not fall > _TOLERANCE * dispersion:
            break
        # Far out the penalty is flat to rounding, so a leap could land there and never return.
        step /= max(1.0, (np.abs(matrix.combine(step)) / (_LONGEST_STEP + np.abs(here.predictor) / 2)).max())
        for retries in range(_MOST_RETRIES):
            there = at(here.coefficients + step)
            gain = here.penalised - there.penalised
            # A whole step may seem to lose by rounding. A shortened one must gain, or the descent is stuck.
            if gain >= (_LEAST_GAIN if retries else -1e-13) * abs(here.penalised):
                break
            step /= 3
        else:
            break
        if step @ (change := here.gradient - there.gradient) > 0:
            history = [*history[1 - _REMEMBERED :], (step, change)]
        here = there
    return here.coefficients


def _direction(here: _Point, history: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The two-loop recursion, with the inverse of the information as its first guess."""
    direction = here.gradient.copy()
    shares = []
    for step, change in reversed(history):
        shares.append(step @ direction / (step @ change))
        direction -= shares[-1] * change
    direction = here.root @ (direction @ here.root)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / (step @ change)) * step
    return direction


def _pearson_and_rows(coefficients: np.ndarray, objective: Objective, matrix: Matrix) -> np.ndarray:
    expansion = objective.expected(matrix.combine(coefficients) + objective.offset)
    return np.array([expansion.score @ (expansion.score / expansion.working), len(expansion.score)])
