"""The mean prediction as one variable changes, with its interval."""

from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import ColumnRule
from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.statistics.scenarios import BREACH, Averages, Scenarios
from statselect.statistics.variables import Variable, model_variable, variable_named

LEVEL = 0.95
# Added to some estimates, it gives them a low and a high that are unknown.
NO_INTERVAL = np.array([[0.0], [np.nan], [np.nan]])
_GRID = 41
# The curve leaves out the furthest values, which rest on a few rows.
_SPAN = (0.01, 0.99)
_FEW_VALUES = 12
# Where some values have effects of their own, up to this many are all shown.
_MOST_VALUES = 400
# A coarser grid would catch weekdays and months at random, and show bends that are not there.
_MOST_DAYS = 4000
_FEW_PARTNER_VALUES = 4
_PARTNER_QUANTILES = (0.1, 0.5, 0.9)


def effect(analysis: Analysis, variable: Any, by: Any = None, at: Any = None) -> pd.DataFrame:
    """The mean prediction over the rows with the variable at each value, and `by` at each of its own.

    A prediction is NaN where the data cannot determine it. A shrunk model has no intervals.
    """
    main = model_variable(analysis, variable, "effect was asked about")
    partner = None if by is None else model_variable(analysis, by, "by names")
    if partner is main:
        raise StatselectError(f"by must be another variable than {main.name}.")
    rule = analysis.fit.design.encoder.rules.get(main.name, ColumnRule())
    points = grid(main) if at is None else main.read(at, rule)
    if partner is None:
        return curve(analysis, main.name, tuple(points), None, ())
    return curve(analysis, main.name, tuple(points), partner.name, tuple(partner_grid(partner)))


def grid(variable: Variable) -> np.ndarray:
    distinct = variable.tally[0]
    if variable.kind == "levels":
        return variable.level_tally[0]
    if len(distinct) <= _FEW_VALUES:
        return distinct
    low, high = variable.quantiles(_SPAN)
    if variable.calendar and 1 <= high - low <= _MOST_DAYS:
        return np.arange(np.floor(low), high + 1)
    even = np.linspace(low, high, _GRID) if low < high else np.linspace(distinct[0], distinct[-1], _GRID)
    if not variable.singled_out:
        return even
    return distinct if len(distinct) <= _MOST_VALUES else np.union1d(even, variable.singled_out)


def partner_grid(variable: Variable) -> np.ndarray:
    if variable.kind == "levels" or len(variable.tally[0]) <= _FEW_PARTNER_VALUES:
        return grid(variable)
    points = np.unique(variable.quantiles(_PARTNER_QUANTILES))
    return points if len(points) > 1 else np.array(variable.spread_pair())


@kept
def curve(
    analysis: Analysis, name: str, points: tuple[float, ...], by: str | None, by_points: tuple[float, ...]
) -> pd.DataFrame:
    variables = [variable_named(analysis, name)]
    scenarios = np.array([points])
    if by is not None:
        variables.append(variable_named(analysis, by))
        scenarios = np.array([np.tile(points, len(by_points)), np.repeat(by_points, len(points))])
    parts = Scenarios(analysis, variables, scenarios).averages(linear=False)
    means, low, high = np.hstack([_with_interval(analysis.fit, each) for each in parts])
    table = {key: each.shown(own) for key, each, own in zip(("value", "by"), variables, scenarios, strict=False)}
    return pd.DataFrame({**table, "prediction": means, "low": low, "high": high})


def _with_interval(fit: Fit, averages: Averages) -> np.ndarray:
    """By the delta method on the link's scale, so that it stays among the possible values."""
    means = np.where((np.abs(averages.breach) > BREACH).any(axis=0), np.nan, averages.value)
    if fit.estimates.shrunk:
        return means + NO_INTERVAL
    with np.errstate(all="ignore"):
        error = np.sqrt(fit.estimates.variances(averages.x))
        reach = fit.estimates.quantile(LEVEL) * error * averages.slope / fit.family.mean_slope(means)
        centre = fit.family.link(means)
        return np.array([means, fit.family.mean(centre - reach), fit.family.mean(centre + reach)])
