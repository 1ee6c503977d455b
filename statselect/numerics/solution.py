"""One least-squares fit from a factor: coefficients, their covariance, and the columns that are aliases."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from statselect.numerics.basis import Basis
from statselect.numerics.cross_products import CrossProducts


@dataclass(frozen=True)
class Solution:
    """`columns` were estimated. Each of `aliases` is a constant plus its row of `relations` times those."""

    columns: np.ndarray
    intercept: float
    slopes: np.ndarray
    rss: float
    # The inverse of the centred X'WX is this times its transpose.
    inverse_root: np.ndarray
    aliases: np.ndarray
    relations: np.ndarray


def solve(cross_products: CrossProducts, columns: np.ndarray) -> Solution:
    """Fit y on `columns`. Of those that depend on each other, the earlier ones are estimated."""
    cross_products = cross_products.take(columns)
    basis, positions = Basis(cross_products), np.arange(len(columns))
    basis.enter(basis.independent(positions)[0])
    active, spare = basis.active, np.delete(positions, basis.active)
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
        inverse_root=basis.dual / basis.scale[active, None],
        aliases=columns[spare],
        relations=solved[:, :-1].T,
    )
