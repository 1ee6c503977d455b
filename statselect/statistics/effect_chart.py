"""All that the chart of an effect shows: its curves, the rows about them, and where the data lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.numerics.thinning import at_most
from statselect.statistics.effects import curve, grid, partner_grid
from statselect.statistics.scenarios import Scenarios, linear_predictor
from statselect.statistics.variables import Variable, has_gap_effect, model_variable, variable_named

_MOST_POINTS = 1500
_BINS = 40
# Of a factor with more levels than these, the commonest are drawn.
_MOST_LEVELS = 30
_MOST_CURVES = 5


@dataclass(frozen=True)
class EffectChart:
    kind: str
    partner: str | None
    # As `effect` gives it. Here and in the residuals, a log response is undone.
    curve: pd.DataFrame
    # `value` and `partial`, for a seeded sample of the rows.
    residuals: pd.DataFrame
    # `value` and `cases`: the levels, or the middles of a histogram's bins.
    cases: pd.DataFrame
    # The mean prediction with a number missing, if its gaps have an effect of their own, and otherwise NaN.
    at_gap: float
    # Of a factor, all of them, drawn or not.
    levels: int
    calendar: tuple[str, ...]


def effect_chart(analysis: Analysis, variable: str, by: str | None = "auto") -> EffectChart:
    """With "auto", there is a curve for each of the commonest values of the variable's main partner, if it has one."""
    main = model_variable(analysis, variable, "plot was asked about")
    name = partner_of(analysis, main.name) if by == "auto" else by
    partner = None if name is None else model_variable(analysis, name, "by names")
    name = None if partner is None else partner.name
    by_points = () if partner is None else tuple(_commonest(partner))
    points = _commonest(main, _MOST_LEVELS) if main.kind == "levels" else grid(main)
    curves = curve(analysis, main.name, tuple(points), name, by_points)
    residuals = partial_residuals(analysis, main.name)
    cases = _cases_by_value(main)
    levels = len(cases)
    if main.kind == "levels":
        residuals, cases = (each[each["value"].isin(curves["value"])].copy() for each in (residuals, cases))
    at_gap = np.array([np.nan])
    if has_gap_effect(analysis, main):
        at_gap = curve(analysis, main.name, (np.nan,), None, ())["prediction"].to_numpy()
    if logarithm := analysis.fit.logarithm:
        at_gap = logarithm.undo(at_gap)
        figures = ["prediction", "low", "high"]
        curves[figures] = logarithm.undo(curves[figures].to_numpy())
        residuals["partial"] = logarithm.undo(residuals["partial"].to_numpy())
    return EffectChart(main.kind, name, curves, residuals, cases, float(at_gap[0]), levels, main.calendar)


def _commonest(variable: Variable, most: int = _MOST_CURVES) -> np.ndarray:
    points = partner_grid(variable)
    if len(points) <= most:
        return points
    return points[np.sort(np.argsort(-variable.level_tally[1], kind="stable")[:most])]


@kept
def partner_of(analysis: Analysis, name: str) -> str | None:
    """Of the variables that share a term with this one, the one that changes its effect the most."""
    variable = variable_named(analysis, name)
    partners = Scenarios(analysis, [variable], np.empty((1, 0))).partners
    partners = [each for each in partners if each in analysis.fit.variables]
    if len(partners) < 2:
        return partners[0] if partners else None
    return max(partners, key=lambda each: _interplay(analysis, variable, variable_named(analysis, each)))


def _interplay(analysis: Analysis, variable: Variable, partner: Variable) -> float:
    """The variation of the linear predictor over both that neither gives alone."""
    own = _commonest(variable)
    other = _commonest(partner)
    points = np.array([np.repeat(own, len(other)), np.tile(other, len(own))])
    parts = Scenarios(analysis, [variable, partner], points).averages(linear=True)
    table = np.concatenate([each.value for each in parts]).reshape(len(own), -1)
    left = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float(np.nan_to_num(np.mean(left**2)))


@kept
def partial_residuals(analysis: Analysis, name: str) -> pd.DataFrame:
    """Each row's residual, added to what the variable's terms give it and the mean of the other terms.

    Only errors that add to the prediction can be drawn on its scale, so other families have none.
    """
    fit = analysis.fit
    variable = variable_named(analysis, name)
    rows = fit.rows
    if not fit.family.additive_noise:
        return pd.DataFrame({"value": variable.shown(np.empty(0)), "partial": np.empty(0)})
    scenarios = Scenarios(analysis, [variable], np.empty((1, 0)))
    predictor = linear_predictor(analysis)
    own = scenarios.own_part(rows)
    if scenarios.partners:
        # A partner's own terms belong with the product: how they split depends on the coding.
        together = [variable_named(analysis, each) for each in [name, *scenarios.partners]]
        own = Scenarios(analysis, together, np.empty((len(together), 0))).own_part(rows)
    partial = rows.y - predictor + own + np.average(predictor - own, weights=rows.case_weights)
    shown = np.arange(len(rows)) if variable.kind == "levels" else np.flatnonzero(~np.isnan(variable.points))
    shown = shown[at_most(_MOST_POINTS, len(shown), fit.seed)]
    table = {"value": np.asarray(variable.shown(variable.points[shown])), "partial": partial[shown]}
    return pd.DataFrame(table, index=rows.rows.index[rows.positions[shown]])


def _cases_by_value(variable: Variable) -> pd.DataFrame:
    points, cases = variable.level_tally if variable.kind == "levels" else variable.tally
    if variable.kind != "levels" and len(points) > _BINS:
        ends = grid(variable)[[0, -1]]
        cases, edges = np.histogram(points, _BINS, (ends[0], ends[1]), weights=cases)
        points = (edges[:-1] + edges[1:]) / 2
    return pd.DataFrame({"value": variable.shown(points), "cases": cases})
