"""The chosen model's coefficients, and their uncertainty."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from statselect.design.samples.cells import Sample
from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.numerics.cross_products import CrossProducts, triangle
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.solution import Solution, solve

# Counts are taken as overdispersed when Pearson's test says so at this level.
_OVERDISPERSION_LEVEL = 0.01


def _none() -> np.ndarray:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Estimates:
    """The linear predictor is `intercept + x[columns] @ slopes`. Its variance is ‖[1, x[columns] − centre] @ root‖²."""

    columns: np.ndarray
    intercept: float
    slopes: np.ndarray
    centre: np.ndarray
    # None where the estimates are shrunk, and have no standard errors.
    root: np.ndarray | None
    # The variance of a row of weight 1 for least squares; for other families, the dispersion.
    scale: float
    # Tests use the t distribution with these degrees of freedom, or the normal if they are infinite.
    test_df: float
    # Columns that cannot be estimated. In the rows used, each is its row of `relations` times [1, x[columns]].
    aliases: np.ndarray = field(default_factory=_none)
    relations: np.ndarray = field(default_factory=_none)
    # Columns whose estimates are infinite, with -1 for the intercept.
    runaway: np.ndarray = field(default_factory=_none)
    converged: bool = True

    def spread_out(self, width: int) -> np.ndarray:
        slopes = np.zeros(width)
        slopes[self.columns] = self.slopes
        return slopes

    def coefficient_root(self) -> np.ndarray:
        """A root of the covariance of the intercept and the slopes."""
        assert self.root is not None
        return np.vstack([self.root[0] - self.centre @ self.root[1:], self.root[1:]])

    def standardised(self, x: np.ndarray) -> np.ndarray:
        """[1, x − centre] @ root, where `x` has a row for each of `columns`."""
        assert self.root is not None
        return self.root[0] + (x.T - self.centre) @ self.root[1:]

    def quantile(self, level: float) -> float:
        upper = (1 + level) / 2
        return float(special.stdtrit(self.test_df, upper) if np.isfinite(self.test_df) else special.ndtri(upper))

    def p_values(self, statistics: np.ndarray) -> np.ndarray:
        tail = -np.abs(statistics)
        return 2 * (special.stdtr(self.test_df, tail) if np.isfinite(self.test_df) else special.ndtr(tail))

    def unscaled(self) -> "Estimates":
        """With the root of (X'WX)⁻¹ in place of that of the covariance."""
        assert self.root is not None
        return replace(self, root=self.root / np.sqrt(self.scale), scale=1.0)


def least_squares_estimates(sample: Sample, terms: np.ndarray) -> Estimates:
    layout = sample.layout
    cross_products = sample.cross_products.about(layout.intercept)
    solution = solve(cross_products, layout.blocks.columns(layout.in_order(terms)))
    residual_df = len(sample) - layout.intercept - len(solution.columns)
    scale = solution.rss / residual_df if residual_df > 0 else np.nan
    return Estimates(
        columns=solution.columns,
        intercept=solution.intercept,
        slopes=solution.slopes,
        centre=cross_products.mean[solution.columns],
        root=_with_intercept(solution.inverse_root, cross_products, layout.intercept) * np.sqrt(scale),
        scale=scale,
        test_df=residual_df,
        aliases=solution.aliases,
        relations=relations(solution, cross_products),
    )


def likelihood_estimates(sample: RowSample, family: Family, model: GeneralisedLinear) -> Estimates:
    layout, rows, fitted = sample.layout, model.rows, model.fitted()
    intercept, slopes = float(fitted.intercept), fitted.slopes
    columns = model.ranks.basis.active
    spare = np.setdiff1d(layout.blocks.columns(np.flatnonzero(model.terms)), columns)
    solution = solve(model.ranks.cross_products, np.concatenate([columns, spare]))
    mean, variance = rows.linearised(model.maximum.predictor)
    x = model.columns[np.append(columns, -1)] * np.append(model.spread[columns], 0)[:, None]
    cross_products = CrossProducts.of(x, rows.weights * variance).about(layout.intercept)
    upper = triangle(cross_products.root[:, :-1]) if len(columns) else np.empty((0, 0))
    inverse = solve_triangular(upper + 1e-150 * np.eye(len(upper)), np.eye(len(upper)), check_finite=False)
    residual_df, pearson = (
        len(sample) - layout.intercept - len(columns),
        rows.weights @ ((rows.y - mean) ** 2 / variance),
    )
    overdispersed = family.may_overdisperse and special.chdtrc(residual_df, pearson) < _OVERDISPERSION_LEVEL
    scale = float(pearson / residual_df) if overdispersed and residual_df > 0 else 1.0
    return Estimates(
        columns=columns,
        intercept=intercept,
        slopes=slopes[columns],
        centre=model.centre[columns] + cross_products.mean[:-1],
        root=_with_intercept(inverse, cross_products, layout.intercept) * np.sqrt(scale),
        scale=scale,
        test_df=np.inf,
        aliases=solution.aliases,
        relations=relations(solution, model.ranks.cross_products),
        runaway=model.runaway_columns(),
        converged=model.maximum.converged,
    )


def relations(solution: Solution, cross_products: CrossProducts) -> np.ndarray:
    """Each alias in terms of 1 and the estimated columns."""
    parts = solution.relations * cross_products.mean[solution.columns]
    constants = cross_products.mean[solution.aliases] - parts.sum(axis=1)
    precision = 1e-9 if cross_products.coarse is None else 1e-6
    spreads = cross_products.take(solution.aliases).norms()[0][:-1]
    real = np.abs(constants) > precision * np.abs(parts).sum(axis=1) + 1e-12 * spreads
    return np.column_stack([constants * real, solution.relations])


def _with_intercept(inverse_root: np.ndarray, cross_products: CrossProducts, intercept: bool) -> np.ndarray:
    root = np.zeros((len(inverse_root) + 1, len(inverse_root) + 1))
    root[0, 0], root[1:, 1:] = intercept / np.sqrt(cross_products.weight), inverse_root
    return root
