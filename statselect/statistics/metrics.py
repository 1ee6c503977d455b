"""The held-out error in the terms of each field, with 95% intervals.

Each fold has a model of its own, with its own level. Ranking the rows of several folds together would count those
differences against the model, so AUC, concordance and the calibration slope compare rows within a fold only.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from statselect.numerics.ranks import weight_below
from statselect.numerics.risk_sets import RiskSets
from statselect.numerics.survival import concordant_pairs
from statselect.statistics.held_out import HeldOut
from statselect.statistics.variables import weighted_quantiles

Interval = tuple[float, float, float]
_UNKNOWN: Interval = (np.nan, np.nan, np.nan)
_NEWTON_STEPS = 50


def metrics(held_out: HeldOut, error: float) -> pd.DataFrame:
    """`error` is the validation's own, which for least squares is the square of `rmse` over every row."""
    found = {name: _METRICS[name](held_out) for name in held_out.family.metrics}
    table = pd.DataFrame.from_dict(
        {name: each for name, each in found.items() if each}, orient="index", columns=["estimate", "low", "high"]
    )
    if held_out.family.additive_noise and table.loc["rmse", "estimate"] > 0:
        # A Dask frame's predictions are those of a sample.
        table.loc["rmse"] *= np.sqrt(error) / table.loc["rmse", "estimate"]
    return table.rename_axis("metric")


def _mean(held_out: HeldOut, values: np.ndarray, weights: np.ndarray) -> Interval:
    """Of values that are not negative. Their mean is skewed, so its interval is found on the log scale."""
    shares = weights / weights.sum()
    mean = float(shares @ values)
    factor = np.exp(held_out.reach(shares * (values - mean)) / mean) if mean > 0 else 1.0
    return mean, mean / factor, mean * factor


def _mean_squared_error(held_out: HeldOut) -> Interval:
    return _mean(held_out, (held_out.predicted.y - held_out.means) ** 2, held_out.predicted.weights)


def _rmse(held_out: HeldOut) -> Interval:
    return tuple(np.sqrt(_mean_squared_error(held_out)))


def _median(held_out: HeldOut, values: np.ndarray) -> Interval:
    """With Woodruff's interval: that of the share of the cases below the median, read off the distribution."""
    order = np.argsort(values)
    cases = held_out.cases
    whole = held_out.sample.weight_type != "sampling"
    median = weighted_quantiles(values[order], cases[order], np.array([0.5]), whole)[0]
    shares = cases / cases.sum()
    below = values <= median
    reach = held_out.reach(shares * (below - shares @ below))
    if np.isnan(reach):
        return median, np.nan, np.nan
    low, high = weighted_quantiles(values[order], cases[order], np.clip([0.5 - reach, 0.5 + reach], 0, 1), whole)
    return median, low, high


def _median_error(held_out: HeldOut) -> Interval:
    return _median(
        held_out, np.abs(held_out.in_own_units(held_out.means) - held_out.in_own_units(held_out.predicted.y))
    )


def _median_percent_error(held_out: HeldOut) -> Interval | None:
    actual = held_out.in_own_units(held_out.predicted.y)
    if actual.min() <= 1e-12 * actual.max():
        return None
    return _median(held_out, 100 * np.abs(held_out.in_own_units(held_out.means) / actual - 1))


def _share_of_pairs(held_out: HeldOut, right: np.ndarray, compared: np.ndarray) -> Interval:
    """`compared` is the weight of the others that each prediction is paired with, and `right` of those in order."""
    weights = held_out.predicted.weights
    if (twice_the_pairs := weights @ compared) <= 0:
        return _UNKNOWN
    share = float(np.clip(weights @ right / twice_the_pairs, 0, 1))
    reach = held_out.reach(weights * (right - share * compared) * 2 / twice_the_pairs)
    if not 1e-12 < share < 1 - 1e-12:
        return share, np.nan, np.nan
    centre = special.logit(share)
    reach = reach / (share * (1 - share))
    return share, special.expit(centre - reach), special.expit(centre + reach)


def _auc(held_out: HeldOut) -> Interval:
    """DeLong's interval, where the rows are independent."""
    predicted = held_out.predicted
    folds = held_out.folds
    is_event = predicted.y > 0
    events = predicted.weights * is_event
    others = predicted.weights * ~is_event
    right = np.where(
        is_event, weight_below(predicted.predictor, folds, others), weight_below(-predicted.predictor, folds, events)
    )
    compared = np.where(is_event, np.bincount(folds, others)[folds], np.bincount(folds, events)[folds])
    return _share_of_pairs(held_out, right, compared)


def _concordance(held_out: HeldOut) -> Interval:
    """Harrell's: each event is paired with the rows of its fold and stratum that are still at risk after it."""
    rows = held_out.rows
    weights = held_out.predicted.weights
    strata = rows.extras.get("strata", np.zeros(len(rows))).astype(np.int64)
    blocks = np.unique(held_out.folds * (strata.max() + 1) + strata, return_inverse=True)[1]
    sets = RiskSets(rows.extras["stop"], rows.y, weights, rows.extras.get("start"), blocks, rows.counts is not None)
    right, pairs = concordant_pairs(sets, held_out.predicted.predictor)
    return _share_of_pairs(held_out, right / weights, pairs / weights)


def _calibration_slope(held_out: HeldOut) -> Interval:
    predictor = held_out.predicted.predictor
    weights = held_out.predicted.weights
    folds = held_out.folds
    levels = (np.bincount(folds, weights * predictor) / np.bincount(folds, weights))[folds]
    if np.ptp(predictor - levels) < 1e-9:
        return _UNKNOWN
    between = [levels - levels.mean()] if np.ptp(levels) > 1e-9 else []
    return _first_coefficient(held_out, np.array([predictor - levels, np.ones(len(folds)), *between]), 0.0)


def _calibration_intercept(held_out: HeldOut) -> Interval:
    """Calibration in the large: what would have to be added to every log-odds."""
    return _first_coefficient(held_out, np.ones((1, len(held_out.means))), held_out.predicted.predictor)


def _first_coefficient(held_out: HeldOut, x: np.ndarray, offset: np.ndarray | float) -> Interval:
    """Of a logistic regression of the outcomes, with a sandwich's interval. Unknown if it is infinite."""
    y = held_out.predicted.y
    weights = held_out.predicted.weights
    coefficients = np.zeros(len(x))
    for _ in range(_NEWTON_STEPS):
        means = special.expit(coefficients @ x + offset)
        information = (x * weights * means * (1 - means)) @ x.T
        influence = np.linalg.pinv(information) @ (x * weights * (y - means))
        step = influence.sum(axis=1)
        if np.abs(step @ x).max() < 1e-8 and information[0, 0] > 1e-6:
            reach = held_out.reach(influence[0])
            return coefficients[0], coefficients[0] - reach, coefficients[0] + reach
        coefficients += step / max(1.0, np.median(np.abs(step @ x)) / 2)
    return _UNKNOWN


_METRICS: dict[str, Callable[[HeldOut], Interval | None]] = {
    "rmse": _rmse,
    "median_error": _median_error,
    "median_percent_error": _median_percent_error,
    "auc": _auc,
    "brier": _mean_squared_error,
    "calibration_slope": _calibration_slope,
    "calibration_intercept": _calibration_intercept,
    "concordance": _concordance,
}
