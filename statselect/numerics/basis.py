"""An orthonormal basis for a changing set of columns, with rank decided column by column.

The working matrix is the root of [X y], scaled to unit columns and rotated so that its first `rank` rows are
coordinates in the span of the model and the other rows are what the model leaves unexplained. `dual` is the
inverse of the model's own columns in those coordinates. A column enters or leaves by Householder reflections.
"""

import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack, qr_delete

from statselect.numerics.cross_products import CrossProducts, triangle

# A column is an alias if what is left of it is this small beside its spread, or beside the raw sizes of the columns
# that explain it. The first alone would keep end = start + duration in epoch seconds; one larger tolerance for both
# would drop the last real column of NIST's Filip.
SPREAD_TOLERANCE = 1e-10
SIZE_TOLERANCE = 2e-14
# Single precision, which Stata and Parquet files often hold, rounds a sum of columns far more.
_SINGLE_TOLERANCE = 1e-7
_MOST_SINGLE_ROUNDING = 1e-4
# What is left above this needs no closer look.
CLEARLY_INDEPENDENT = 1e-3
_FEW_COLUMNS = 500
# So many aliases are quicker to drop by a new decomposition than one by one.
_WORTH_RESTARTING = 8


class Basis:
    def __init__(self, cross_products: CrossProducts) -> None:
        centred, raw = cross_products.former_norms or cross_products.norms()
        varies = centred > SIZE_TOLERANCE * raw
        self.scale = np.where(varies, centred, 1.0)
        raw_size = np.where(varies, raw / self.scale, 0.0)
        self.rounding = SIZE_TOLERANCE * raw_size
        if cross_products.coarse is not None:
            self.rounding += cross_products.coarse * np.minimum(_SINGLE_TOLERANCE * raw_size, _MOST_SINGLE_ROUNDING)
        self.noise = SPREAD_TOLERANCE + self.rounding
        # Each column's scaled length. It is 1, unless an absorbed factor has explained some.
        self.lengths = varies.astype(float)
        if cross_products.former_norms is not None:
            self.lengths *= cross_products.norms()[0] / self.scale
            varies &= self.lengths > np.append(self.noise[:-1], 0)
        self.root = cross_products.root
        self._to_unit = varies / self.scale
        self.varies = varies[:-1]
        # Exact fits differ only by rounding, so they are all given this one value.
        self.rss_floor = max(float(0.1 * self.noise[-1] * self.scale[-1]) ** 2, 1e-300)
        self.total = max(float(self.lengths[-1] * self.scale[-1]) ** 2, self.rss_floor)
        # What a scaled sum of squares, and each scaled slope, is multiplied by.
        self.units = float(self.scale[-1]) ** 2
        self._slope_units = self.scale[-1] / self.scale
        self.reset()

    @cached_property
    def work(self) -> np.ndarray:
        """Made on first use, so that an empty model costs no memory."""
        return np.multiply(self.root, self._to_unit, order="C")

    def reset(self) -> None:
        self.__dict__.pop("work", None)
        self.active = np.empty(0, dtype=np.intp)
        self.dual = np.empty((0, 0))
        self.rank = 0

    def copy(self) -> Self:
        twin = copy.copy(self)
        if "work" in self.__dict__:
            twin.work = self.work.copy()
        return twin

    def unit_column(self, column: int) -> np.ndarray:
        """One column of the root, scaled but not rotated."""
        return self.root[:, column] * self._to_unit.item(column)

    def unit_columns(self, precision: type) -> np.ndarray:
        return np.multiply(self.root, self._to_unit, out=np.empty_like(self.root, precision), casting="same_kind")

    def columns(self, columns: np.ndarray) -> np.ndarray:
        """Some columns of `work`."""
        return self.work[:, columns]

    def rows(self, start: int, stop: int) -> np.ndarray:
        """Some rows of `work`."""
        return self.work[start:stop]

    @property
    def response(self) -> np.ndarray:
        """The last column of `work`."""
        return self.work[:, -1]

    @property
    def residual(self) -> np.ndarray:
        return self.response[self.rank :]

    def with_residual(self) -> np.ndarray:
        """Each column's product with the residual."""
        return self.residual @ self.work[self.rank :]

    def rss(self) -> float:
        """The residual sum of squares in the response's units."""
        residual = self.residual
        return max(float(residual.dot(residual)) * self.units, self.rss_floor)

    def slopes(self) -> np.ndarray:
        """The coefficients of the `active` columns, in the data's units."""
        return self.dual.dot(self.response[: self.rank]) * self._slope_units[self.active]

    def independent(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        """The columns that would add to the rank, taken in order, and the change in the scaled RSS."""
        left = self.columns(np.append(columns, -1))[self.rank :]
        substantial = np.sqrt(np.einsum("ij,ij->j", left, left)) > np.append(self.noise[columns], -1.0)
        columns = columns[substantial[:-1]]
        upper = triangle(left[:, substantial])
        checked = 0
        while len(small := np.flatnonzero(np.abs(np.diagonal(upper)[checked : len(columns)]) < CLEARLY_INDEPENDENT)):
            checked += small[0]
            if self._is_alias(columns[: checked + 1], upper):
                columns, upper = self._without_alias(columns, upper, checked)
            else:
                checked += 1
        columns = columns[: len(upper)]
        explained = upper[: len(columns), -1]
        return columns, -float(explained @ explained)

    def _without_alias(self, columns: np.ndarray, upper: np.ndarray, alias: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns and their triangle without one, and without the later ones that those before it explain too."""
        later = upper[alias:, alias + 1 : -1]
        real = np.sqrt(np.einsum("ij,ij->j", later, later)) > self.noise[columns[alias + 1 :]]
        if np.count_nonzero(~real) < _WORTH_RESTARTING:
            smaller = qr_delete(np.eye(len(upper)), upper, alias, which="col", check_finite=False)[1]
            return np.delete(columns, alias), smaller
        kept = np.concatenate([np.ones(alias, dtype=bool), [False], real, [True]])
        upper = upper[:, kept]
        rest = triangle(upper[alias:, alias:])
        upper[alias : alias + len(rest), alias:] = rest
        return columns[kept[:-1]], upper[: alias + len(rest)]

    def each_alone(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`independent` for each column by itself: whether it would add to the rank, and the fall in the scaled RSS."""
        explained, left = np.split(self.columns(columns), [self.rank])
        lengths = np.sqrt(np.einsum("ij,ij->j", left, left))
        inherited = self.rounding[self.active] @ np.abs(self.dual @ explained)
        real = lengths > self.noise[columns] + np.where(lengths < CLEARLY_INDEPENDENT, inherited, 0.0)
        return real, (self.residual @ left / np.where(real, lengths, np.inf)) ** 2

    def _is_alias(self, columns: np.ndarray, upper: np.ndarray) -> bool:
        """Whether the last of `columns` is explained, to within rounding, by the model and the others."""
        last = len(columns) - 1
        column = columns[-1]
        if abs(upper[last, last]) <= self.noise[column]:
            return True
        within = lapack.dtrtrs(upper[:last, :last], upper[:last, last])[0] if last else np.empty(0)
        explained = self.columns(columns)[: self.rank] @ np.append(-within, 1.0)
        size = np.abs(within) @ self.rounding[columns[:-1]] + np.abs(self.dual @ explained) @ self.rounding[self.active]
        return bool(abs(upper[last, last]) <= self.noise[column] + size)

    def enter(self, columns: np.ndarray) -> None:
        """Bring in columns that are known to be independent."""
        old = self.rank
        new = self.rank + len(columns)
        if new == old:
            return
        entering = self.columns(columns)
        upper = _reflect(entering[old:], self._turning()[old:])
        dual = np.zeros((new, new))
        dual[:old, :old] = self.dual
        dual[old:, old:] = inverse = 1 / upper if new - old == 1 else np.triu(lapack.dtrtri(upper)[0])
        dual[:old, old:] = self.dual.dot(entering[:old]).dot(-inverse)
        self.dual = dual
        self.active = np.concatenate([self.active, columns])
        self.rank = new

    def leave(self, leaving: np.ndarray) -> None:
        """Take out the active columns that this mask marks. Their duals span the directions that the model loses."""
        count = int(leaving.sum())
        if not count:
            return
        dual = np.ascontiguousarray(self.dual[~leaving].T)
        inside = self._turning()[: self.rank]
        _reflect(self.dual[leaving].T, inside, dual)
        inside[:] = np.concatenate([inside[count:], inside[:count]])
        self.dual = dual[count:].T
        self.active = self.active[~leaving]
        self.rank -= count

    def _turning(self) -> np.ndarray:
        """The matrix whose rows are about to be reflected."""
        return self.work


class WideBasis(Basis):
    """Among far more columns than rows, only the rotation is kept up, and the parts of `work` are made on request."""

    def reset(self) -> None:
        super().reset()
        # Its last column is the response's.
        self._rotation = np.column_stack([np.eye(len(self.root)), self.root[:, -1] * self._to_unit[-1]])

    @cached_property
    def work(self) -> np.ndarray:
        return self.rows(0, len(self.root))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._rotation = self._rotation.copy()
        return twin

    def columns(self, columns: np.ndarray) -> np.ndarray:
        return self._rotation[:, :-1] @ (self.root[:, columns] * self._to_unit[columns])

    def rows(self, start: int, stop: int) -> np.ndarray:
        return self._rotation[start:stop, :-1] @ self.root * self._to_unit

    @property
    def response(self) -> np.ndarray:
        return self._rotation[:, -1]

    def with_residual(self) -> np.ndarray:
        return self.residual @ self._rotation[self.rank :, :-1] @ self.root * self._to_unit

    def _turning(self) -> np.ndarray:
        self.__dict__.pop("work", None)
        return self._rotation


def basis_for(cross_products: CrossProducts) -> Basis:
    """The kind that is quicker for a search."""
    rows, columns = cross_products.root.shape
    return (WideBasis if columns > max(4 * rows, _FEW_COLUMNS) else Basis)(cross_products)


def _reflect(directions: np.ndarray, *matrices: np.ndarray) -> np.ndarray:
    """Rotate the rows of each C-ordered matrix, in place, so that the first few span `directions`.

    The upper triangle of the result has the directions' own new coordinates.
    """
    reflectors, tau, _, _ = lapack.dgeqrf(directions, lwork=64 * directions.shape[1])
    for matrix in matrices:
        if matrix.size:
            space = matrix.shape[1] if len(tau) < 32 else 64 * matrix.shape[1] + 4160
            lapack.dormqr("R", "N", reflectors, tau, matrix.T, space, overwrite_c=True)
    return reflectors[: len(tau)]
