"""Numbers that act as labels, such as a school's number or a day of the year."""

import numpy as np
from scipy.special import chdtrc

from statselect.formula.syntax import quote
from statselect.methods.discovery.axes import Axis, LevelAxis, NumberAxis, level_axes
from statselect.methods.discovery.cases import Cases
from statselect.methods.discovery.ensemble import Target

_FEWEST_VALUES = 4
_CASES_PER_VALUE = 10
_SIGNIFICANT = 1e-4
# A curve can pass through so few values, and they are labels if their means clearly turn so many times.
_FEW_VALUES = 15
_TURNS = 2
_CLEAR_T = 4.0


def code_axes(axes: list[Axis], cases: Cases, pilot: Target) -> list[LevelAxis]:
    """A factor for each whole number whose values have effects that no curve through them explains."""
    found: list[LevelAxis] = []
    counts = cases.counts
    for axis in axes:
        if not isinstance(axis, NumberAxis) or axis.shift is not None or axis.is_date or np.any(axis.values % 1):
            continue
        distinct, codes = np.unique(axis.values, return_inverse=True)
        repeats = _FEWEST_VALUES <= len(distinct) <= counts.sum() / _CASES_PER_VALUE
        if repeats and (_lack_of_fit(codes, pilot, cases.copies) < _SIGNIFICANT or _zigzags(codes, pilot)):
            found += level_axes(axis.variable, quote(axis.variable), cases.variable(axis.variable), counts)
    return found


def _lack_of_fit(codes: np.ndarray, pilot: Target, copies: np.ndarray) -> float:
    """The p-value of the scores' totals by value, each over the larger of its classical and its robust variance."""
    classical = pilot.variance_left(copies) * np.bincount(codes, pilot.weights)
    variances = np.maximum(classical, np.bincount(codes, pilot.scores**2 / copies)) + 1e-300
    return float(chdtrc(len(variances), np.sum(np.bincount(codes, pilot.scores) ** 2 / variances)))


def _zigzags(codes: np.ndarray, pilot: Target) -> bool:
    information = np.bincount(codes, pilot.weights)
    rises = np.diff(np.bincount(codes, pilot.weights * pilot.response) / information)
    clear = rises[np.abs(rises) > _CLEAR_T * np.sqrt(1 / information[1:] + 1 / information[:-1])]
    return len(information) <= _FEW_VALUES and int(np.count_nonzero(np.diff(clear > 0))) >= _TURNS
