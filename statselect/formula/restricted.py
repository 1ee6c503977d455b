"""rcs, the restricted cubic spline of Harrell's rms package, with its columns and its choice of knots."""

from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.learning import (
    MAX_COLUMNS,
    Points,
    State,
    Transform,
    distinct,
    extremes,
    quantiles,
    whole_number,
)

# An end value with this share of the rows, such as the zeros of an amount, gets a knot beside it.
_TIED = 0.05
_SMALL_SAMPLE = 100


def _learn(points: Points, parms: Any = 5, *, knots: Any = None) -> State:
    given = parms if knots is None else knots
    if not isinstance(given, list):
        given = _default_knots(points, whole_number("The number of knots", given, 3, MAX_COLUMNS))
    chosen = np.unique(np.asarray(given, dtype=float))
    if not 3 <= len(chosen) <= MAX_COLUMNS or not np.isfinite(chosen).all():
        raise StatselectError("rcs needs at least 3 distinct knots. With few distinct values, write factor(x).")
    return {"knots": chosen.tolist()}


def _default_knots(points: Points, count: int) -> list[float]:
    """Equally spaced quantiles, short of the ends."""
    values, which = np.unique(points[0], return_inverse=True)
    rows = np.bincount(which, points[1])
    if len(values) - 2 <= count:
        return values[1:-1].tolist()
    tied = rows >= _TIED * rows.sum()
    first = [values[1]] if tied[0] and not tied[1:-1].any() else []
    last = [values[-2]] if tied[-1] and not tied[1:-1].any() else []
    inner = slice(2 * len(first), len(values) - 2 * len(last))
    rest = values[inner], rows[inner]
    wanted = count - len(first) - len(last)
    margin = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025
    knots = quantiles(rest, np.linspace(margin if wanted > 2 else 0.5, 1 - margin, wanted))
    if len(set(knots)) < min(wanted, 3):
        knots = quantiles(rest, np.linspace(margin, 1 - margin, 2 * wanted))
    if wanted > 1 and 5 <= rest[1].sum() < _SMALL_SAMPLE:
        # The outer knots are the fifth values from each end.
        ordered = np.repeat(rest[0], rest[1].astype(int))
        knots[0] = knots[0] if first else ordered[4]
        knots[wanted - 1] = knots[wanted - 1] if last else ordered[-5]
    return [*first, *knots, *last]


def _apply(x: np.ndarray, state: State) -> np.ndarray:
    """x itself, and for each knot but the last two a cubic that is straight beyond the last."""
    knots = np.array(state["knots"])
    cubes = np.maximum((x[:, None] - knots) / (knots[-1] - knots[0]) ** (2 / 3), 0) ** 3
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    return np.column_stack([x, cubes[:, :-2] - share * cubes[:, [-2]] + (share - 1) * cubes[:, [-1]]])


def _condense(x: np.ndarray, parms: Any = 5, *, knots: Any = None) -> Points:
    return extremes(x) if isinstance(parms if knots is None else knots, list) else distinct(x)


RESTRICTED_SPLINE = Transform(_learn, _apply, _condense)
