"""The treatment coding of a factor of many levels, whose matrix would be nearly all zeros."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

# A factor with more columns than this is wide. A narrower one's coding is a plain matrix, which is quicker to look up.
WIDE = 64


@dataclass(frozen=True)
class Indicators:
    """A column for each level but the reference, if there is one. It reads as a matrix of columns by levels."""

    n_levels: int
    reference: int | None

    def __len__(self) -> int:
        return self.n_levels - (self.reference is not None)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.take(np.arange(self.n_levels), axis=1)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_levels

    @cached_property
    def levels(self) -> np.ndarray:
        """The level that each column marks."""
        return np.flatnonzero(self.any(axis=0))

    def any(self, axis: int) -> np.ndarray:
        """Along axis 0, which levels have a column."""
        return np.arange(self.n_levels) != self.reference if axis == 0 else np.ones(len(self), dtype=bool)

    def take(self, codes: np.ndarray, axis: int) -> np.ndarray:
        """The dummies of some rows, a row for each column."""
        assert axis == 1
        return (self.levels[:, None] == codes % self.n_levels).astype(float)


FactorCoding = np.ndarray | Indicators


def as_sparse(coding: FactorCoding) -> sparse.csr_array:
    """A row for each design column and a column for each level."""
    if isinstance(coding, Indicators):
        return sparse.csr_array((np.ones(len(coding)), coding.levels, np.arange(len(coding) + 1)), shape=coding.shape)
    return sparse.csr_array(coding)
