"""The chosen model's coefficients, and their uncertainty."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse, special

from statselect.design.samples.cells import Sample, n_cases
from statselect.numerics.absorbed_solution import solve_absorbing
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.indicators import WIDE
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.solution import Solution

# How far a new row may stray from an alias's relation, as a share of the size of its parts.
ALIAS_TOLERANCE = 1e-7


def _none() -> np.ndarray:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Estimates:
    """A fitted model and its uncertainty. Its linear predictor has the variance ‖[1, x[columns] − centre] @ root‖²."""

    model: LinearModel
    # The design columns that were estimated.
    columns: np.ndarray
    centre: np.ndarray
    # None where the estimates are shrunk, and have no standard errors.
    root: np.ndarray | LevelRoot | None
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
    # Whether the covariance is made of about `test_df` independent sums: of groups, or of stretches of time.
    from_sums: bool = False

    @property
    def shrunk(self) -> bool:
        return self.root is None

    @property
    def values(self) -> np.ndarray:
        """The intercept, and the slopes of `columns`."""
        return np.append(self.model.intercept, self.model.slopes[self.columns])

    def coefficient_root(self) -> np.ndarray:
        """A root of the covariance of the intercept and the slopes, multiplied out however many levels there are."""
        assert self.root is not None
        root = np.asarray(self.root)
        return np.vstack([root[0] - self.centre @ root[1:], root[1:]])

    def std_errors(self) -> np.ndarray:
        """Those of `values`."""
        if not isinstance(self.root, LevelRoot):
            return np.linalg.norm(self.coefficient_root(), axis=1)
        intercept = np.linalg.norm(np.append(1.0, -self.centre) @ self.root)
        return np.append(intercept, self.root.row_lengths()[1:])

    def variances(self, x: Any) -> np.ndarray:
        """Of the linear predictor. `x` has a row for each of `columns`, and may be sparse."""
        if not isinstance(self.root, LevelRoot):
            return (self.standardised(x.toarray() if sparse.issparse(x) else x) ** 2).sum(axis=1)
        origin = self.root.left[0] - self.centre @ self.root.left[1:]
        slopes = self.root[1:]
        return slopes.squared_lengths(x.T, x.T @ slopes.left + origin)

    def contrast_variances(self, contrasts: np.ndarray) -> np.ndarray:
        """Of `contrasts @ slopes`, where each row of `contrasts` has a weight for each of `columns`."""
        assert self.root is not None
        slopes = self.root[1:]
        if isinstance(slopes, LevelRoot):
            return slopes.squared_lengths(contrasts, contrasts @ slopes.left)
        return ((contrasts @ slopes) ** 2).sum(axis=1)

    def wald(self, tested: np.ndarray) -> float:
        """Wald's χ² for the slopes that a mask of `columns` marks. NaN if their covariance is singular."""
        assert self.root is not None
        root = self.root[1 + np.flatnonzero(tested)]
        values = self.values[1:][tested]
        if isinstance(root, LevelRoot) and len(root) > WIDE + len(root.right):
            return root.whitened_length(values)
        root = np.asarray(root)
        spread = np.linalg.norm(root, axis=1)
        if not (len(values) and spread.all() and np.isfinite(spread).all()):
            return np.nan
        whitened, _, rank, _ = np.linalg.lstsq(root / spread[:, None], values / spread, rcond=1e-7)
        return float(whitened @ whitened) if rank == len(values) else np.nan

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
    solution = solve_absorbing(cross_products, layout.blocks.columns(layout.in_order(terms)))
    residual_df = n_cases(sample) - layout.intercept - len(solution.columns)
    scale = solution.rss / residual_df if residual_df > 0 else np.nan
    slopes = np.zeros(len(layout.blocks.owner))
    slopes[solution.columns] = solution.slopes
    return Estimates(
        model=LinearModel.of(solution.intercept, slopes),
        columns=solution.columns,
        centre=solution.centre,
        root=solution.root * np.sqrt(scale),
        scale=scale,
        test_df=residual_df,
        aliases=solution.aliases,
        relations=relations(solution, cross_products),
    )


def relations(solution: Solution, cross_products: CrossProducts) -> np.ndarray:
    """Each alias in terms of 1 and the estimated columns."""
    parts = solution.relations * cross_products.mean[solution.columns]
    constants = cross_products.mean[solution.aliases] - parts.sum(axis=1)
    precision = 1e-9 if cross_products.coarse is None else 1e-6
    spreads = cross_products.norms()[0][solution.aliases]
    real = np.abs(constants) > precision * np.abs(parts).sum(axis=1) + 1e-12 * spreads
    return np.column_stack([constants * real, solution.relations])
