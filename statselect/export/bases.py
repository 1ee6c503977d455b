"""Polynomials and splines. With its coefficients, a whole basis collapses to one piecewise polynomial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial, chebyshev, polynomial

from statselect.errors import StatselectError
from statselect.export.tree import Expr, call, case, compare, estimate, total
from statselect.formula.learning import State

# Above this degree, powers cancel each other's digits, and orthogonal polynomials keep their recurrence.
_PLAIN_DEGREE = 6
_ROUNDING = 1e-13


@dataclass(frozen=True)
class ColumnSet:
    """A variable of several columns."""

    columns: Sequence[Expr]

    @property
    def width(self) -> int:
        return len(self.columns)

    def combined(self, weights: np.ndarray) -> Expr:
        return total(estimate(weight) * column for weight, column in zip(weights, self.columns, strict=True) if weight)


@dataclass(frozen=True)
class Segment:
    origin: float
    # A row for each power of (x - origin), and a column for each column of the basis.
    coefficients: np.ndarray


@dataclass(frozen=True)
class Piecewise:
    x: Expr
    # Where each piece but the last ends.
    ends: Sequence[float]
    pieces: Sequence[Segment]

    @property
    def width(self) -> int:
        return self.pieces[0].coefficients.shape[1]

    @property
    def columns(self) -> list[Expr]:
        return [self.combined(weights) for weights in np.eye(self.width)]

    def combined(self, weights: np.ndarray) -> Expr:
        *earlier, last = (self._polynomial(piece, weights) for piece in self.pieces)
        if last.is_constant:
            # A gap in x reaches the last piece, and must stay a gap.
            last += self.x * 0
        return case(*zip((compare(self.x, "<", end) for end in self.ends), earlier, strict=True), otherwise=last)

    def _polynomial(self, piece: Segment, weights: np.ndarray) -> Expr:
        values = piece.coefficients @ weights
        values[np.abs(values) < _ROUNDING * (np.abs(piece.coefficients) @ np.abs(weights))] = 0
        distance = self.x - piece.origin
        powers = [estimate(1), distance, *(call("power", distance, power) for power in range(2, len(values)))]
        return total(estimate(value) * power for value, power in zip(values, powers, strict=True) if value)


Basis = ColumnSet | Piecewise


def poly(x: Expr, state: State) -> Basis:
    degree = state["degree"]
    if "norms" not in state:
        return Piecewise(x, [], [Segment(0.0, np.eye(degree + 1)[:, 1:])])
    if degree > _PLAIN_DEGREE:
        return ColumnSet(_orthogonal(x, estimate(1), state))
    # A round number near the mean reads better than the mean.
    origin = round(state["centres"][0], 1 - int(np.floor(np.log10(state["norms"][1]))))
    columns = _orthogonal(Polynomial([origin, 1.0]), Polynomial([1.0]), state)
    padded = [np.pad(column.coef, (0, degree + 1 - len(column.coef))) for column in columns]
    return Piecewise(x, [], [Segment(origin, np.column_stack(padded))])


def _orthogonal(x: Any, one: Any, state: State) -> list[Any]:
    centres = state["centres"]
    norms = state["norms"]
    columns = [one * 0.0, one * (1 / norms[0])]
    for k in range(state["degree"]):
        columns.append(((x - centres[k]) * columns[-1] - columns[-2] * norms[k]) / norms[k + 1])
    return columns[2:]


def spline(
    x: Expr, knots: Sequence[float], degree: int, basis: Callable[[np.ndarray], np.ndarray], *, natural: bool
) -> Piecewise:
    """Read the pieces off the `basis` that Python computes. Beyond its knots, a natural spline is straight."""
    edges = sorted(set(knots))
    pieces = [_piece(basis, low, high, degree) for low, high in pairwise(edges)]
    if not natural:
        return Piecewise(x, edges[1:-1], pieces)
    span = edges[-1] - edges[0]
    below = _piece(basis, edges[0], edges[0] - span, 1)
    above = _piece(basis, edges[-1], edges[-1] + span, 1)
    return Piecewise(x, edges, [below, *pieces, above])


def _piece(basis: Callable[[np.ndarray], np.ndarray], origin: float, end: float, degree: int) -> Segment:
    width = end - origin
    points = origin + width * (chebyshev.chebpts1(2 * degree + 2) + 1) / 2
    values = basis(points).reshape(len(points), -1)
    powers = polynomial.polyvander((points - origin) / width, degree)
    coefficients = np.linalg.lstsq(powers, values, rcond=0)[0]
    coefficients[np.abs(coefficients) < _ROUNDING * np.abs(values).max(axis=0)] = 0
    if np.abs(powers @ coefficients - values).max() > 1e-10 * np.abs(values).max():
        raise StatselectError(f"A spline of degree {degree} loses digits as plain powers. Lower the degree.")
    return Segment(origin, coefficients / width ** np.arange(degree + 1)[:, None])
