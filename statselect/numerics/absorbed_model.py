"""Least squares with the widest factor absorbed: one small model of the other terms without it, and one beside it."""

import copy
from typing import Self

import numpy as np

from statselect.numerics.absorbed import AbsorbedProducts
from statselect.numerics.basis import Basis
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel


def least_squares(products: CrossProducts, blocks: Blocks) -> LeastSquares:
    """The empty model, which keeps a wide factor absorbed."""
    if isinstance(products, AbsorbedProducts):
        return AbsorbedLeastSquares(products, blocks)
    return LeastSquares(products, blocks)


class AbsorbedLeastSquares(LeastSquares):
    """`blocks`, `basis` and `entering_columns` number the columns as if the factor had none."""

    def __init__(self, products: AbsorbedProducts, blocks: Blocks) -> None:
        factor = products.factor
        present = np.flatnonzero(products.levelled.weights)
        self.cross_products = self._absorbed = products
        self.blocks = blocks.without(factor.term)
        self.terms = np.zeros(len(blocks), dtype=bool)
        # The level without a column. If the reference is absent, the last level is an alias and takes its place.
        self._bare = present[present == factor.coding.reference]
        if products.intercept and not len(self._bare):
            self._bare = present[-1:]
        self._factor_df = len(present) - len(self._bare)
        self._current = LeastSquares(products.pooled, self.blocks)
        # The model on the other side of the factor's move. It is shared between copies, and catches up when it must.
        self._other = LeastSquares(products.beside(self._bare), self.blocks)
        self.floor = self._current.floor
        self._settle()

    @property
    def basis(self) -> Basis:  # type: ignore[override]
        return self._current.basis

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.terms = self.terms.copy()
        twin._current = self._current.copy()
        return twin

    def fitted(self) -> LinearModel:
        factor = self._absorbed.factor
        levelled = self._absorbed.levelled
        others = self._current.fitted()
        effects = np.zeros(factor.coding.n_levels)
        if self._holds_factor:
            left = levelled.deviations @ np.append(-others.slopes, 1.0)
            if self._absorbed.intercept:
                effects = left - left[self._bare]
            else:
                effects = left + levelled.mean @ np.append(-others.slopes, 1.0)
            effects *= levelled.weights > 0
        return LinearModel.of(others.intercept, factor.spliced(others.slopes, effects[factor.coding.levels]))

    def add(self, terms: list[int] | np.ndarray) -> None:
        if others := self._cross_if_among(terms, entering=True):
            self._current.add(others)
        self.terms[terms] = True
        self._settle()

    def remove(self, terms: list[int] | np.ndarray) -> None:
        if others := self._cross_if_among(terms, entering=False):
            self._current.remove(others)
        self.terms[terms] = False
        self._settle()

    def trial(self, term: int) -> tuple[float, int]:
        if term == self._absorbed.factor.term:
            other = self._caught_up()
            return other.deviance, other.df + (0 if self._holds_factor else self._factor_df)
        deviance, df = self._current.trial(term)
        return deviance, df + self._absorbed_df

    def trials(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        others = terms != self._absorbed.factor.term
        deviance = np.empty(len(terms))
        df = np.empty(len(terms), dtype=np.intp)
        if others.any():
            deviance[others], df[others], _ = self._current.trials(terms[others])
            df[others] += self._absorbed_df
        if not others.all():
            deviance[~others], df[~others] = self.trial(self._absorbed.factor.term)
        return deviance, df, np.ones(len(terms), dtype=bool)

    def entering_columns(self, term: int) -> tuple[np.ndarray, float]:
        return self._current.entering_columns(term)

    @property
    def _holds_factor(self) -> bool:
        return bool(self.terms[self._absorbed.factor.term])

    @property
    def _absorbed_df(self) -> int:
        return self._factor_df if self._holds_factor else 0

    def _settle(self) -> None:
        self.deviance = self._current.deviance
        self.df = self._current.df + self._absorbed_df

    def _cross_if_among(self, terms: list[int] | np.ndarray, entering: bool) -> list[int]:
        """Change sides if the factor is one of these terms, and return the rest."""
        others = [term for term in terms if term != self._absorbed.factor.term]
        if len(others) < len(terms) and entering != self._holds_factor:
            self._current, self._other = self._caught_up().copy(), self._current
        return others

    def _caught_up(self) -> LeastSquares:
        wanted = self._current.terms
        held = self._other.terms
        if (wanted != held).any():
            other = self._other.copy()
            if (held & ~wanted).any():
                other.remove(np.flatnonzero(held & ~wanted))
            if (wanted & ~held).any():
                other.add(np.flatnonzero(wanted & ~held))
            self._other = other
        return self._other
