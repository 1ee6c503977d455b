"""All that least squares needs to know about a set of rows, in a size that does not grow with them.

For the centred, weighted matrix A = [X y], a root is any short matrix R with R'R = A'A. Every residual sum of
squares of A is the same in R. Roots of separate rows merge by stacking, so folds and partitions cost nothing extra.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

# Below this many multiplications QR costs nothing, and it is the more accurate.
_SMALL = 1_000_000
# A Gram matrix loses as many digits as its smallest scaled pivot has leading zeros.
_SMALLEST_SAFE_PIVOT = 1e-6
_EXACT_ALIAS = 1e-11


@dataclass(frozen=True)
class CrossProducts:
    root: np.ndarray
    mean: np.ndarray
    weight: float
    rows: int
    # The columns of [X y] that were stored in single precision, if any were.
    coarse: np.ndarray | None = None

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray | None = None) -> "CrossProducts":
        """Reduce a block with a row for each column of [X y]. The block is overwritten."""
        count = columns.shape[1]
        if weights is None:
            weight = float(count)
            mean = columns.sum(axis=1) / max(count, 1)
            columns -= mean[:, None]
        else:
            weight, mean = float(weights.sum()), np.zeros(len(columns))
            # The second pass removes the rounding of the first, which would pass for variation.
            for _ in range(2):
                shift = columns @ weights / (weight or 1.0)
                columns -= shift[:, None]
                mean += shift
            columns *= np.sqrt(weights)
        return cls(compress(columns.T), mean, weight, count)

    @classmethod
    def merged(cls, parts: Sequence["CrossProducts"]) -> "CrossProducts":
        parts = [part for part in parts if part.rows] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        weights, means = np.array([part.weight for part in parts]), np.array([part.mean for part in parts])
        mean = means[0] + weights @ (means - means[0]) / weights.sum()
        stacked = np.vstack([*(part.root for part in parts), np.sqrt(weights)[:, None] * (means - mean)])
        return cls(compress(stacked), mean, float(weights.sum()), sum(part.rows for part in parts))

    def about(self, intercept: bool) -> "CrossProducts":
        """The factor about the means if the model has an intercept, and about zero if not."""
        if intercept:
            return self
        return replace(self, root=np.vstack([self.root, np.sqrt(self.weight) * self.mean]), mean=0 * self.mean)

    def take(self, columns: np.ndarray) -> "CrossProducts":
        """Keep these columns of X, and y."""
        kept = np.append(columns, -1).astype(np.intp)
        coarse = None if self.coarse is None else self.coarse[kept]
        return replace(self, root=self.root[:, kept], mean=self.mean[kept], coarse=coarse)

    def norms(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's length after centring, and before."""
        centred = np.sqrt(np.einsum("ij,ij->j", self.root, self.root))
        return centred, np.hypot(centred, np.sqrt(self.weight) * self.mean)

    def squared_errors(self, intercepts: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The weighted sum of squared errors on these rows of each model, a row of `coefficients`."""
        centred = self.root[:, -1:] - self.root[:, :-1] @ coefficients.T
        bias = self.mean[-1] - intercepts - coefficients @ self.mean[:-1]
        return np.einsum("ij,ij->j", centred, centred) + self.weight * bias**2


def compress(matrix: np.ndarray) -> np.ndarray:
    """Return a root with no more rows than columns. It may be the matrix itself."""
    rows, columns = matrix.shape
    if rows <= columns:
        return np.asfortranarray(matrix)
    root = _root_from_gram(matrix) if rows * columns**2 > _SMALL else None
    return triangle(matrix) if root is None else root


def triangle(matrix: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition."""
    size = min(matrix.shape)
    if size <= 32:
        return np.triu(lapack.dgeqrf(matrix)[0][:size]) if size else matrix[:0]
    return np.triu(lapack.dgeqrt(32, matrix)[0][:size])


def _root_from_gram(matrix: np.ndarray) -> np.ndarray | None:
    """Ten times faster than QR. It gives up unless each column is either well separated or an exact alias."""
    gram = matrix.T @ matrix
    scale = np.sqrt(np.diagonal(gram))
    divisor = np.where(scale > 0, scale, 1.0)
    upper, order, rank, _ = lapack.dpstrf(gram / divisor / divisor[:, None], tol=_SMALLEST_SAFE_PIVOT)
    upper, order = np.triu(upper[:rank]), order - 1
    doubtful = rank + np.flatnonzero(scale[order[rank:]])
    if len(doubtful):
        # Only the rows can tell an exact alias from a near one: the Gram matrix has rounded the difference away.
        relations = np.zeros((len(scale), len(doubtful)))
        relations[order[:rank]] = lapack.dtrtrs(upper[:, :rank], upper[:, doubtful])[0]
        relations[order[doubtful], np.arange(len(doubtful))] = -1.0
        if np.linalg.norm(matrix @ (relations / divisor[:, None]), axis=0).max() > _EXACT_ALIAS:
            return None
    return upper[:, np.argsort(order)] * scale


class Downdater:
    """The factor of all rows but one, by a rank-one change to the factor of them all."""

    def __init__(self, columns: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.weight = weights, float(weights.sum())
        self.mean = columns @ weights / self.weight
        self.centred = columns.T - self.mean
        basis, upper = np.linalg.qr(np.sqrt(weights)[:, None] * np.column_stack([np.ones(len(weights)), self.centred]))
        self.basis, self.root = basis[:, 1:], upper[1:, 1:]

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
