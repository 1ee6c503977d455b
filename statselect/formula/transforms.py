"""The functions that learn something from the rows, and apply the same thing to new rows."""

from collections.abc import Callable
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
from statselect.formula.restricted import RESTRICTED_SPLINE

MAX_DEGREE = 30


def _recurrence(x: np.ndarray, weights: np.ndarray, degree: int) -> tuple[list[float], list[float]]:
    """The three-term recurrence of the orthonormal polynomials; shorter if the points allow no higher degree."""
    mean = np.average(x, weights=weights)
    centred = x - mean
    centres: list[float] = []
    norms = [float(np.sqrt(weights.sum()))]
    basis = [np.sqrt(weights) / norms[0]]
    for _ in range(degree + 1):
        following = centred * basis[-1]
        centres.append(float(mean + following @ basis[-1]))
        size = np.linalg.norm(following)
        for earlier in [*basis[::-1], *basis]:
            following -= (following @ earlier) * earlier
        norm = float(np.linalg.norm(following))
        if len(centres) > degree or norm <= 1e-10 * size or x.min() == x.max():
            break
        norms.append(norm)
        basis.append(following / norm)
    return centres, norms


def _quadrature(x: np.ndarray, degree: int) -> Points:
    centres, norms = _recurrence(x, np.ones(len(x)), degree)
    nodes, vectors = np.linalg.eigh(np.diag(np.subtract(centres, centres[0])) + np.diag(norms[1:], -1))
    return nodes + centres[0], len(x) * vectors[0] ** 2


def _moments(points: Points, ddof: float) -> tuple[float, float]:
    x, weights = points
    mean = float(np.average(x, weights=weights))
    return mean, float(np.sqrt(weights @ (x - mean) ** 2 / max(weights.sum() - ddof, 1)))


def _learn_scale(points: Points, center: bool | float = True, scale: bool | float = True) -> State:
    shift = _moments(points, 1)[0] if center is True else float(center)
    spread = np.sqrt(points[1] @ (points[0] - shift) ** 2 / max(points[1].sum() - 1, 1))
    return {"shift": shift, "divisor": float(spread if scale is True else scale) or 1.0}


def _learn_standardize(points: Points, center: bool = True, rescale: bool = True, ddof: float = 0) -> State:
    mean, spread = _moments(points, ddof)
    return {"shift": mean if center else 0.0, "divisor": (spread if rescale else 1.0) or 1.0}


def _shifting(learn: Callable[..., State]) -> Transform:
    return Transform(
        learn, lambda x, state: (x - state["shift"]) / state["divisor"], lambda x, *_, **__: _quadrature(x, 1)
    )


def _summary(statistic: Callable[[Points], float], condense: Callable[[np.ndarray], Points]) -> Transform:
    def learn(points: Points, *others: Any, na_rm: bool = True) -> State:
        if others:
            raise StatselectError("This summarises one column. To compare row by row, use pmin or pmax.")
        return {"value": float(statistic(points))}

    return Transform(
        learn, lambda x, state: np.full(len(x), state["value"]), lambda x, *_, **__: condense(x), np.ones_like
    )


def _learn_poly(points: Points, degree: int = 1, *, raw: bool = False) -> State:
    degree = whole_number("The degree", degree, 1, MAX_DEGREE)
    if raw:
        return {"degree": degree}
    centres, norms = _recurrence(*points, degree)
    if len(norms) <= degree:
        raise StatselectError(f"Degree {degree} needs more than {len(norms)} distinct values. Lower the degree.")
    return {"degree": degree, "centres": centres, "norms": norms}


def _apply_poly(x: np.ndarray, state: State) -> np.ndarray:
    if "norms" not in state:
        return x[:, None] ** np.arange(1, state["degree"] + 1)
    centres = state["centres"]
    norms = state["norms"]
    columns = [np.zeros(len(x)), np.full(len(x), 1 / norms[0])]
    for k in range(state["degree"]):
        columns.append(((x - centres[k]) * columns[-1] - norms[k] * columns[-2]) / norms[k + 1])
    return np.column_stack(columns[2:])


def _condense_poly(x: np.ndarray, degree: int = 1, *, raw: bool = False) -> Points:
    return _quadrature(x, whole_number("The degree", degree, 1, MAX_DEGREE))


