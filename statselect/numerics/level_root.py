"""A root of a covariance matrix over many levels, which is never multiplied out unless someone asks for an array."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsmr

_MOST_ITERATIONS = 600


@dataclass(frozen=True)
class LevelRoot:
    """The matrix `own + left @ right`: what each level's own rows contribute, and a few directions that all share."""

    own: sparse.csr_array
    left: np.ndarray
    right: np.ndarray

    # So that `array @ root` comes to `__rmatmul__`.
    __array_ufunc__ = None

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.own.toarray() + self.left @ self.right

    def __len__(self) -> int:
        return len(self.left)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), self.right.shape[1]

    def __getitem__(self, rows: Any) -> Any:
        """One row as an array, or several as a root."""
        if isinstance(rows, int | np.integer):
            return np.asarray(self[np.array([rows])])[0]
        return LevelRoot(self.own[rows], self.left[rows], self.right)

    def __mul__(self, number: float) -> "LevelRoot":
        return replace(self, own=self.own * number, left=self.left * number)

    def __truediv__(self, number: float) -> "LevelRoot":
        return self * (1 / number)

    def __matmul__(self, values: np.ndarray) -> np.ndarray:
        return self.own @ values + self.left @ (self.right @ values)

    def __rmatmul__(self, values: np.ndarray) -> np.ndarray:
        return values @ self.own + (values @ self.left) @ self.right

    def beside(self, other: "LevelRoot") -> "LevelRoot":
        """The root of the sum of two covariances that have the same `left`."""
        own = sparse.hstack([self.own, other.own], format="csr")
        return LevelRoot(own, self.left, np.hstack([self.right, other.right]))

    def squared_lengths(self, combinations: Any, shared: np.ndarray) -> np.ndarray:
        """Those of the rows of `combinations @ self`, where `shared` is `combinations @ left`."""
        combinations = _stored_sparsely(combinations)
        own = sparse.csr_array(combinations) @ self.own if self._overlaps(combinations) else None
        squares = abs(combinations) ** 2 @ self._own_squares if own is None else own.power(2).sum(axis=1)
        return self._with_shared(squares, combinations @ self._own_with_right, shared)

    def row_lengths(self) -> np.ndarray:
        return np.sqrt(self._with_shared(self._own_squares, self._own_with_right, self.left))

    def whitened_length(self, values: np.ndarray) -> float:
        """v' (RR')⁻¹ v, which is the squared length of the shortest w with Rw = v. NaN if RR' is singular."""
        lengths = self.row_lengths()
        bare = np.count_nonzero(self._own_squares <= (1e-7 * lengths) ** 2)
        if len(self) > self.shape[1] or bare > len(self.right):
            return np.nan
        # Scaled by their own parts, the rows are a few directions away from orthonormal, so few steps are needed.
        scale = np.maximum(np.sqrt(self._own_squares), 1e-3 * lengths)
        operator = LinearOperator(self.shape, lambda w: (self @ w) / scale, lambda v: (v / scale) @ self, dtype=float)
        target = values / scale
        shortest = lsmr(operator, target, atol=1e-13, btol=1e-13, conlim=1e9, maxiter=_MOST_ITERATIONS)[0]
        solved = np.linalg.norm(operator @ shortest - target) <= 1e-6 * np.linalg.norm(target)
        return float(shortest @ shortest) if solved else np.nan

    def _with_shared(self, own_squares: np.ndarray, own_with_right: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """‖a + b‖² = ‖a‖² + (2a + b)·b, for each row's own part a and its shared part b."""
        return np.maximum(
            own_squares + np.einsum("ij,ij->i", 2 * own_with_right + shared @ self._right_gram, shared), 0
        )

    def _overlaps(self, combinations: Any) -> bool:
        """Whether any combination has more than one level. A row of data never has."""
        has_own = (np.diff(self.own.indptr) > 0).astype(float)
        return bool(((combinations != 0) @ has_own).max(initial=0) > 1)

    @cached_property
    def _own_squares(self) -> np.ndarray:
        return self.own.power(2).sum(axis=1)

    @cached_property
    def _own_with_right(self) -> np.ndarray:
        return self.own @ self.right.T

    @cached_property
    def _right_gram(self) -> np.ndarray:
        return self.right @ self.right.T


def _stored_sparsely(combinations: Any) -> Any:
    """If they are nearly all zeros, as the contrasts of pairs of levels are. Those come in column order."""
    if not isinstance(combinations, np.ndarray):
        return combinations
    places = np.flatnonzero(combinations.T != 0)
    if len(places) > combinations.size / 20:
        return combinations
    columns, rows = np.divmod(places, len(combinations))
    return sparse.csr_array((combinations[rows, columns], (rows, columns)), combinations.shape)
