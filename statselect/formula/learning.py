"""What a function needs in order to learn from the rows.

Each is learnt from a weighted set of points. That lets a partition of a large table stand in as a few points:
Gauss quadrature keeps its moments exactly, and its distinct values keep its quantiles.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.errors import StatselectError

State = dict[str, Any]
Points = tuple[np.ndarray, np.ndarray]

MAX_COLUMNS = 200


@dataclass(frozen=True)
class Transform:
    learn: Callable[..., State]
    apply: Callable[[Any, State], Any]
    condense: Callable[..., Points]
    # Stands in until something is learnt. It only has to be missing in the same rows as the result.
    unlearnt: Callable[[Any], Any] = np.asarray
    takes_levels: bool = False


def distinct(x: np.ndarray) -> Points:
    return np.unique(x, return_counts=True)


def extremes(x: np.ndarray) -> Points:
    return np.array([x.min(), x.max()]), np.ones(2)


def quantiles(points: Points, probabilities: np.ndarray) -> np.ndarray:
    """R's default quantiles of the sample in which each value occurs as often as its weight says."""
    order = np.argsort(points[0], kind="stable")
    values = points[0][order]
    reached = np.cumsum(points[1][order])
    position = probabilities * (reached[-1] - 1)
    low, high = (values[np.searchsorted(reached, edge(position), side="right")] for edge in (np.floor, np.ceil))
    return low + (position - np.floor(position)) * (high - low)


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, float | int) or value != int(value) or not least <= value <= most:
        raise StatselectError(f"{name} must be a whole number from {least} to {most}.")
    return int(value)