def _knots(points: Points, df: Any, knots: Any, boundary: Any, degree: int, fixed_df: int) -> list[float]:
    """All the knots of a B-spline basis. Without interior ones, the basis has `fixed_df` columns."""
    x, weights = points
    low, high = sorted(map(float, boundary)) if boundary is not None else (x.min(), x.max())
    if not low < high:
        raise StatselectError("A spline needs more than one distinct value.")
    if knots is None:
        count = 0 if df is None else whole_number("df", df, fixed_df, MAX_COLUMNS) - fixed_df
        inside = (x >= low) & (x <= high)
        knots = quantiles((x[inside], weights[inside]), np.arange(1, count + 1) / (count + 1))
        # As R does, move knots that ties have put on a boundary an eighth of the way to the next one.
        if count and (knots == low).any() and (knots > low).any():
            knots[knots == low] += (knots[knots > low].min() - low) / 8
        if count and (knots == high).any() and (knots < high).any():
            knots[knots == high] -= (high - knots[knots < high].max()) / 8
    interior = np.sort(np.atleast_1d(np.asarray(knots, dtype=float)))
    if len(interior) > MAX_COLUMNS or not ((interior > low) & (interior < high)).all():
        raise StatselectError(f"The knots must lie between {low:g} and {high:g}. With many ties, lower df.")
    return [float(knot) for knot in [*[low] * (degree + 1), *interior, *[high] * (degree + 1)]]


def _learn_bs(
    points: Points,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> State:
    degree = whole_number("The degree", degree, 1, MAX_DEGREE)
    intercept = bool(intercept or include_intercept)
    low = points[0].min() if lower_bound is None else lower_bound
    high = points[0].max() if upper_bound is None else upper_bound
    sequence = _knots(points, df, knots, Boundary_knots or [low, high], degree, degree + intercept)
    return {"knots": sequence, "degree": degree, "intercept": intercept}


def _learn_ns(
    points: Points, df: int | None = None, knots: Any = None, intercept: bool = False, Boundary_knots: Any = None
) -> State:
    sequence = _knots(points, df, knots, Boundary_knots, 3, 1 + bool(intercept))
    return {"knots": sequence, "degree": 3, "intercept": bool(intercept)}


def _apply_bs(x: np.ndarray, state: State, derivative: int = 0) -> np.ndarray:
    from scipy.interpolate import BSpline

    identity = np.eye(len(state["knots"]) - state["degree"] - 1)[:, 0 if state["intercept"] else 1 :]
    return BSpline(state["knots"], identity, state["degree"])(x, derivative)


def _apply_ns(x: np.ndarray, state: State) -> np.ndarray:
    ends = np.array([state["knots"][0], state["knots"][-1]])
    inside = np.clip(x, *ends)
    basis = _apply_bs(inside, state) + (x - inside)[:, None] * _apply_bs(inside, state, 1)
    straight_at_ends = np.linalg.qr(_apply_bs(ends, state, 2).T, mode="complete").Q[:, 2:]
    return basis @ straight_at_ends


def _condense_spline(x: np.ndarray, df: int | None = None, knots: Any = None, *_: Any, **__: Any) -> Points:
    return distinct(x) if knots is None and df is not None else extremes(x)


TRANSFORMS = {
    "scale": _shifting(_learn_scale),
    "center": _shifting(lambda points: _learn_standardize(points, rescale=False)),
    "standardize": _shifting(_learn_standardize),
    "poly": Transform(_learn_poly, _apply_poly, _condense_poly),
    "bs": Transform(_learn_bs, _apply_bs, _condense_spline),
    "ns": Transform(_learn_ns, _apply_ns, _condense_spline),
    "rcs": RESTRICTED_SPLINE,
    "mean": _summary(lambda points: _moments(points, 1)[0], lambda x: _quadrature(x, 1)),
    "sd": _summary(lambda points: _moments(points, 1)[1], lambda x: _quadrature(x, 1)),
    "median": _summary(lambda points: quantiles(points, np.array(0.5)).item(), distinct),
    "min": _summary(lambda points: points[0].min(), extremes),
    "max": _summary(lambda points: points[0].max(), extremes),
}
