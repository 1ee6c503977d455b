"""A least-squares model that terms enter and leave, and what each such move would do to its fit."""

from typing import Self

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.basis import CLEARLY_INDEPENDENT, basis_for
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.linear_model import LinearModel

# Running cross-products rank the candidates. A term whose pivot falls below this is left to the exact route.
_TRUSTED_PIVOT = 1e-5
# The duals carry the rounding of the worst-conditioned model so far. Start afresh once that is this much worse.
_STALE = 1e3


class LeastSquares:
    """`deviance` is the residual sum of squares, and `df` the rank without the intercept."""

    def __init__(self, cross_products: CrossProducts, blocks: Blocks) -> None:
        self.cross_products = cross_products
        self.blocks = blocks
        self.basis = basis_for(cross_products)
        self.floor = self.basis.rss_floor
        self._clear()

    def _clear(self) -> None:
        self.terms = np.zeros(len(self.blocks), dtype=bool)
        self.deviance = self.basis.total
        self.df = 0
        # Columns known to lie in the span of the model, with the earlier columns of their own term.
        self._spanned = ~self.basis.varies
        self._left = self.basis.lengths[:-1] ** 2
        self._products: np.ndarray | None = None
        # Each column's product with the residual, and the deviance at which it was last computed afresh.
        self._with_y = np.zeros(len(self._left) + 1)
        self._with_y_at = np.inf
        self._largest_dual = 0.0

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, basis=self.basis.copy(), terms=self.terms.copy())
        twin._spanned = self._spanned.copy()
        return twin

    def fitted(self) -> LinearModel:
        mean = self.cross_products.mean
        slopes = np.zeros(len(self._left))
        slopes[self.basis.active] = self.basis.slopes()
        return LinearModel.of(mean[-1] - mean[:-1].dot(slopes), slopes)

    def add(self, terms: list[int] | np.ndarray) -> None:
        if len(terms) == 1:
            term = terms[0]
            starts = self.blocks.starts
            self.terms[term] = True
            self._enter(np.arange(starts.item(term), starts.item(term + 1)))
        else:
            self.terms[terms] = True
            self._enter(self.blocks.columns(terms))

    def remove(self, terms: list[int] | np.ndarray) -> None:
        basis = self.basis
        self._largest_dual = max(self._largest_dual, np.abs(basis.dual).max(initial=0))
        self.terms[terms] = False
        before = basis.rank
        basis.leave(~self.terms[self.blocks.owner[basis.active]])
        if self._largest_dual > _STALE * np.abs(basis.dual).max(initial=1):
            remaining = np.flatnonzero(self.terms)
            basis.reset()
            self._clear()
            self.add(remaining)
            return
        self._account_for(basis.rows(basis.rank, before), +1)
        self._spanned = ~basis.varies
        self._enter(self._spare_columns())

    def trial(self, term: int) -> tuple[float, int]:
        """The deviance and df if the term entered, or left."""
        if self.terms[term]:
            change, df = self._removal(term, self._spare_columns())
        else:
            columns, change = self.entering_columns(term)
            df = len(columns)
        return float(self._deviance_after(change)), self.df + df

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`trial` for many terms. The third array marks the exact deviances, which here is all of them."""
        inside = self.terms[terms]
        leaving = np.count_nonzero(inside)
        if leaving in (0, len(terms)):
            change, df = self._removals(terms) if leaving else self._additions(terms)
        else:
            change = np.empty(len(terms))
            df = np.empty(len(terms), dtype=np.intp)
            change[inside], df[inside] = self._removals(terms[inside])
            change[~inside], df[~inside] = self._additions(terms[~inside])
        deviance = self._deviance_after(change)
        # Subtraction cannot resolve what is left of a nearly exact fit.
        for position in (deviance < 1e-4 * self.deviance).nonzero()[0]:
            trial = self.copy()
            trial.add([terms[position]])
            deviance[position] = trial.deviance
        return deviance, self.df + df, np.ones(len(terms), dtype=bool)

    def entering_columns(self, term: int) -> tuple[np.ndarray, float]:
        start, stop = self.blocks.starts[term : term + 2]
        columns, change = self.basis.independent(start + np.flatnonzero(~self._spanned[start:stop]))
        self._spanned[start:stop] = True
        self._spanned[columns] = False
        return columns, change

    def _deviance_after(self, change: float | np.ndarray) -> np.ndarray:
        """`change` is in the basis's scaled units."""
        return np.maximum(change * self.basis.units + self.deviance, self.floor)

    def _enter(self, columns: np.ndarray) -> None:
        basis = self.basis
        before = basis.rank
        if len(columns) > 1 or (len(columns) and self._left[columns[0]] < _TRUSTED_PIVOT):
            columns = basis.independent(columns)[0]
        basis.enter(columns)
        self._account_for(basis.rows(before, basis.rank), -1)
        self.deviance = basis.rss()
        self.df = basis.rank

    def _account_for(self, rows: np.ndarray, sign: int) -> None:
        squares = rows[0, :-1] ** 2 if len(rows) == 1 else np.einsum("ij,ij->j", rows, rows)[:-1]
        if sign < 0:
            self._left = self._left - squares
            self._with_y = self._with_y - rows[:, -1].dot(rows)
        else:
            self._left = self._left + squares
            self._with_y_at = np.inf
        if self._products is not None:
            self._products = self._products + sign * self.blocks.band.cross_products(rows)

    def _spare_columns(self) -> np.ndarray:
        """The model's aliased columns. One may take over when another term leaves."""
        spare = self.terms[self.blocks.owner] & self.basis.varies
        spare[self.basis.active] = False
        return np.flatnonzero(spare)

    def _additions(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        basis = self.basis
        blocks = self.blocks
        # Subtraction leaves the rounding of the larger residual.
        if self.deviance < 1e-2 * self._with_y_at:
            self._with_y = basis.with_residual()
            self._with_y_at = self.deviance
        with_y = self._with_y
        if not len(self._left):
            return np.zeros(len(terms)), np.zeros(len(terms), dtype=np.intp)
        first = terms if blocks.all_single else np.minimum(blocks.starts[terms], len(self._left) - 1)
        pivot = self._left[first]
        gain = with_y[first] ** 2 / np.maximum(pivot, _TRUSTED_PIVOT)
        df = (~self._spanned[first]).astype(np.intp)
        if not blocks.all_single:
            counts = np.concatenate([[0], np.cumsum(~self._spanned)])
            df = counts[blocks.starts[terms + 1]] - counts[blocks.starts[terms]]
            several = blocks.widths[terms] != 1
            gain[several], pivot[several] = (part[terms[several]] for part in self._band_gains(with_y))
        if len(doubtful := ((pivot < _TRUSTED_PIVOT) & (df > 0)).nonzero()[0]):
            gain[doubtful], df[doubtful] = self._exact_additions(terms[doubtful])
        return np.where(df, -gain, 0.0), df

    def _exact_additions(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's gain and df, from its columns themselves."""
        gain = np.empty(len(terms))
        df = np.empty(len(terms), dtype=np.intp)
        single = self.blocks.widths[terms] == 1
        if single.any():
            own = self.blocks.starts[terms[single]]
            df[single], gain[single] = self.basis.each_alone(own)
            self._spanned[own] = df[single] == 0
        for position in np.flatnonzero(~single):
            columns, change = self.entering_columns(terms[position])
            gain[position] = -change
            df[position] = len(columns)
        return gain, df

    def _band_gains(self, with_y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        band = self.blocks.band
        gain, pivot = np.zeros((2, len(self.blocks)))
        if len(band.terms):
            if self._products is None:
                self._products = band.cross_products(self.basis.work[self.basis.rank :])
            ignored = self._spanned | self.terms[self.blocks.owner]
            gain[band.terms], pivot[band.terms] = band.gains(self._products, with_y, ignored)
        return gain, pivot

    def _removals(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        basis = self.basis
        spare = self._spare_columns()
        owner = self.blocks.owner[basis.active]
        lengths = np.einsum("ij,ij->i", basis.dual, basis.dual)
        costs = (basis.dual @ basis.response[: basis.rank]) ** 2 / lengths
        change = np.bincount(owner, costs, len(self.blocks))[terms].astype(float)
        df = -np.bincount(owner, minlength=len(self.blocks))[terms]
        delicate = df < -1
        if len(spare):
            freed = np.abs(basis.dual @ basis.columns(spare)[: basis.rank]) / np.sqrt(lengths)[:, None]
            delicate |= np.isin(terms, owner[(freed > basis.noise[spare]).any(axis=1)])
            # Where another term's alias clearly takes the place of a term's only column, the span stays as it is.
            takes_over = (freed > CLEARLY_INDEPENDENT + basis.noise[spare]) & (
                owner[:, None] != self.blocks.owner[spare]
            )
            replaced = (df == -1) & np.isin(terms, owner[takes_over.any(axis=1)])
            change[replaced] = df[replaced] = 0
            delicate &= ~replaced
        for position in np.flatnonzero(delicate):
            change[position], df[position] = self._removal(terms[position], spare)
        return change, df

    def _removal(self, term: int, spare: np.ndarray) -> tuple[float, int]:
        basis = self.basis
        duals = basis.dual[self.blocks.owner[basis.active] == term]
        spare = spare[self.blocks.owner[spare] != term]
        count = len(duals)
        if not count:
            return 0.0, 0
        stacked = np.concatenate([duals.T, basis.columns(np.append(spare, -1))[: basis.rank]], axis=1)
        lost = lapack.dgeqrf(stacked, lwork=64 * stacked.shape[1])[0][:count, count:]
        if (np.abs(lost[:, :-1]) > basis.noise[spare]).any():
            # Another term's aliased columns may win some of the loss back. Only doing it can tell how much.
            trial = self.copy()
            trial._products = None
            trial.remove([term])
            return (trial.deviance - self.deviance) / basis.units, trial.df - self.df
        return float(lost[:, -1] @ lost[:, -1]), -count
