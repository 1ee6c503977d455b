"""Least squares on standardised columns, from their cross-products: for shrinkage and component methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.penalised import Penalised, move_to
from statselect.numerics.basis import CLEARLY_INDEPENDENT, Basis
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.penalised.fits import PenalisedSquares
from statselect.numerics.penalised.path import PenalisedPath, Solutions
from statselect.numerics.penalised.penalty import Penalty


@dataclass(frozen=True)
class Standardised(Penalised):
    """‖y − xβ‖² is RSS/n, for the coefficients β of columns with variance 1. The `keep` terms are projected out."""

    cross_products: CrossProducts
    basis: Basis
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
        return cls(candidates, free, cross_products, basis, np.asfortranarray(left[:, free]), y)

    @property
    def columns(self) -> np.ndarray:
        return self.x.T

    @property
    def kept_df(self) -> int:
        return self.basis.rank

    @property
    def unit(self) -> float:
        return float(self.basis.scale[-1] / np.sqrt(self.cross_products.weight))

    def correlation_root(self, columns: np.ndarray) -> np.ndarray:
        return self.basis.work[:, columns]

    def solver(self, penalty: Penalty, columns: np.ndarray | None = None) -> PenalisedPath:
        x = self.columns if columns is None else columns
        fit = PenalisedSquares(self.y, self.accuracy)
        return PenalisedPath(fit, x, penalty, np.zeros(len(x)), screens=len(x) > 2 * len(self.y))

    def path_of(self, solutions: Solutions, df: np.ndarray | None = None) -> Path:
        return self.path(solutions.betas, -solutions.penalties, df)

    def refitted(self, solutions: Solutions) -> Path:
        used = np.flatnonzero(solutions.betas.any(axis=0))
        root = np.column_stack([self.x[:, used], self.y])
        cross_products = CrossProducts(root, np.zeros(len(used) + 1), 1.0, self.candidates.cases)
        model = LeastSquares(cross_products, Blocks(np.ones(len(used))))
        betas = np.zeros_like(solutions.betas)
        count = 0
        for support in solutions.betas[:, used] != 0:
            move_to(model, support)
            if model.df > self.most_df and count:
                break
            betas[count, used] = model.fitted().slopes
            count += 1
        return self.path(betas[:count], -solutions.penalties[:count])

    def ridge(self) -> tuple[Solutions, np.ndarray]:
        """Every penalty from one singular value decomposition."""
        values, with_y, directions = self.spectrum()
        squares = values**2
        penalties = self.ridge_penalties(squares)
        shrinkage = squares / (squares + penalties[:, None])
        unknown = np.full(len(penalties), np.nan)
        return Solutions(penalties, (shrinkage * with_y / values) @ directions, unknown, unknown), shrinkage.sum(axis=1)

    def spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The non-zero singular values of x, y on each left singular vector, and the right ones as rows."""
        left, values, right = np.linalg.svd(self.x, full_matrices=False)
        real = values > 10 * self.basis.noise[self.free].max(initial=0)
        return values[real], self.y @ left[:, real], right[real]

    def path(self, betas: np.ndarray, size: np.ndarray, df: np.ndarray | None = None, **more: Any) -> Path:
        """`betas` has a row for each model. Without `df`, each non-zero coefficient counts as one."""
        basis = self.basis
        cross_products = self.cross_products
        used = np.flatnonzero(betas.any(axis=0))
        free = self.free[used]
        betas = betas[:, used]
        slopes = np.zeros((len(betas), self.candidates.columns))
        scaled = betas * np.sqrt(cross_products.weight)
        slopes[:, free] = scaled / basis.scale[free]
        explained = basis.work[: basis.rank]
        left_for_kept = explained[:, -1] * basis.scale[-1] - scaled @ explained[:, free].T
        slopes[:, basis.active] = left_for_kept @ basis.dual.T / basis.scale[basis.active]
        residuals = self.y - betas @ self.columns[used]
        return Path(
            models=self.terms_of(betas, free),
            fitted=LinearModel.of(cross_products.mean[-1] - slopes @ cross_products.mean[:-1], slopes),
            df=basis.rank + (np.count_nonzero(betas, axis=1) if df is None else df),
            deviance=np.maximum(np.einsum("ij,ij->i", residuals, residuals) * cross_products.weight, basis.rss_floor),
            size=size,
            **more,
        )
