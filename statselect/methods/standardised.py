"""What shrinkage and component methods share: standardised columns in, a path on the data's scale out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.numerics.basis import CLEARLY_INDEPENDENT, Basis
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.linear_model import LinearModel

GRID_POINTS = 100


@dataclass(frozen=True)
class Standardised:
    """‖y − xβ‖² is RSS/n, for the coefficients β of columns with variance 1. The `keep` terms are projected out."""

    candidates: Candidates
    cross_products: CrossProducts
    basis: Basis
    # The design columns that `x` holds: those that are not kept, constant, or explained by the kept ones.
    free: np.ndarray
    x: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates) -> "Standardised":
        layout = candidates.layout
        cross_products = candidates.sample.cross_products.about(layout.intercept)
        basis = Basis(cross_products)
        if layout.keep.any():
            basis.enter(basis.independent(layout.blocks.columns(layout.in_order(layout.keep)))[0])
        left = basis.work[basis.rank :]
        lengths = np.sqrt(np.einsum("ij,ij->j", left, left))
        substantial = lengths > np.minimum(100 * basis.noise, CLEARLY_INDEPENDENT)
        free = np.flatnonzero(substantial[:-1] & ~layout.keep[layout.blocks.owner])
        y = left[:, -1] * substantial[-1] * basis.scale[-1] / np.sqrt(cross_products.weight)
        return cls(candidates, cross_products, basis, free, np.asfortranarray(left[:, free]), y)

    @property
    def wide(self) -> bool:
        return len(self.free) >= self.candidates.residual_df(self.basis.rank)

    @property
    def most_df(self) -> int:
        """The most that the free columns may spend and still leave a residual."""
        return max(0, min(len(self.free), self.candidates.residual_df(self.basis.rank) - 1))

    def spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The non-zero singular values of x, y on each left singular vector, and the right ones as rows."""
        left, values, right = np.linalg.svd(self.x, full_matrices=False)
        real = values > 10 * self.basis.noise[self.free].max(initial=0)
        return values[real], self.y @ left[:, real], right[real]

    def penalties(self, largest: float, smallest: float) -> np.ndarray:
        """A falling grid. A fold of cross-validation uses the grid of the path that it tunes."""
        if self.candidates.grid is not None:
            return -self.candidates.grid
        return np.geomspace(largest, smallest, GRID_POINTS) if largest > 0 else np.zeros(1)

    def path(self, betas: np.ndarray, size: np.ndarray, df: np.ndarray | None = None, **more: Any) -> Path:
        """`betas` has a row for each model. Without `df`, each non-zero coefficient counts as one."""
        basis, cross_products, layout = self.basis, self.cross_products, self.candidates.layout
        slopes = np.zeros((len(betas), self.candidates.columns))
        scaled = betas * np.sqrt(cross_products.weight)
        slopes[:, self.free] = scaled / basis.scale[self.free]
        explained = basis.work[: basis.rank]
        left_for_kept = explained[:, -1] * basis.scale[-1] - scaled @ explained[:, self.free].T
        slopes[:, basis.active] = left_for_kept @ basis.dual.T / basis.scale[basis.active]
        residuals = self.y - betas @ self.x.T
        models = np.tile(layout.keep, (len(betas), 1))
        rows, positions = betas.nonzero()
        models[rows, layout.blocks.owner[self.free[positions]]] = True
        return Path(
            models=models,
            fitted=LinearModel.of(cross_products.mean[-1] - slopes @ cross_products.mean[:-1], slopes),
            df=basis.rank + (np.count_nonzero(betas, axis=1) if df is None else df),
            deviance=np.maximum(np.einsum("ij,ij->i", residuals, residuals) * cross_products.weight, basis.rss_floor),
            size=size,
            **more,
        )
