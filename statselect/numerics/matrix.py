"""All that a likelihood fit asks of a design matrix: Xβ, X'r and X'WX."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Matrix(Protocol):
    """The design columns, centred and scaled, and after them a column of ones."""

    def take(self, columns: np.ndarray) -> "Matrix": ...

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        """Xβ. A row of coefficients for each of several models gives a row for each."""

    def dot(self, values: np.ndarray) -> np.ndarray:
        """X'r."""

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """X'WX, for weights that are not negative."""

    def dense(self) -> np.ndarray:
        """An array with a row for each column. It must not be written to."""


@dataclass(frozen=True)
class Dense:
    values: np.ndarray

    @classmethod
    def standardised(cls, columns: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> "Dense":
        """`columns` has a row for each design column, and a spare one for the ones. It is overwritten."""
        columns = np.ascontiguousarray(columns)
        columns[:-1] -= centre[:, None]
        columns[:-1] *= 1 / spread[:, None]
        columns[-1] = 1
        return cls(columns)

    def take(self, columns: np.ndarray) -> "Dense":
        return Dense(self.values[columns])

    def combine(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients @ self.values

    def dot(self, values: np.ndarray) -> np.ndarray:
        return self.values @ values

    def gram(self, weights: np.ndarray) -> np.ndarray:
        weighted = self.values * np.sqrt(weights)
        return weighted @ weighted.T

    def dense(self) -> np.ndarray:
        return self.values
