"""The lasso, the elastic net and the relaxed lasso, by coordinate descent and exact active-set steps on the factor."""

import warnings

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.standardised import Standardised
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.elastic_net import LEAST_RIDGE, by_active_set, by_residuals
from statselect.numerics.least_squares import LeastSquares


def lasso(candidates: Candidates) -> Path:
    return _penalised(candidates, 1.0)


def elastic_net(candidates: Candidates) -> Path:
    return _penalised(candidates, candidates.options.l1_ratio)


def relaxed_lasso(candidates: Candidates) -> Path:
    """The lasso chooses the columns, and least squares estimates them."""
    data = Standardised.of(candidates)
    penalties, shrunk = _solutions(data, 1.0)
    width = len(data.free)
    cross_products = CrossProducts(np.column_stack([data.x, data.y]), np.zeros(width + 1), 1.0, candidates.cases)
    model, betas = LeastSquares(cross_products, Blocks(np.ones(width))), list[np.ndarray]()
    for support in shrunk != 0:
        if (model.terms & ~support).any():
            model.remove(np.flatnonzero(model.terms & ~support))
        if (support & ~model.terms).any():
            model.add(np.flatnonzero(support & ~model.terms))
        if model.df > data.most_df and betas:
            break
        betas.append(model.fitted().slopes)
    penalties = penalties[: len(betas)]
    return data.path(np.array(betas), -penalties, columns={"penalty": penalties})


def _penalised(candidates: Candidates, l1_ratio: float) -> Path:
    data = Standardised.of(candidates)
    penalties, betas = _solutions(data, l1_ratio)
    return data.path(betas, -penalties, continuous=True, columns={"penalty": penalties})


def _solutions(data: Standardised, l1_ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """The penalties, and a row of coefficients for each."""
    x, y = data.x, data.y
    with_y = y @ x
    # Just above the penalty at which the first column enters, so that rounding cannot let it in.
    largest = np.abs(with_y).max(initial=0) / l1_ratio * (1 + 1e-12)
    # The ridge part is on the scale of the correlations, whatever the response's units, and must become small too.
    scale = min(largest * l1_ratio, 1 / (1 - l1_ratio) if l1_ratio < 1 else np.inf)
    penalties = data.penalties(largest, scale * (1e-2 if data.wide else 1e-4))
    betas, unfinished = np.zeros((len(penalties), x.shape[1])), np.ones(len(penalties), dtype=bool)
    if not largest or not penalties.any():
        return penalties, betas
    # Among more columns than rows, the exact steps alone are quicker.
    gram = None if data.wide else np.ascontiguousarray(x.T @ x)
    if gram is not None:
        betas, unfinished = _coordinate_descent(data, gram, with_y, penalties, l1_ratio)
    for row in np.flatnonzero(unfinished).tolist():
        l1, l2 = penalties[row] * l1_ratio, penalties[row] * (1 - l1_ratio)
        start = betas[max(row - 1, 0)].copy()
        if l2 > LEAST_RIDGE and np.count_nonzero(start) > len(y):
            betas[row] = by_residuals(x, y, l1, l2, y - x @ start)
        else:
            betas[row] = by_active_set(x, gram, with_y, l1, l2, start)
    # An alias of a chosen column can be left with a coefficient that is only rounding.
    return penalties, betas * (np.abs(betas) > 1e-11 * np.linalg.norm(y))


def _coordinate_descent(
    data: Standardised, gram: np.ndarray, with_y: np.ndarray, penalties: np.ndarray, l1_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """A row of coefficients for each penalty, and whether it has yet to converge."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    # Collinear columns need thousands of sweeps, so a penalty gets only as many as the exact steps would cost.
    budget, tolerance = max(20, len(gram) // 6), 1e-7 if data.candidates.grid is None else 1e-4
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, columns, gaps = enet_path(
            data.x,
            data.y,
            l1_ratio=l1_ratio,
            # scikit-learn divides the squared error by its own number of rows.
            alphas=penalties / len(data.y),
            precompute=gram,
            Xy=with_y,
            copy_X=False,
            check_input=False,
            tol=tolerance,
            max_iter=budget,
        )
    # scikit-learn measures its duality gap against ‖y‖², which says little of a close fit.
    left = ((data.y[:, None] - data.x @ columns) ** 2).sum(axis=0)
    return columns.T, gaps * len(data.y) > 10 * tolerance * left
