"""A generalised linear model that terms enter and leave.

Rank does not depend on the working weights, so a least-squares model of the same columns keeps track of it.
One Newton step towards a neighbouring model gives means that satisfy that model's score equations, and so a
lower bound on its deviance. A search then fits only the neighbours whose bound could win.
"""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.newton import DEVIANCE_FLOOR, SAFE_PIVOT, Maximum, Observations, cholesky

_VALUES_AT_ONCE = 2**18
# A start beyond this has rows whose fitted variance is too small to steer Newton's method.
_FAR_OUT = 15


class GeneralisedLinear:
    floor = DEVIANCE_FLOOR

    def __init__(
        self, rows: Observations, columns: np.ndarray, cross_products: CrossProducts, blocks: Blocks, intercept: bool
    ) -> None:
        """`columns` is the design, with a last row that is overwritten by the intercept's. `factor` is its factor."""
        self.rows, self.blocks, self.intercept = rows, blocks, intercept
        self.columns, cross_products = np.ascontiguousarray(columns), cross_products.about(intercept)
        self.ranks = LeastSquares(cross_products, blocks)
        self.centre, self.spread = (
            cross_products.mean[:-1],
            self.ranks.basis.scale[:-1] / np.sqrt(cross_products.weight),
        )
        self.columns[:-1] -= self.centre[:, None]
        self.columns[:-1] /= self.spread[:, None]
        self.columns[-1] = 1
        self._fitted: dict[bytes, Maximum] = {}
        self._start: np.ndarray | None = None
        self._refit()

    @property
    def terms(self) -> np.ndarray:
        return self.ranks.terms

    @terms.setter
    def terms(self, terms: np.ndarray) -> None:
        self.ranks.terms = terms

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.ranks = self.ranks.copy()
        return twin

    def add(self, terms: list[int] | np.ndarray) -> None:
        self.ranks.add(terms)
        self._refit()

    def remove(self, terms: list[int] | np.ndarray) -> None:
        self.ranks.remove(terms)
        self._refit()

    def fitted(self) -> LinearModel:
        standardised = self._spread_out(self.maximum.coefficients)
        slopes = standardised[:-1] / self.spread
        return LinearModel.of(standardised[-1] - self.centre @ slopes, slopes)

    def runaway_columns(self) -> np.ndarray:
        """The columns whose estimates are infinite, -1 for the intercept. Newton's step there never shrinks."""
        step = self.rows.step(self.columns[self.used], self.maximum.predictor)[0]
        size = np.abs(step @ self.columns[self.used]).max()
        if self.deviance > self.floor and size < 0.05:
            return np.empty(0, dtype=np.intp)
        if self.deviance <= self.floor and self.rows.y.min() == 0 and not self.rows.family.conjugate(self.rows.y).any():
            return self.used
        spread_out = self._spread_out(step)
        moves = np.abs(spread_out) * np.abs(self.columns).max(axis=1)
        moves[-1] = abs(spread_out[-1] - spread_out[:-1] @ (self.centre / self.spread))
        return self.used[moves[self.used] > max(1e-3 * size, 1e-4)]

    def trial(self, term: int) -> tuple[float, int]:
        if self.terms[term]:
            ranks = self.ranks.copy()
            ranks.remove([term])
            active = ranks.basis.active
        else:
            active = np.append(self.ranks.basis.active, self.ranks.entering_columns(term)[0])
        return self._fit(self._with_intercept(active)).deviance, len(active)

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        df = self.ranks.trials(terms)[1]
        exact = df == self.df
        # A smaller model never fits better.
        deviance = np.where(exact | self.terms[terms], self.deviance, self.floor)
        mean, variance = self.rows.linearised(self.maximum.predictor)
        open_positions = np.flatnonzero(~exact)
        for positions, changes in self._newton_steps(terms[open_positions], df[open_positions], mean, variance):
            bound = self.rows.least_deviance(mean + variance * changes) - 1e-7 * self.deviance
            deviance[open_positions[positions]] = np.maximum(deviance[open_positions[positions]], bound)
        return deviance, df, exact

    def _newton_steps(
        self, terms: np.ndarray, df: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions in `terms`, and for each the change to the predictor. Ill-conditioned moves are passed over."""
        working, residual = self.rows.weights * variance, self.rows.weights * (self.rows.y - mean)
        inside = self.columns[self.used]
        weighted = inside * working
        upper = cholesky(weighted @ inside.T) if len(inside) else None
        if upper is None:
            return
        inverse = lapack.dpotrs(upper, np.eye(len(upper)))[0]
        own_step = inverse @ (inside @ residual)
        own_change, batch = own_step @ inside, max(1, _VALUES_AT_ONCE // len(mean))

        def unexplained(columns: np.ndarray) -> np.ndarray:
            block = self.columns[columns]
            return block - (block @ weighted.T @ inverse) @ inside

        single = ~self.terms[terms] & (self.blocks.widths[terms] == 1)
        for start in range(0, np.count_nonzero(single), batch):
            positions = np.flatnonzero(single)[start : start + batch]
            left = unexplained(self.blocks.starts[terms[positions]])
            pivots = (left * left) @ working
            safe = pivots > SAFE_PIVOT * working.sum()
            yield positions[safe], own_change + left[safe] * (left[safe] @ residual / pivots[safe])[:, None]
        owner = np.where(self.used < 0, -1, np.append(self.blocks.owner, -1)[self.used])
        for position in np.flatnonzero(~single):
            if not self.terms[terms[position]]:
                left = unexplained(self.ranks.entering_columns(terms[position])[0])
                if (upper := cholesky((left * working) @ left.T)) is not None:
                    yield np.array([position]), own_change + lapack.dpotrs(upper, left @ residual)[0] @ left
            elif (own := owner == terms[position]).sum() == self.df - df[position]:
                forced = np.linalg.solve(inverse[own][:, own], (self.maximum.coefficients + own_step)[own])
                yield np.array([position]), own_change - (forced @ inverse[own]) @ inside

    def _with_intercept(self, active: np.ndarray) -> np.ndarray:
        return np.sort(np.append(active, -1) if self.intercept else active)

    def _spread_out(self, values: np.ndarray) -> np.ndarray:
        every = np.zeros(len(self.columns))
        every[self.used] = values
        return every

    def _fit(self, used: np.ndarray) -> Maximum:
        if used.tobytes() not in self._fitted:
            start = None if self._start is None else self._start[used]
            self._fitted = dict(list(self._fitted.items())[-8:])
            self._fitted[used.tobytes()] = self.rows.fit(self.columns[used], start)
        return self._fitted[used.tobytes()]

    def _refit(self) -> None:
        self.used = self._with_intercept(self.ranks.basis.active)
        self.maximum = self._fit(self.used)
        self.deviance, self.df = self.maximum.deviance, self.ranks.df
        steady = np.abs(self.maximum.coefficients[self.used >= 0]).max(initial=0) < _FAR_OUT
        self._start = self._spread_out(self.maximum.coefficients) if steady else None
