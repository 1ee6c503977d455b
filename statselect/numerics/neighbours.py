"""What a model one term away would gain or lose, without fitting it.

One Newton step towards the neighbour promises a fall in deviance: Rao's score statistic if the term enters, and
minus Wald's if it leaves. In every likelihood here, a row's information changes by at most a factor exp(t) while its
predictor moves by t. So the promise is nearly kept where the step is short, and a search need fit only the
neighbours that could win after allowing for the length of theirs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.newton import SAFE_PIVOT, Quadratic, cholesky

_SHARED_INFORMATION = 8
_ABSURD_STEP = 1e30


@dataclass(frozen=True)
class Steps:
    """A row of `steps` for each move, over the model's columns and then the entering ones. Unsafe moves fall by NaN."""

    steps: np.ndarray
    falls: np.ndarray
    entering: np.ndarray


def newton_steps(
    quadratic: Quadratic, coefficients: np.ndarray, entering: list[np.ndarray], leaving: list[np.ndarray]
) -> Steps | None:
    """The model has the first columns of the quadratic. Each move is the positions of its own; entries come first."""
    size = len(coefficients)
    upper = cholesky(quadratic.information[:size, :size]) if size else None
    if upper is None:
        return None
    inverse = lapack.dpotrs(upper, np.eye(size))[0]
    own_step = inverse @ quadratic.gradient[:size]
    shared = quadratic.information[:size, size:]
    explained = inverse @ shared
    scores = quadratic.gradient[size:] - own_step @ shared
    left = quadratic.information[size:, size:] - shared.T @ explained
    smallest = SAFE_PIVOT * quadratic.information.diagonal().max()

    added = _solved_by_group(left, scores, [group - size for group in entering], smallest)
    forces = _solved_by_group(inverse, coefficients + own_step, leaving, 0.0)
    steps = np.zeros((len(added) + len(forces), len(quadratic.gradient)))
    steps[: len(added), size:] = added
    steps[:, :size] = own_step - np.vstack([added @ explained.T, forces @ inverse])
    falls = np.concatenate([added @ scores, -forces @ (coefficients + own_step)])
    unsafe = ~(np.abs(steps).max(axis=1, initial=0) < _ABSURD_STEP)
    steps[unsafe] = 0
    falls[unsafe] = np.nan
    return Steps(steps, falls, np.arange(len(steps)) < len(added))


def typical_reach(working: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The information along each change to the predictor, and the mean length of the change, weighted by that."""
    lengths = np.abs(changes)
    powers = lengths * lengths
    information = powers @ working
    powers *= lengths
    return information, powers @ working / np.maximum(information, 1e-300)


def greatest_gain(statistic: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The most that an entry gains, from its score statistic and its typical reach.

    Along the step itself the gain is at most about 1 + reach / 3 times the statistic, by Jensen's inequality. Six
    times that allowance covers the other directions. At a reach of 1 a single far row may be hiding any gain at all.
    """
    return np.where(reach < 0.9, statistic / (1 - np.minimum(reach, 0.9)) ** 2, np.inf)


def least_loss(statistic: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The least that a removal loses, from its Wald statistic and its greatest reach. This follows from duality."""
    return statistic / (1 + reach)


def with_nuisance_refitted(falls: np.ndarray, rows: float) -> np.ndarray:
    """Falls in deviance at a fixed nuisance parameter, as they would be if it were the variance of normal `rows`."""
    if np.isinf(rows):
        return falls
    # In a sample, the parameter is not quite orthogonal to the coefficients.
    falls = falls * (1 + np.sign(falls) * min(_SHARED_INFORMATION / rows, 1))
    return np.where(falls < rows, -rows * np.log1p(-np.minimum(falls / rows, 1 - 1e-16)), np.inf)


def _solved_by_group(matrix: np.ndarray, right: np.ndarray, groups: list[np.ndarray], smallest: float) -> np.ndarray:
    """A row for each group: the solution of its own block of the equations, or NaN where a pivot is too small."""
    solved = np.zeros((len(groups), len(right)))
    singles = [row for row, group in enumerate(groups) if len(group) == 1]
    own = np.array([groups[row][0] for row in singles], dtype=np.intp)
    pivots = matrix[own, own]
    solved[singles, own] = right[own] / np.where(pivots > smallest, pivots, np.nan)
    for row, group in enumerate(groups):
        if len(group) > 1:
            upper = cholesky(matrix[group][:, group])
            safe = upper is not None and upper.diagonal().min() ** 2 > smallest
            solved[row, group] = lapack.dpotrs(upper, right[group])[0] if safe else np.nan
    return solved
