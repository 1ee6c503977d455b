"""What each variable does, in the simplest figure that is true of it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from statselect.fitting.analysis import Analysis, kept
from statselect.numerics.thinning import at_most
from statselect.statistics.contrasts import differences, on_scale, scale_of
from statselect.statistics.effect_chart import partner_of
from statselect.statistics.few_rows import fragile_terms
from statselect.statistics.importance import importance
from statselect.statistics.scenarios import linear_predictor
from statselect.statistics.variables import Variable, variable_named

COLUMNS = [
    *("share", "kind", "shape", "step", "value", "against", "turn", "estimate", "low", "high", "scale"),
    *("partner", "twins", "against_the_grain", "few_rows", "calendar"),
]
# Numbers that correlate this well are near-duplicates.
_TWINS = 0.9
_PER_CENT_STEP = 10.0
# A curve turns if it gives back this share of its range.
_TURN = 0.1
# A level can speak for its variable if it has this many cases, or this share of them.
_LEAST_CASES = 10
_LEAST_SHARE = 0.05
_USUAL_ROWS = (0.01, 0.99)
_MOST_VARIABLES = 60
_MOST_LEVELS = 200
_MOST_ROWS = 50_000


@kept
def statements(analysis: Analysis) -> pd.DataFrame:
    """A row for each of the most important variables, in order. `shape` says what the `estimate` is the effect of:

    - straight: `step` more, from anywhere. A date's step is in days.
    - proportional: `step` per cent more, from anywhere.
    - bends: going from `against` to `value`, on a curve that keeps its direction.
    - turns: the same, on a curve that changes direction at `turn`. The pair is on the steeper side of that.
    - calendar: going from the date `against` to the date `value`, where the `calendar` has effects of its own.
    - levels: the level `value`, against the level `against`.

    With a `partner`, it is an average over that variable. `twins` are its near-duplicates in the model.
    `against_the_grain` marks an effect whose direction is not the one that the variable shows alone.
    """
    fit = analysis.fit
    shares = importance(analysis)["share"].head(_MOST_VARIABLES)
    variables = [variable_named(analysis, name) for name in shares.index]
    twins = _twins(variables, fit.seed)
    fragile = _fragile_variables(analysis)
    rows = []
    for variable in variables:
        has_no_curve = variable.kind == "levels" or len(variable.singled_out) > 1
        said = _of_levels(analysis, variable) if has_no_curve else _of_numbers(analysis, variable)
        if (change := said.pop("change", None)) is None:
            change = differences(analysis, variable, np.array([said["value"]]), said["against"])[:, 0]
        row = said | dict(zip(("estimate", "low", "high"), on_scale(fit, change), strict=True))
        row |= {key: variable.shown(np.array([said[key]]))[0] for key in ("value", "against", "turn") if key in said}
        row |= {
            "share": shares[variable.name],
            "kind": variable.kind,
            "scale": scale_of(fit),
            "twins": twins[variable.name],
            "against_the_grain": bool(change[0] * _direction_alone(analysis, variable, said) < 0),
            "few_rows": variable.name in fragile,
            "calendar": variable.calendar,
        }
        rows.append(row)
    table = pd.DataFrame(rows, index=shares.index, columns=COLUMNS)
    table["partner"] = pd.Series([partner_of(analysis, name) for name in shares.index], shares.index, dtype=object)
    return table


def _of_levels(analysis: Analysis, variable: Variable) -> dict[str, Any]:
    """The level that differs most from the commonest, of those that have rows enough, weighing how many."""
    points, cases = variable.level_tally
    against = variable.typical
    least = min(_LEAST_CASES, _LEAST_SHARE * cases.sum())
    others = np.flatnonzero(points != against)
    if not len(others):
        return {"shape": "levels", "value": against, "against": against}
    others = others[np.argsort(-cases[others], kind="stable")[:_MOST_LEVELS]]
    changes = differences(analysis, variable, points[others], against)
    sizes = np.nan_to_num(changes[0] ** 2 * cases[others], nan=-1.0)
    best = np.lexsort((sizes, (cases[others] >= least) & (sizes >= 0)))[-1]
    return {"shape": "levels", "value": points[others][best], "against": against, "change": changes[:, best]}


def _of_numbers(analysis: Analysis, variable: Variable) -> dict[str, Any]:
    distinct = variable.tally[0]
    low, high = variable.spread_pair()
    if len(distinct) <= 2:
        return {"shape": "levels", "value": high, "against": low}
    if variable.calendar:
        return {"shape": "calendar", "value": high, "against": low}
    points = np.unique([*variable.quantiles(np.linspace(0.025, 0.975, 39)), low, high, *variable.singled_out])
    points = np.union1d(points, distinct[[0, -1]]) if len(points) < 3 else points
    heights = differences(analysis, variable, points, low)[0]
    if not np.isfinite(heights).all():
        return {"shape": "bends", "value": high, "against": low}
    if not heights.any() and variable.gap_cases:
        return {"shape": "levels", "value": np.nan, "against": variable.typical}
    if _is_straight(points, heights):
        step = _round_step(variable, high - low)
        return {"shape": "straight", "step": step, "value": low + step, "against": low}
    if points[0] > 0 and _is_straight(np.log(points), heights):
        value = low * (1 + _PER_CENT_STEP / 100)
        return {"shape": "proportional", "step": _PER_CENT_STEP, "value": value, "against": low}
    rise = (heights - np.minimum.accumulate(heights)).max()
    fall = (np.maximum.accumulate(heights) - heights).max()
    if min(rise, fall) <= _TURN * np.ptp(heights):
        if abs(heights[points == high][0]) < _TURN * np.ptp(heights):
            # The curve is flat in the middle, and does its work in a tail.
            low, high = points[[0, -1]]
        return {"shape": "bends", **_rounded_pair(variable, low, high)}
    turn = _turning_point(heights)
    side = max((0, -1), key=lambda end: abs(heights[end] - heights[turn]))
    pair = _rounded_pair(variable, *sorted([points[side], points[turn]]))
    return {"shape": "turns", "turn": pair["value" if side == 0 else "against"], **pair}


def _turning_point(heights: np.ndarray) -> int:
    """The peak or the trough that stands out furthest from the curve on both its sides."""
    prominences = [
        np.minimum(own - np.minimum.accumulate(own), own - np.minimum.accumulate(own[::-1])[::-1])
        for own in (heights, -heights)
    ]
    return int(np.max(prominences, axis=0).argmax())


def _is_straight(points: np.ndarray, heights: np.ndarray) -> bool:
    line = np.interp(points, points[[0, -1]], heights[[0, -1]])
    return bool(np.abs(heights - line).max() <= 1e-6 * np.ptp(heights))


def _round_step(variable: Variable, span: float) -> float:
    """The largest power of ten within the span; for dates a year, a month, a week or a day."""
    if variable.kind == "date":
        return next((days for days in (365.0, 30.0, 7.0) if days <= span), 1.0)
    step = float(10 ** np.floor(np.log10(span) + 1e-9))
    # No step is smaller than the variable's own: half a point on a scale of halves.
    return max(step, float(f"{np.diff(variable.tally[0]).min():.2g}"))


def _rounded_pair(variable: Variable, low: float, high: float) -> dict[str, float]:
    """To the digits that tell the two apart, and within the data. A small value keeps its own: 4 is not 0."""
    distinct = variable.tally[0]
    is_whole = not (distinct % 1).any()
    span = high - low
    rounded = []
    for value in (low, high):
        # Only a variable that is never negative can be under a logarithm, where the small values matter most.
        size = min(span, value) if value > 0 and distinct[0] >= 0 else span
        digits = 1 - int(np.floor(np.log10(size)))
        rounded.append(round(value, min(digits, 0) if is_whole else digits))
    pair = np.clip(rounded, distinct[0], distinct[-1])
    return {"against": pair[0], "value": pair[1]} if pair[0] < pair[1] else {"against": low, "value": high}


def _direction_alone(analysis: Analysis, variable: Variable, said: dict[str, Any]) -> float:
    """Which way the predictions go with the variable, when the others go with it as they do in the data."""
    rows = analysis.fit.rows
    points = variable.points
    predictor = linear_predictor(analysis) - rows.offset
    # One far row must not decide it.
    predictor = np.clip(predictor, *np.quantile(predictor, _USUAL_ROWS))
    weights = rows.case_weights
    if said["shape"] == "levels":
        upper = np.isnan(points) if np.isnan(said["value"]) else points == said["value"]
        lower = points == said["against"]
    elif said["shape"] in ("turns", "calendar"):
        return 0.0
    else:
        middle = variable.typical
        upper = points > middle if (points > middle).any() else points >= middle
        lower = ~upper & ~np.isnan(points)
    if not (upper.any() and lower.any()):
        return 0.0
    return float(
        np.average(predictor[upper], weights=weights[upper]) - np.average(predictor[lower], weights=weights[lower])
    )


def _twins(variables: list[Variable], seed: int) -> dict[str, tuple[str, ...]]:
    twins: dict[str, tuple[str, ...]] = {each.name: () for each in variables}
    numbers = [each for each in variables if each.kind != "levels"]
    if len(numbers) < 2:
        return twins
    some = at_most(_MOST_ROWS, len(numbers[0].points), seed)
    filled = np.array([np.nan_to_num(each.points[some], nan=each.typical) for each in numbers])
    covariance = np.cov(filled, aweights=numbers[0].cases[some])
    spreads = np.sqrt(np.diagonal(covariance))
    groups = connected_components(np.abs(covariance) > _TWINS * np.outer(spreads, spreads))[1]
    for own, group in zip(numbers, groups, strict=True):
        members = (each.name for each, other in zip(numbers, groups, strict=True) if other == group)
        twins[own.name] = tuple(name for name in members if name != own.name)
    return twins


def _fragile_variables(analysis: Analysis) -> set[str]:
    """Those whose every term rests on a few rows."""
    fit = analysis.fit
    sound = fit.terms & ~np.isin(fit.design.term_labels, fragile_terms(analysis).index)
    return set(fit.variables) - set(fit.design.variables(sound))
