"""All that least squares needs to know about a set of rows, in a size that does not grow with them.

For the centred, weighted matrix A = [X y], a root is any short matrix R with R'R = A'A. Every residual sum of
squares of A is the same in R. Roots of separate rows merge by stacking, so folds and partitions cost nothing extra.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from statselect.numerics.gram_root import DenseRows, root_of_gram

# Below this many multiplications QR costs nothing, and it is the more accurate.
_SMALL = 1_000_000


@dataclass(eq=False)
class CrossProducts:
    root: np.ndarray
    mean: np.ndarray
    weight: float
    rows: int
    # The columns of [X y] that were stored in single precision, if any were.
    coarse: np.ndarray | None = None
    # Where a factor has been absorbed, the `norms` from before. Rounding is in proportion to those.
    former_norms: tuple[np.ndarray, np.ndarray] | None = None
    # Whether they are for a model without an intercept.
    about_zero: bool = False

    @staticmethod
    def of(columns: np.ndarray, weights: np.ndarray | None = None) -> "CrossProducts":
        """Reduce a block with a row for each column of [X y]. The block is overwritten."""
        count = columns.shape[1]
        mean = centre(columns, weights)
        if weights is not None:
            columns *= np.sqrt(weights)
        return CrossProducts(compress(columns.T), mean, float(count if weights is None else weights.sum()), count)

    @staticmethod
    def merged(parts: Sequence["CrossProducts"]) -> "CrossProducts":
        parts = [part for part in parts if part.rows] or parts[:1]
        return parts[0] if len(parts) == 1 else parts[0]._stacked(parts)

    def _stacked(self, parts: Sequence["CrossProducts"]) -> "CrossProducts":
        weights = np.array([part.weight for part in parts])
        means = np.array([part.mean for part in parts])
        mean = means[0] + weights @ (means - means[0]) / weights.sum()
        stacked = np.vstack([*(part.root for part in parts), np.sqrt(weights)[:, None] * (means - mean)])
        return CrossProducts(compress(stacked), mean, float(weights.sum()), sum(part.rows for part in parts))

    def about(self, intercept: bool) -> "CrossProducts":
        """The cross-products about the means if the model has an intercept, and about zero if not."""
        if intercept:
            return self
        root = np.vstack([self.root, np.sqrt(self.weight) * self.mean])
        return replace(self, root=root, mean=0 * self.mean, about_zero=True)

    def with_coarse(self, coarse: np.ndarray | None) -> "CrossProducts":
        return replace(self, coarse=coarse)

    def take(self, columns: np.ndarray) -> "CrossProducts":
        """Keep these columns of X, and y."""
        kept = np.append(columns, -1).astype(np.intp)
        coarse = None if self.coarse is None else self.coarse[kept]
        former = self.former_norms and (self.former_norms[0][kept], self.former_norms[1][kept])
        return replace(self, root=self.root[:, kept], mean=self.mean[kept], coarse=coarse, former_norms=former)

    def condensed(self, columns: np.ndarray) -> tuple["CrossProducts", np.ndarray]:
        """`take` for those who need only the residual sums of squares of whole terms, and the columns that it kept."""
        return self.take(columns), columns

    def norms(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's length after centring, and before."""
        centred = np.sqrt(np.einsum("ij,ij->j", self.root, self.root))
        return centred, np.hypot(centred, np.sqrt(self.weight) * self.mean)

    def times(self, values: np.ndarray) -> np.ndarray:
        """The cross-products times a value for each column."""
        return (self.root @ values) @ self.root

    def squared_lengths(self, constants: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The weighted sum of squares of each constant plus its row of `coefficients` times [X y]."""
        centred = self.root @ coefficients.T
        return np.einsum("ij,ij->j", centred, centred) + self.weight * (constants + coefficients @ self.mean) ** 2

    def squared_errors(self, intercepts: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The weighted sum of squared errors on these rows of each model, a row of `coefficients`."""
        return self.squared_lengths(intercepts, np.column_stack([coefficients, np.full(len(coefficients), -1.0)]))


def centre(columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Take its mean from each row of a block, in place, and return the means."""
    if weights is None:
        mean = columns.sum(axis=1) / max(columns.shape[1], 1)
        columns -= mean[:, None]
        return mean
    mean = np.zeros(len(columns))
    # The second pass removes the rounding of the first, which would pass for variation.
    for _ in range(2):
        shift = columns @ weights / (weights.sum() or 1.0)
        columns -= shift[:, None]
        mean += shift
    return mean


def compress(matrix: np.ndarray) -> np.ndarray:
    """Return a root with no more rows than columns. It may be the matrix itself."""
    rows, columns = matrix.shape
    if rows <= columns:
        return matrix
    if rows * columns**2 <= _SMALL:
        return triangle(matrix)
    gram = matrix.T @ matrix
    root = root_of_gram(gram, np.sqrt(np.diagonal(gram)), DenseRows(matrix))
    return triangle(matrix) if root is None else root


def triangle(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition."""
    size = min(matrix.shape)
    if size <= 32:
        return np.triu(lapack.dgeqrf(matrix)[0][:size]) if size else matrix[:0]
    return np.triu(lapack.dgeqrt(32, matrix)[0][:size])


class Downdater:
    """The cross-products of all rows but one, by a rank-one change to the root of them all."""

    def __init__(self, columns: np.ndarray, weights: np.ndarray) -> None:
        self.weights = weights
        self.weight = float(weights.sum())
        self.mean = columns @ weights / self.weight
        self.centred = columns.T - self.mean
        basis, upper = np.linalg.qr(np.sqrt(weights)[:, None] * np.column_stack([np.ones(len(weights)), self.centred]))
        self.basis = basis[:, 1:]
        self.root = upper[1:, 1:]

    def without(self, row: int) -> CrossProducts | None:
        """None if the row alone carries some direction, where a downdate would leave only rounding."""
        weight = self.weight - self.weights[row]
        direction = self.basis[row] * np.sqrt(self.weight / weight)
        remaining = 1 - direction @ direction
        if remaining < 1e-4:
            return None
        root = self.root - np.outer(direction / (1 + np.sqrt(remaining)), direction @ self.root)
        return CrossProducts(
            root, self.mean - self.centred[row] * self.weights[row] / weight, weight, len(self.weights) - 1
        )
