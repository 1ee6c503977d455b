"""Columns grouped into terms, and the gain from each narrow group in one banded Cholesky factorisation."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

# A wider term needs a decomposition of its own at every step of a search.
WIDEST_IN_BAND = 40


class Blocks:
    """Term t has the columns from `starts[t]` up to `starts[t + 1]`."""

    def __init__(self, widths: np.ndarray) -> None:
        self.widths = np.asarray(widths, dtype=np.intp)
        self.starts = np.concatenate([[0], np.cumsum(self.widths)])
        self.owner = np.repeat(np.arange(len(self.widths)), self.widths)
        self.all_single = bool((self.widths == 1).all())
        self._without: dict[int, Blocks] = {}

    def __len__(self) -> int:
        return len(self.widths)

    def columns(self, terms: np.ndarray | list[int]) -> np.ndarray:
        """The columns of these terms, in the order given."""
        if self.all_single:
            return np.array(terms, dtype=np.intp)
        widths = self.widths[terms]
        return np.repeat(self.starts[terms] - np.cumsum(widths) + widths, widths) + np.arange(widths.sum())

    def without(self, term: int) -> "Blocks":
        """The same terms, with no columns in one."""
        if term not in self._without:
            self._without[term] = Blocks(np.where(np.arange(len(self)) == term, 0, self.widths))
        return self._without[term]

    @cached_property
    def band(self) -> "Band":
        return Band(self, np.flatnonzero((self.widths > 1) & (self.widths <= WIDEST_IN_BAND)))


class Band:
    """The cross-products within each of some terms form a block-diagonal matrix, which LAPACK stores as a band."""

    def __init__(self, blocks: Blocks, terms: np.ndarray) -> None:
        self.terms = terms
        self.columns = blocks.columns(terms)
        widths = blocks.widths[terms]
        self.starts = np.cumsum(widths) - widths
        self.depth = int(widths.max(initial=1))
        reach = np.repeat(self.starts + widths, widths) - np.arange(len(self.columns))
        self.position, self.offset = np.nonzero(np.arange(self.depth) < reach[:, None])
        self.left = self.columns[self.position]
        self.right = self.columns[self.position + self.offset]

    def cross_products(self, rows: np.ndarray) -> np.ndarray:
        total = np.zeros(len(self.left))
        for start in range(0, len(rows) if len(total) else 0, 32):
            chunk = rows[start : start + 32]
            total += np.einsum("ij,ij->j", chunk.take(self.left, axis=1), chunk.take(self.right, axis=1))
        return total

    def gains(self, products: np.ndarray, with_y: np.ndarray, ignored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sum of squares that each term explains without its `ignored` columns, and its smallest pivot."""
        stored = np.zeros((len(self.columns), self.depth))
        stored[self.position, self.offset] = products
        # A huge diagonal makes a column inert; a tiny one lets an alias show itself without stopping LAPACK.
        stored[:, 0] += np.where(ignored[self.columns], 1e30, 1e-13)
        lower, failed = lapack.dpbtrf(stored.T, lower=1, overwrite_ab=1)
        if failed:
            return np.zeros(len(self.terms)), np.zeros(len(self.terms))
        explained = lapack.dtbtrs(lower, with_y[self.columns, None], uplo="L")[0][:, 0]
        return np.add.reduceat(explained**2, self.starts), np.minimum.reduceat(lower[0], self.starts) ** 2
