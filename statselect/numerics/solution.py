"""One least-squares fit from cross-products: coefficients, their covariance, and the columns that are aliases."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from statselect.numerics.basis import Basis
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.level_root import LevelRoot


@dataclass(frozen=True)
class Solution:
    """`columns` were estimated. Each of `aliases` is a constant plus its row of `relations` times those."""

    columns: np.ndarray
    intercept: float
    slopes: np.ndarray
    rss: float
    # (X'WX)⁻¹ is `root` times its transpose, where X is [1, x[columns] − centre].
    centre: np.ndarray
    root: np.ndarray | LevelRoot
    aliases: np.ndarray
    relations: np.ndarray


def solve(cross_products: CrossProducts, columns: np.ndarray) -> Solution:
    """Fit y on `columns`. Of those that depend on each other, the earlier ones are estimated."""
    cross_products = cross_products.take(columns)
    basis = Basis(cross_products)
    positions = np.arange(len(columns))
    basis.enter(basis.independent(positions)[0])
    active = basis.active
    spare = np.delete(positions, active)
    targets = np.append(spare, -1)
    explained = basis.work[: basis.rank]
    scaled = solve_triangular(explained[:, active], explained[:, targets], check_finite=False)
    # A coefficient that explains less than the alias's own noise is rounding.
    scaled[:, :-1] *= np.abs(scaled[:, :-1]) > 100 * basis.noise[spare] * np.linalg.norm(basis.dual, axis=1)[:, None]
    solved = scaled / basis.scale[active, None] * basis.scale[targets]
    return Solution(
        columns=columns[active],
        intercept=float(cross_products.mean[-1] - cross_products.mean[active] @ solved[:, -1]),
        slopes=solved[:, -1],
        rss=float(basis.rss()),
        centre=cross_products.mean[active],
        root=_with_intercept(basis.dual / basis.scale[active, None], cross_products),
        aliases=columns[spare],
        relations=solved[:, :-1].T,
    )


def _with_intercept(inverse_root: np.ndarray, cross_products: CrossProducts) -> np.ndarray:
    """From a root of the inverse of the centred X'WX, one that has the intercept too."""
    root = np.zeros((len(inverse_root) + 1, len(inverse_root) + 1))
    root[1:, 1:] = inverse_root
    if cross_products.weight and not cross_products.about_zero:
        root[0, 0] = 1 / np.sqrt(cross_products.weight)
    return root
