"""The search's current model, as the rows see it. Every vector is centred, and scaled by the roots of the weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from statselect.methods.discovery.ensemble import Target
from statselect.numerics.cross_products import CrossProducts

# The smooth estimate is taken at its word if the response has at least this slope on what it adds to the model.
_BORNE_OUT = 0.5
_RIDGE = 1e-9
# A column with less than this share of its variance left is an alias. Single precision resolves no less.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Outsiders:
    """Columns beside the model: their coordinates in its basis, and what it leaves of them."""

    coordinates: np.ndarray
    left: np.ndarray


class Current:
    """`basis` has an orthonormal row for each of the model's columns."""

    def __init__(self, columns: np.ndarray, target: Target, copies: np.ndarray, trust: float) -> None:
        """`trust` is the most that the search may aim at the smooth estimate in place of the response."""
        design = columns.astype(float)
        self._lower = np.linalg.cholesky(design @ design.T + _RIDGE * np.eye(len(design)))
        self._inverse = lapack.dtrtri(self._lower, lower=True)[0] if len(design) else self._lower
        self.basis = self._inverse.astype(np.float32) @ columns
        coordinates = target.whitened @ design.T @ self._inverse.T
        self.residual, beyond = target.whitened - coordinates @ self._inverse @ design
        self.weights = weights = target.weights
        units = copies.sum()
        variance = (weights / copies) @ self.residual**2 / weights.sum()
        self.dispersion = max(variance * units / max(units - len(design) - 1, 1), target.least_dispersion)
        self.leverage = (np.einsum("ij,ij->j", self.basis, self.basis) + weights / weights.sum()) / copies
        # What the smooth estimate adds to the model counts only as far as the response bears it out.
        slope = beyond @ self.residual / (beyond @ beyond + 1e-300)
        smooth_share = trust * min(max(slope / _BORNE_OUT, 0), 1)
        # The aim, in units of the noise: its coordinates, and what the model leaves of it.
        spread = np.sqrt(self.dispersion)
        self.aim = np.array([1 - smooth_share, smooth_share]) @ coordinates / spread
        self.score = ((smooth_share * beyond + (1 - trust) * self.residual) / spread).astype(np.float32)
        # For each column, the coordinates of the unit vector that the model would lose without it.
        self.own_directions = (self._inverse / np.linalg.norm(self._inverse, axis=0)).T

    @property
    def rss(self) -> float:
        return float(self.residual @ self.residual)

    @property
    def press(self) -> float:
        """The sum of squared leave-one-out errors."""
        return float(np.sum((self.residual / np.maximum(1 - self.leverage, 1e-6)) ** 2))

    @property
    def slopes(self) -> np.ndarray:
        """Those of the columns, in the fit to the aim."""
        return self.aim @ self._inverse

    @property
    def independent(self) -> np.ndarray:
        """The columns that are no alias of those before them."""
        return np.flatnonzero(np.diagonal(self._lower) ** 2 > _ROUNDING)

    @property
    def no_outsiders(self) -> Outsiders:
        return self.beside(self.basis[:0])

    def beside(self, columns: np.ndarray) -> Outsiders:
        """This overwrites the columns."""
        coordinates = columns @ self.basis.T
        if coordinates.size:
            columns = blas.sgemm(-1.0, self.basis.T, coordinates.T, 1.0, columns.T, overwrite_c=True).T
        return Outsiders(coordinates, columns)

    def cross_products(self, outsiders: Outsiders) -> CrossProducts:
        """Of the model's columns, the outsiders and the aim. Only what the model leaves needs a new decomposition."""
        left = outsiders.left
        length = float(np.linalg.norm(self.score)) or 1.0
        gram = np.ones((len(left) + 1, len(left) + 1))
        gram[:-1, :-1] = left @ left.T
        gram[:-1, -1] = gram[-1, :-1] = left @ self.score / length
        upper, order, rank, _ = lapack.dpstrf(gram, tol=_ROUNDING)
        inside = len(self.basis)
        root = np.zeros((inside + rank, inside + len(gram)))
        root[:inside] = np.column_stack([self._lower.T, outsiders.coordinates.T, self.aim])
        root[inside:, inside + order - 1] = np.triu(upper[:rank])
        root[inside:, -1] *= length
        return CrossProducts(root, np.zeros(root.shape[1]), float(len(self.score)), len(self.score))
