"""Forward selection among plain columns, for as long as every step is clear-cut.

The next column is the one with the largest (x'r)² / ‖x̃‖², where r is the residual and x̃ is what the model leaves of x.
One product with the new direction updates both for every column. Those running values only draw up a shortlist, so a
large matrix is screened in single precision; the choice and the fit are always made in double.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.basis import Basis

# Deviances this close, relative to the current one, differ by rounding alone.
SAME_DEVIANCE = 1e-11
_WORTH_SINGLE = 2**17
# For each precision: the least ‖x̃‖² that can be trusted, and the share of the best score that makes the shortlist.
_TRUST: dict[type, tuple[float, float]] = {np.float32: (1e-2, 0.99), np.float64: (1e-5, 1 - 1e-6)}


@dataclass(frozen=True)
class Entries:
    """The columns in the order in which they enter, and after each step the RSS and a row of their slopes."""

    columns: np.ndarray
    rss: np.ndarray
    slopes: np.ndarray


class _Screen:
    """Each column's running x'r and ‖x̃‖². One that cannot enter has an infinite length."""

    def __init__(self, basis: Basis, precision: type) -> None:
        self.precision = precision
        self.unit = basis.unit_columns(precision)
        self.least, self.share = _TRUST[precision]
        self.left: np.ndarray = np.where(np.append(basis.varies, False), 1.0, np.inf).astype(precision)
        self.refreshed_at = np.inf

    def shortlist(self, residual: np.ndarray, rss: float) -> np.ndarray:
        # Subtraction leaves the rounding of the larger residual.
        if rss < 1e-2 * self.refreshed_at:
            self.with_y = residual.astype(self.precision).dot(self.unit)
            self.refreshed_at = rss
        scores = self.with_y * self.with_y
        scores /= self.left
        best = scores.item(scores.argmax())
        return (scores > self.share * best - SAME_DEVIANCE * rss).nonzero()[0]

    def account_for(self, column: int, direction: np.ndarray, explained: float) -> None:
        products = direction.astype(self.precision, copy=False).dot(self.unit)
        self.with_y -= explained * products
        products *= products
        self.left -= products
        self.left[column] = np.inf

    @property
    def is_trusted(self) -> bool:
        return self.left.item(self.left.argmin()) > self.least


def greedy_steps(basis: Basis, most: int) -> Entries:
    """From an empty basis. It stops early at a near alias or a nearly exact fit, which need more care."""
    if basis.root.size >= _WORTH_SINGLE:
        steps, trusted = _steps(basis, most, _Screen(basis, np.float32))
        if trusted:
            return steps
    return _steps(basis, most, _Screen(basis, np.float64))[0]


def _steps(basis: Basis, most: int, screen: _Screen) -> tuple[Entries, bool]:
    """Gram and Schmidt's way, which gives the triangle of a QR decomposition; and whether the screen held."""
    directions = np.empty((most, len(basis.root)))
    upper = np.zeros((most, most))
    residual = basis.unit_column(-1)
    rss = float(residual.dot(residual))
    # Nearer than this to the rounding of y, or of a column, a fit may be exact.
    least_rss = 1e4 * basis.rss_floor / basis.units
    taken: list[tuple[int, float, float]] = []
    while (count := len(taken)) < most and rss > least_rss and screen.is_trusted:
        inside = directions[:count]
        column = _best(basis, screen.shortlist(residual, rss), screen.left, inside, residual)
        direction = basis.unit_column(column)
        # The second pass removes the rounding of the first.
        for _ in range(2):
            along = inside.dot(direction)
            direction -= along.dot(inside)
            upper[count, :count] += along
        upper[count, count] = length = float(direction.dot(direction)) ** 0.5
        direction /= length
        explained = float(direction.dot(residual))
        residual = residual - explained * direction
        smaller = float(residual.dot(residual))
        if smaller < max(1e-4 * rss, least_rss):
            break
        rss = smaller
        directions[count] = direction
        taken.append((column, explained, rss))
        screen.account_for(column, direction, explained)
    return _solved(basis, taken, upper.T), len(taken) == most or screen.is_trusted


def _best(basis: Basis, shortlist: np.ndarray, left: np.ndarray, inside: np.ndarray, residual: np.ndarray) -> int:
    """Of columns that tie, the first."""
    if len(shortlist) == 1:
        return shortlist.item()
    shortlist = shortlist[np.isfinite(left[shortlist])]
    new = basis.root[:, shortlist] / basis.scale[shortlist]
    new -= inside.T @ (inside @ new)
    gains = (residual @ new) ** 2 / np.einsum("ij,ij->j", new, new)
    return shortlist.item((gains >= gains.max() - SAME_DEVIANCE * (residual @ residual)).argmax())


def _solved(basis: Basis, taken: list[tuple[int, float, float]], upper: np.ndarray) -> Entries:
    """Each step adds a column of the triangle's inverse to the slopes."""
    count = len(taken)
    positions, explained, rss = np.array(taken).reshape(count, 3).T
    columns = positions.astype(np.intp)
    inverse = lapack.dtrtri(upper[:count, :count])[0] if count else np.empty((0, 0))
    slopes = np.cumsum(inverse.T * explained[:, None], axis=0) * (basis.scale[-1] / basis.scale[columns])
    return Entries(columns, rss * basis.units, slopes)
