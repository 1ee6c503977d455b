"""A root of a Gram matrix: ten times faster than QR on the rows, and taken only where it is as good.

A Gram matrix loses as many digits as its smallest scaled pivot has leading zeros. So a column that the others nearly
explain is replaced by what they leave of it, measured in the rows, which is well separated from them. A column that
they explain more nearly still must prove in the rows to be an exact alias.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

_SMALLEST_SAFE_PIVOT = 1e-6
_SMALLEST_MENDED_PIVOT = 1e-10
_MOST_MENDED = 50
_EXACT_ALIAS = 1e-11


class Rows(Protocol):
    """What the Gram matrix was made from. A mixture has a coefficient for each column."""

    def length(self, mixture: np.ndarray) -> float: ...

    def products(self, mixtures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each mixture: its products with the columns, and with the mixtures."""


@dataclass(frozen=True)
class DenseRows:
    matrix: np.ndarray

    def length(self, mixture: np.ndarray) -> float:
        return float(np.linalg.norm(self.matrix @ mixture))

    def products(self, mixtures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = mixtures @ self.matrix.T
        return values @ self.matrix, values @ values.T


def root_of_gram(gram: np.ndarray, scale: np.ndarray, rows: Rows) -> np.ndarray | None:
    """None where only QR will do. `scale` has the lengths that the products were rounded at."""
    upper, order = _pivoted(gram, scale, _SMALLEST_MENDED_PIVOT)
    rank = int(np.count_nonzero(upper.diagonal() ** 2 > _SMALLEST_SAFE_PIVOT))
    root = None
    if rank and 0 < len(upper) - rank <= _MOST_MENDED:
        root = _mended_root(gram, scale, rows, upper[:rank, : len(upper)], order)
    return _checked_root(upper[:rank], order, scale, rows.length) if root is None else root


def _checked_root(
    upper: np.ndarray, order: np.ndarray, scale: np.ndarray, length_of: Callable[[np.ndarray], float]
) -> np.ndarray | None:
    """The root that the safe pivots give, if each other column is an exact alias."""
    rank = len(upper)
    doubtful = rank + np.flatnonzero(scale[order[rank:]])
    if len(doubtful):
        # Only the rows can tell an exact alias from a near one: the Gram matrix has rounded the difference away.
        # One arbitrary mixture of the relations holds only if they all do.
        mixture = 1 + np.random.default_rng(0).random(len(doubtful))
        relation = np.zeros(len(scale))
        relation[order[doubtful]] = -mixture
        if rank:
            relation[order[:rank]] = lapack.dtrtrs(upper[:, :rank], upper[:, doubtful] @ mixture)[0]
        if length_of(relation / _divisor(scale)) > _EXACT_ALIAS:
            return None
    return upper[:, np.argsort(order)] * scale


def _mended_root(
    gram: np.ndarray, scale: np.ndarray, rows: Rows, upper: np.ndarray, order: np.ndarray
) -> np.ndarray | None:
    """`upper` has a row for each safe column, and a column for each of those and then for each near one."""
    rank = len(upper)
    safe = order[:rank]
    near = order[rank : upper.shape[1]]
    # A row for each near column: the mixture of the safe ones that explains it.
    explained = np.zeros((len(near), len(scale)))
    slopes = lapack.dtrtrs(upper[:, :rank], upper[:, rank:])[0]
    explained[:, safe] = slopes.T * scale[near, None] / scale[safe]
    residuals = -explained
    residuals[np.arange(len(near)), near] = 1

    with_columns, among_themselves = rows.products(residuals)
    with_columns[:, near] = among_themselves
    gram = gram.copy()
    gram[near] = with_columns
    gram[:, near] = with_columns.T
    scale = scale.copy()
    scale[near] = np.sqrt(among_themselves.diagonal())
    upper, order = _pivoted(gram, scale, _SMALLEST_SAFE_PIVOT)
    root = _checked_root(upper, order, scale, lambda mixture: rows.length(mixture - mixture[near] @ explained))
    if root is not None:
        root[:, near] += root @ explained.T
    return root


def _pivoted(gram: np.ndarray, scale: np.ndarray, smallest: float) -> tuple[np.ndarray, np.ndarray]:
    """Cholesky's factor for the scaled columns, with a row for each pivot above `smallest`; and the columns' order."""
    divisor = _divisor(scale)
    scaled = gram / divisor / divisor[:, None]
    upper, order, rank, _ = lapack.dpstrf(scaled, tol=smallest)
    # LAPACK takes its first pivot however small.
    rank = rank if np.diagonal(scaled).max() > smallest else 0
    return np.triu(upper[:rank]), order - 1


def _divisor(scale: np.ndarray) -> np.ndarray:
    return np.where(scale > 0, scale, 1.0)
