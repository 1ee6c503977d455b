"""Each variable's effect as one figure: a value against another, averaged over the rows."""

from itertools import chain

import numpy as np
import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.statistics.effects import LEVEL, NO_INTERVAL
from statselect.statistics.scenarios import BREACH, Scenarios
from statselect.statistics.variables import Variable, factors_using, has_gap_effect, variable_named

COLUMNS = ["variable", "value", "against", "estimate", "low", "high", "scale"]


def contrasts(analysis: Analysis) -> pd.DataFrame:
    """A number's upper quartile against its lower one, and each level against the commonest."""
    return contrasts_with_cases(analysis)[COLUMNS]


@kept
def contrasts_with_cases(analysis: Analysis) -> pd.DataFrame:
    """`cases` are those at a level."""
    rows = []
    for name in analysis.fit.variables:
        variable = variable_named(analysis, name)
        points, against, cases = _compared(analysis, variable)
        figures = on_scale(analysis.fit, differences(analysis, variable, points, against))
        shown = variable.shown(np.append(points, against))
        for value, own, count in zip(shown[:-1], figures.T, cases, strict=True):
            rows.append((name, value, shown[-1], *own, scale_of(analysis.fit), count))
    table = pd.DataFrame(rows, columns=[*COLUMNS, "cases"])
    return table.astype(dict.fromkeys(["estimate", "low", "high", "cases"], float))


def gap_contrast(analysis: Analysis, name: str) -> pd.Series | None:
    """The row for a number's gaps, if they have an effect of their own."""
    if not has_gap_effect(analysis, variable_named(analysis, name)):
        return None
    every = contrasts_with_cases(analysis)
    return every[every["variable"] == name].iloc[-1]


def _compared(analysis: Analysis, variable: Variable) -> tuple[np.ndarray, float, np.ndarray]:
    """Some points, the one that they are set against, and their cases."""
    if variable.kind == "levels":
        points, cases = variable.level_tally
        others = points != variable.typical
        return points[others], variable.typical, cases[others]
    low, high = variable.spread_pair()
    points, cases = variable.level_tally
    has_own_effect = np.isin(points, variable.singled_out) & (points != low) & (points != high)
    if has_gap_effect(analysis, variable) or (variable.gap_cases and factors_using(analysis, variable.name)):
        has_own_effect[-1] = True
    return np.append(high, points[has_own_effect]), low, np.append(np.nan, cases[has_own_effect])


def differences(analysis: Analysis, variable: Variable, points: np.ndarray, against: float) -> np.ndarray:
    """Rows of the estimate, low and high of the mean change in the linear predictor. NaN if the data cannot tell."""
    fit = analysis.fit
    untestable = variable.name in fit.design.variables(fit.untestable)
    parts = Scenarios(analysis, [variable], np.append(against, points)[None]).averages(linear=True)
    first = next(parts)
    found = []
    for averages in chain([first], parts):
        estimate = averages.value - first.value[0]
        estimate[(np.abs(averages.breach - first.breach[:, :1]) > BREACH).any(axis=0)] = np.nan
        if fit.estimates.shrunk or untestable:
            found.append(estimate + NO_INTERVAL)
        else:
            errors = np.sqrt(fit.estimates.contrast_variances((averages.x - first.x[:, :1]).T))
            found.append(estimate + np.outer([0, -1, 1], fit.estimates.quantile(LEVEL) * errors))
    return np.hstack(found)[:, 1:]


def _log_of_base(fit: Fit) -> float | None:
    """What a difference is multiplied by to give the logarithm of a ratio, if it gives one."""
    if fit.family.link_name != "identity":
        return 1.0
    return fit.logarithm.log_of_base if fit.logarithm else None


def scale_of(fit: Fit) -> str:
    return "difference" if _log_of_base(fit) is None else "ratio"


def on_scale(fit: Fit, changes: np.ndarray) -> np.ndarray:
    """Changes in the linear predictor as differences, or as ratios."""
    log_of_base = _log_of_base(fit)
    with np.errstate(over="ignore"):
        return changes if log_of_base is None else np.exp(changes * log_of_base)
