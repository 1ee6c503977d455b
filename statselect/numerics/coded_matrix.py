"""A design matrix whose factors stay level codes.

Its columns are a sparse `recipe` times some base columns: the numbers, a column of ones, and an indicator for each
level of each factor. The indicators are never built. Their products are sums by level, and Xβ is a lookup.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Coded:
    """Each row's level. In an interaction with numbers, a row has their product in `values` where it would have 1."""

    codes: np.ndarray
    n_levels: int
    values: np.ndarray | None = None

    def times(self, weights: np.ndarray | None) -> np.ndarray | None:
        if self.values is None or weights is None:
            return weights if self.values is None else self.values
        return self.values * weights

    def indicators(self, weights: np.ndarray | None = None) -> sparse.csc_array:
        """Levels by rows."""
        count = len(self.codes)
        values = self.times(weights)
        stored = np.ones(count) if values is None else values
        return sparse.csc_array((stored, self.codes, np.arange(count + 1)), shape=(self.n_levels, count))

    def sums(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.codes, self.times(weights), self.n_levels)

    def table(self, other: "Coded", weights: np.ndarray | None) -> np.ndarray:
        """The weighted products of these indicators with the other's."""
        pairs = self.codes * other.n_levels
        pairs += other.codes
        shape = self.n_levels, other.n_levels
        return np.bincount(pairs, other.times(self.times(weights)), shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class CodedMatrix:
    # A row for each row of the data. The last column holds ones.
    numbers: np.ndarray
    factors: list[Coded]
    # A row for each column of the matrix, and a column for each of `numbers` and then for each level.
    recipe: sparse.csr_array

    @cached_property
    def _spans(self) -> list[slice]:
        """Where each factor's levels are among the base columns."""
        edges = np.cumsum([self.numbers.shape[1], *(factor.n_levels for factor in self.factors)]).tolist()
        return list(map(slice, edges[:-1], edges[1:]))

    def take(self, columns: np.ndarray) -> "CodedMatrix":
        """Some columns. The numbers and the factors that they do not use are left behind."""
        recipe = self.recipe[columns]
        count = self.numbers.shape[1]
        used = np.bincount(recipe.indices, minlength=recipe.shape[1]) > 0
        used[count - 1] = True
        for span in self._spans:
            used[span] = used[span].any()
        if used.all():
            return replace(self, recipe=recipe)
        numbers = self.numbers if used[:count].all() else self.numbers.compress(used[:count], axis=1)
        factors = [factor for factor, span in zip(self.factors, self._spans, strict=True) if used[span.start]]
        return type(self)(numbers, factors, recipe[:, np.flatnonzero(used)])

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """Xβ. A row of coefficients for each of several models gives a row for each."""
        return self._base_combination((self._transposed_recipe @ coefficients.T).T)

    def dot(self, values: np.ndarray) -> np.ndarray:
        """X'r."""
        return self.recipe @ self._base_dot(values)

    def gram(self, weights: np.ndarray | None) -> np.ndarray:
        """X'WX, for weights that are not negative."""
        return self.recipe @ (self.recipe @ self._base_gram(weights)).T

    def _base_combination(self, coefficients: np.ndarray) -> np.ndarray:
        total = coefficients[..., : self.numbers.shape[1]] @ self.numbers.T
        for factor, span in zip(self.factors, self._spans, strict=True):
            effects = coefficients[..., span].take(factor.codes, axis=-1)
            total += effects if factor.values is None else effects * factor.values
        return total

    def _base_dot(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values @ self.numbers, *(factor.sums(values) for factor in self.factors)])

    def _base_gram(self, weights: np.ndarray | None) -> np.ndarray:
        count = self.numbers.shape[1]
        size = self.recipe.shape[1]
        base = np.zeros((size, size))
        weighted = self.numbers if weights is None else self.numbers * np.sqrt(weights)[:, None]
        base[:count, :count] = weighted.T @ weighted
        placed = list(zip(self.factors, self._spans, strict=True))
        for factor, span in placed:
            base[span, :count] = factor.indicators(weights) @ self.numbers
            base[:count, span] = base[span, :count].T
            squares = base[span, count - 1] if factor.values is None else factor.sums(factor.times(weights))
            np.fill_diagonal(base[span, span], squares)
        for (first, down), (second, across) in combinations(placed, 2):
            base[down, across] = first.table(second, weights)
            base[across, down] = base[down, across].T
        return base

    def sums_by(self, factor: Coded, weights: np.ndarray | None) -> np.ndarray:
        """Each column's weighted sum in each level of another factor: columns by levels."""
        tables = [own.table(factor, weights) for own in self.factors]
        return self.recipe @ np.vstack([(factor.indicators(weights) @ self.numbers).T, *tables])

    def sparse(self) -> Any:
        """A sparse array with a row for each column."""
        base = [sparse.csr_array(self.numbers.T), *(factor.indicators().tocsr() for factor in self.factors)]
        return self.recipe @ sparse.vstack(base, format="csr")

    def dense(self) -> np.ndarray:
        """An array with a row for each column."""
        out = self.recipe[:, : self.numbers.shape[1]] @ np.ascontiguousarray(self.numbers.T)
        for factor, span in zip(self.factors, self._spans, strict=True):
            own = (self.recipe[:, span] @ factor.indicators()).tocoo()
            out[own.row, own.col] += own.data
        return out

    @cached_property
    def _transposed_recipe(self) -> Any:
        return self.recipe.T
