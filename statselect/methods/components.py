"""Regression on principal components, and partial least squares."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.standardised import Standardised

MOST_PLS_COMPONENTS = 100


def pcr(candidates: Candidates) -> Path:
    data = Standardised.of(candidates)
    values, with_y, directions = (each[: data.most_df] for each in data.spectrum())
    # A direction's sign is arbitrary. Make its largest loading positive.
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], 1) if len(values) else 1
    return _path(data, directions * (with_y / values)[:, None], directions * np.sign(largest), values**2)


def pls(candidates: Candidates) -> Path:
    """Each component is the direction that covaries most with the residual, less what the earlier ones hold."""
    data = Standardised.of(candidates)
    x = data.x
    residual = data.y
    most = min(data.most_df, MOST_PLS_COMPONENTS)
    weights, directions = np.zeros((2, most, x.shape[1]))
    scores = np.zeros((most, len(x)))
    lengths = np.zeros(most)
    negligible = 1e-26 * (residual @ residual)
    count = 0
    while count < most:
        weight = residual @ x
        # Both projections are zero in exact arithmetic; without them the later components drift.
        weight -= (weights @ weight) @ weights
        if (size := weight @ weight) <= negligible:
            break
        weights[count] = weight = weight / np.sqrt(size)
        score = x @ weight
        shared = scores @ score
        score -= shared @ scores
        lengths[count] = length = np.sqrt(score @ score)
        if length < 1e-9:
            break
        scores[count] = score / length
        directions[count] = (weight - shared @ directions) / length
        residual = residual - scores[count] * (scores[count] @ residual)
        count += 1
    covariances = scores[:count] @ x
    steps = directions[:count] * (scores[:count] @ data.y)[:, None]
    return _path(data, steps, covariances / lengths[:count, None], (covariances**2).sum(axis=1))


def _path(data: Standardised, steps: np.ndarray, loadings: np.ndarray, variances: np.ndarray) -> Path:
    """Each component adds a row of `steps` to the coefficients, and explains some of the columns' variance."""
    betas = np.vstack([np.zeros(len(data.free)), np.cumsum(steps, axis=0)])
    components = np.arange(len(betas))
    explained = np.cumsum([0, *variances]) / (np.einsum("ij,ij->", data.x, data.x) or 1.0)
    return data.path(
        betas,
        components,
        components,
        columns={"components": components, "variance_explained": explained},
        loadings=(data.free, loadings),
    )
