"""Ridge regression: every penalty from one singular value decomposition."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.standardised import Standardised


def ridge(candidates: Candidates) -> Path:
    data = Standardised.of(candidates)
    values, with_y, directions = data.spectrum()
    squares = values**2
    # From nearly the null model to nearly least squares.
    largest, smallest = squares.max(initial=0), squares.min(initial=np.inf)
    penalties = data.penalties(1e3 * largest, max(1e-4 * smallest, 1e-10 * largest))
    shrinkage = squares / (squares + penalties[:, None])
    betas = (shrinkage * with_y / values) @ directions
    return data.path(betas, -penalties, shrinkage.sum(axis=1), continuous=True, columns={"penalty": penalties})
