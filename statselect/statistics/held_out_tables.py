"""What the held-out predictions show: how they rank, how well they are calibrated, and where they miss most."""

import numpy as np
import pandas as pd
from scipy import special

from statselect.families.survival import kaplan_meier
from statselect.numerics.ranks import dense_ranks, weight_below
from statselect.statistics.held_out import HeldOut
from statselect.statistics.validation import Validation

_CURVE_POINTS = 400
_CASES_PER_GROUP = 25
_MOST_GROUPS = 10
_FLAGGED_SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
_RISK_GROUPS = ("low", "middle", "high")


def events(validation: Validation) -> tuple[float, float]:
    """Those among the held-out cases, and the cases. Under sampling weights, both count rows."""
    held_out = validation._held_out
    cases = np.ones(len(held_out.cases)) if held_out.sample.weight_type == "sampling" else held_out.cases
    return round(cases @ held_out.predicted.y / held_out.repeats), round(cases.sum() / held_out.repeats)


def roc_curve(validation: Validation) -> pd.DataFrame:
    """The mean of the folds' curves, whose area is the AUC. It is empty if no fold has both outcomes."""
    held_out = validation._held_out
    predicted = held_out.predicted
    rates = np.linspace(0, 1, _CURVE_POINTS + 1)
    heights = np.zeros(len(rates))
    pairs = 0.0
    order = np.argsort(held_out.folds, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(held_out.folds[order])) + 1):
        y = predicted.y[rows]
        weights = predicted.weights[rows]
        if y.min() < y.max():
            ranks = dense_ranks(-predicted.predictor[rows], np.zeros(len(rows), dtype=int))
            false, true = (np.append(0, np.bincount(ranks, weights * each).cumsum()) for each in (1 - y, y))
            heights += np.interp(rates, false / false[-1], true) * false[-1]
            pairs += false[-1] * true[-1]
    points = np.column_stack([np.append(0, rates), np.append(0, heights / pairs)]) if pairs else np.empty((0, 2))
    return pd.DataFrame(points, columns=["false_positive_rate", "true_positive_rate"])


def calibration_groups(validation: Validation) -> pd.DataFrame:
    """The share of events in groups of about equal size, by predicted probability, with Wilson's interval."""
    held_out = validation._held_out
    count = np.clip(held_out.cases.sum() / held_out.repeats // _CASES_PER_GROUP, 2, _MOST_GROUPS)
    groups = np.unique(_groups_by_risk(held_out, int(count), np.zeros_like(held_out.folds)), return_inverse=True)[1]
    rows = []
    y = held_out.predicted.y
    for group in range(groups.max() + 1):
        weights = held_out.predicted.weights * (groups == group)
        shares = weights / weights.sum()
        cases = weights.sum() / held_out.repeats
        observed = float(shares @ y)
        z = special.ndtri(0.975)
        # Dependent rows are worth fewer independent ones.
        variance = (held_out.reach(shares * (y - observed)) / z) ** 2
        worth = min(cases, observed * (1 - observed) / variance) if 0 < observed < 1 and variance > 1e-20 else cases
        centre = (observed * worth + z**2 / 2) / (worth + z**2)
        reach = z * np.sqrt(max(observed * (1 - observed), 0) * worth + z**2 / 4) / (worth + z**2)
        rows.append((shares @ held_out.means, observed, max(centre - reach, 0), min(centre + reach, 1), cases))
    return pd.DataFrame(rows, columns=["predicted", "observed", "low", "high", "cases"])


def _groups_by_risk(held_out: HeldOut, count: int, folds: np.ndarray) -> np.ndarray:
    weights = held_out.predicted.weights
    places = weight_below(held_out.predicted.predictor, folds, weights) / np.bincount(folds, weights)[folds]
    return np.minimum(places * count, count - 1).astype(int)


def thresholds(validation: Validation) -> pd.DataFrame:
    """What follows from flagging the cases at or above a round probability. `flagged` is their share."""
    held_out = validation._held_out
    means = held_out.means
    y = held_out.predicted.y
    weights = held_out.predicted.weights
    cuts = np.quantile(means, 1 - np.array(_FLAGGED_SHARES), weights=weights, method="inverted_cdf")
    rounded = {round(cut * 20) / 20 if 0.1 < cut < 0.9 else _round_tail(cut) for cut in cuts}
    rate = np.average(y, weights=weights)
    rows: dict[float, tuple[float, ...]] = {}
    for threshold in sorted({*rounded, 0.5} - {0.0, 1.0}, reverse=True):
        flagged = weights * (means >= threshold) / weights.sum()
        share = flagged.sum()
        caught = flagged @ y
        if 0 < share < 1 - 1e-12 and 0 < rate < 1:
            specificity = 1 - (share - caught) / (1 - rate)
            precision = caught / share
            rows.setdefault(share, (threshold, share, caught / rate, specificity, precision, precision / rate))
    columns = ["threshold", "flagged", "sensitivity", "specificity", "precision", "lift"]
    return pd.DataFrame(list(rows.values()), columns=columns)


def _round_tail(probability: float) -> float:
    """To one digit of its distance from 0 or from 1."""
    distance = float(f"{min(probability, 1 - probability):.1g}")
    return distance if probability < 0.5 else round(1 - distance, 4)


def survival_by_risk(validation: Validation) -> pd.DataFrame:
    """Kaplan and Meier's curves for each third of the held-out risks. A row holds from its time to the next."""
    held_out = validation._held_out
    large_folds = np.bincount(held_out.folds).min() >= 2 * len(_RISK_GROUPS)
    groups = _groups_by_risk(
        held_out, len(_RISK_GROUPS), held_out.folds if large_folds else np.zeros_like(held_out.folds)
    )
    curves = []
    for group in np.unique(groups):
        rows = held_out.rows.subset(groups == group)
        steps = kaplan_meier(rows)
        steps = steps.iloc[:: len(steps) // _CURVE_POINTS + 1].combine_first(steps.tail(1))
        first = {"time": min(0.0, rows.extras["stop"].min()), "survival": 1.0, "at_risk": rows.total_weight}
        last = rows.extras["stop"] == rows.extras["stop"].max()
        end = {"time": rows.extras["stop"].max(), "at_risk": rows.weights[last].sum()}
        curve = pd.DataFrame([first, *steps.to_dict("records"), end]).ffill()
        curve["at_risk"] /= held_out.repeats
        curves.append(curve.assign(group=_RISK_GROUPS[group])[["group", "time", "survival", "at_risk"]])
    return pd.concat(curves, ignore_index=True)


def worst_rows(validation: Validation, count: int = 10) -> pd.DataFrame:
    """The rows with the largest held-out loss, in the response's own units. `miss` is the actual less the predicted."""
    held_out = validation._held_out
    rows = validation.rows.dropna()
    predicted = held_out.predicted
    if held_out.family.has_times:
        # A hazard is not a prediction of the row's own outcome.
        return pd.DataFrame(columns=["actual", "prediction", "miss"], dtype=float)
    losses = held_out.family.fitted_as(validation._model).unit_deviance(predicted.y, predicted.predictor)
    places = np.unique(predicted.positions, return_inverse=True)[1]
    mean_losses = np.bincount(places, losses * predicted.weights) / np.bincount(places, held_out.cases)
    worst = rows.iloc[np.argsort(-mean_losses, kind="stable")[:count]]
    actual, prediction = (held_out.in_own_units(worst[name].to_numpy()) for name in ("actual", "prediction"))
    return pd.DataFrame({"actual": actual, "prediction": prediction, "miss": actual - prediction}, index=worst.index)
