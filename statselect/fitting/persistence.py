"""Residuals that follow each other: along the rows as they stand, and so slowly that no test can allow for it."""

import numpy as np

from statselect.fitting.dependence import residuals_of
from statselect.fitting.fit import Fit
from statselect.fitting.time_order import serial_correlation, wanders
from statselect.numerics.linear_model import LinearModel

_MOST_ROWS = 50_000
_MOST_BREAKS = 0.03
# A fainter autocorrelation than this hardly changes a standard error.
MATERIAL_CORRELATION = 0.1
# Fitting shortens the residuals' memory, so they count as wandering at a greater effective length than a column does.
_WANDERING_RESIDUALS = 50


def is_exact(fit: Fit) -> bool:
    if not fit.family.from_cross_products or fit.estimates.shrunk:
        return False
    return bool(fit.classical.scale * fit.classical.test_df <= fit.candidates.floor * (1 + 1e-6))


def row_order_correlation(fit: Fit) -> float | None:
    """The residuals' clear autocorrelation in the order of the rows, where nothing else accounts for it."""
    design = fit.design
    options = fit.frame.options
    accounted_for = options.time != "auto" or fit.frame.dependence.time or design.n_groups
    if accounted_for or design.partitions.distributed or is_exact(fit) or design.weight_type in ("count", "trials"):
        return None
    rows = fit.rows if len(fit.rows) <= _MOST_ROWS else fit.rows.subset(slice(_MOST_ROWS))
    # In a file that is sorted by the response, the order says nothing of time.
    orderings = [rows.y, *rows.extras.values()]
    if any(map(_is_sorted, orderings)):
        return None
    return serial_correlation(residuals_of(fit.model, rows, fit.family), np.arange(len(rows)), options.seed)


def _is_sorted(values: np.ndarray) -> bool:
    """Wholly, or in a few long runs, as when sorted files are joined."""
    changes = np.diff(values)
    rises = np.count_nonzero(changes > 0)
    falls = np.count_nonzero(changes < 0)
    return bool(min(rises, falls) <= _MOST_BREAKS * (rises + falls))


def wandering_terms(fit: Fit) -> np.ndarray:
    """The terms that drift as slowly as the residuals do. Two random walks look related under any errors."""
    found = np.zeros_like(fit.terms)
    if not fit.terms.any() or (fit.frame.dependence.time is None and row_order_correlation(fit) is None):
        return found
    rows = fit.rows
    periods = np.arange(len(rows)) if rows.times is None else rows.times
    response = residuals_of(fit.family.null_model(rows), rows, fit.family)
    residuals = residuals_of(fit.model, rows, fit.family)
    # Unrelated series can soak up a drift, so beside a response that wanders, any trace of it in the residuals counts.
    traces = wanders(response, periods) and serial_correlation(residuals, periods, 0) is not None
    if not (traces or wanders(residuals, periods, _WANDERING_RESIDUALS)):
        return found
    columns = fit.estimates.columns
    owner = fit.design.layout.blocks.owner
    for term in np.unique(owner[columns]):
        slopes = np.where(owner == term, fit.model.slopes, 0.0)
        found[term] = wanders(rows.predictor(LinearModel.of(0.0, slopes)) - rows.offset, periods)
    return found
