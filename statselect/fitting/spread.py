"""How the spread of the residuals follows the prediction, for intervals that cover small and large rows alike."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from statselect.fitting.fit import Fit
from statselect.fitting.persistence import is_exact
from statselect.numerics.thinning import at_most

_MOST_ROWS = 50_000
_LEAST_ROWS = 40
_ROWS_PER_BIN = 60
_MOST_BINS = 12
# The spread clearly varies if a test says so at this level, and its ends differ by this ratio.
_LEVEL = 0.002
_MATERIAL = 1.3


@dataclass(frozen=True)
class Spread:
    """At each of some rising `predictions`, the residual variance over its mean."""

    predictions: np.ndarray
    multipliers: np.ndarray

    @property
    def ratio(self) -> float:
        """The largest standard deviation over the smallest."""
        return float(np.sqrt(self.multipliers.max() / self.multipliers.min()))

    def multiplier(self, predictions: np.ndarray) -> np.ndarray:
        """Standard deviations are joined by straight lines. Beyond an end they go on only if they are growing."""
        knots = self.predictions
        deviations = np.sqrt(self.multipliers)
        slopes = np.diff(deviations) / np.diff(knots)
        above = max(slopes[-1], 0) * np.maximum(predictions - knots[-1], 0)
        below = max(-slopes[0], 0) * np.maximum(knots[0] - predictions, 0)
        return (np.interp(predictions, knots, deviations) + above + below) ** 2


def spread_of(fit: Fit) -> Spread | None:
    """None unless the spread clearly varies."""
    if not fit.family.additive_noise or fit.design.n_cases < _LEAST_ROWS or is_exact(fit):
        return None
    rows = fit.rows.subset(at_most(_MOST_ROWS, len(fit.rows), fit.seed))
    predictions = rows.predictor(fit.model)
    counts = np.ones(len(rows)) if rows.counts is None else rows.counts
    squares = (rows.y - predictions) ** 2 * (rows.weights if rows.weight_type == "precision" else 1.0)
    bins = _bins(predictions, counts)
    sizes = np.bincount(bins, counts)
    if len(sizes) < 2 or not squares.any() or _p_value(np.sqrt(squares), bins, counts) >= _LEVEL:
        return None
    variances = np.bincount(bins, counts * squares) / sizes / np.average(squares, weights=counts)
    spread = Spread(np.bincount(bins, counts * predictions) / sizes, np.maximum(variances, 1e-4))
    return spread if spread.ratio >= _MATERIAL else None


def _bins(predictions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of about equal size. Predictions that differ only by rounding share one."""
    grid = np.round((predictions - predictions.min()) / (np.ptp(predictions) or 1.0), 9)
    values = np.unique(grid, return_inverse=True)[1]
    sizes = np.bincount(values, counts)
    wanted = int(np.clip(sizes.sum() // _ROWS_PER_BIN, 3, _MOST_BINS))
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.unique((middles * wanted).astype(int), return_inverse=True)[1][values]


def _p_value(sizes_of_residuals: np.ndarray, bins: np.ndarray, counts: np.ndarray) -> float:
    """Levene's test, which needs no normal errors."""
    totals = np.bincount(bins, counts)
    means = np.bincount(bins, counts * sizes_of_residuals) / totals
    between_df = len(totals) - 1
    within_df = totals.sum() - len(totals)
    between = totals @ (means - np.average(means, weights=totals)) ** 2 / between_df
    within = counts @ (sizes_of_residuals - means[bins]) ** 2 / within_df
    return float(special.fdtrc(between_df, within_df, between / max(within, 1e-300)))
