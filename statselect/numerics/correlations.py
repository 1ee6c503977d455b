"""The correlations of a fit's columns: how far they inflate each term's variance, and their condition number."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from statselect.numerics.absorbed import AbsorbedProducts
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.solution import Solution

# Up to this many columns, every singular value costs less than iterating for two.
_FEW_COLUMNS = 200


class Correlations:
    def __init__(self, products: CrossProducts, solution: Solution) -> None:
        self.products = products
        self.columns = solution.columns
        self.lengths = products.norms()[0][solution.columns]
        # A root of the inverse of the centred cross-products.
        self.inverse = solution.root[1:]

    def log_inflation(self, term: np.ndarray) -> float:
        """Fox and Monette's ratio for a mask of the columns: det(its correlations) × det(its block of the inverse)."""
        if not term.any():
            return 0.0
        inverse = self.inverse[np.flatnonzero(term)]
        if isinstance(inverse, LevelRoot):
            if inverse.own.nnz:
                return self._of_absorbed_factor(term, inverse)
            inverse = inverse.left
        root = self.products.take(self.columns[term]).root[:, :-1]
        return _log_volume(root / self.lengths[term]) + _log_volume(inverse * self.lengths[term, None])

    def condition_number(self) -> float:
        count = len(self.columns)
        if count <= _FEW_COLUMNS:
            root = self.products.take(self.columns).root[:, :-1] / self.lengths
            spectrum = np.linalg.svd(root, compute_uv=False) if count else np.ones(1)
            return float(spectrum[0] / spectrum[-1])
        largest = _largest_eigenvalue(self._times_correlations, count)
        return float(np.sqrt(largest * _largest_eigenvalue(self._times_inverse, count)))

    def _of_absorbed_factor(self, term: np.ndarray, inverse: LevelRoot) -> float:
        """Both blocks are a diagonal and a few directions, and the two diagonals' determinants cancel."""
        assert isinstance(self.products, AbsorbedProducts)
        shares = self.products.mean[self.columns[term]]
        shared = inverse.left / inverse.own.sum(axis=1)[:, None]
        return float(np.log1p(-shares.sum()) + np.log1p(np.linalg.svd(shared, compute_uv=False) ** 2).sum())

    def _times_correlations(self, values: np.ndarray) -> np.ndarray:
        every = np.zeros(len(self.products.mean))
        every[self.columns] = values / self.lengths
        return self.products.times(every)[self.columns] / self.lengths

    def _times_inverse(self, values: np.ndarray) -> np.ndarray:
        return self.inverse @ ((values * self.lengths) @ self.inverse) * self.lengths


def _log_volume(matrix: np.ndarray) -> float:
    return float(2 * np.log(np.linalg.svd(matrix, compute_uv=False)).sum())


def _largest_eigenvalue(times: Callable[[np.ndarray], np.ndarray], size: int) -> float:
    start = np.random.default_rng(0).normal(size=size)
    operator = LinearOperator((size, size), times, dtype=float)
    return float(eigsh(operator, 1, v0=start, tol=1e-9, return_eigenvectors=False)[0])
