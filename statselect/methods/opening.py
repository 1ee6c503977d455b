"""The clear-cut first steps of forward selection, taken all at once where every term is a plain column."""

import numpy as np

from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.numerics.greedy import greedy_steps
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel


def opening(candidates: Candidates, empty: Model) -> tuple[Path, bool] | None:
    """Those steps, and whether they are the whole path. None where the terms or the model do not allow it."""
    layout = candidates.layout
    if not isinstance(empty, LeastSquares) or not layout.blocks.all_single or layout.margins or empty.terms.any():
        return None
    most = max(min(candidates.max_terms, candidates.max_df, int(np.count_nonzero(empty.basis.varies))), 0)
    steps = greedy_steps(empty.basis, most)
    sizes = np.arange(len(steps.columns) + 1)
    models = np.zeros((len(sizes), len(layout.blocks)), dtype=bool)
    models[:, steps.columns] = sizes[:, None] > sizes[:-1]
    slopes = np.zeros(models.shape)
    slopes[1:, steps.columns] = steps.slopes
    mean = empty.cross_products.mean
    intercepts = mean[-1] - np.append(0.0, steps.slopes @ mean[steps.columns])
    path = Path(models, LinearModel.of(intercepts, slopes), sizes, np.append(empty.deviance, steps.rss), sizes)
    return path, sizes[-1] == most
