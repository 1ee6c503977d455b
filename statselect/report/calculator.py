"""What a workbook's Score sheet starts with: a typical row, and the levels that each drop-down list offers."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, ColumnRule
from statselect.errors import StatselectError, StatselectWarning
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.formula.values import Levels
from statselect.report.score_sheet import Calculator
from statselect.scoring.predictor import Predictor
from statselect.statistics.variables import variable_named

_ROWS_TO_TRY = 200


def calculator(analysis: Analysis) -> Calculator:
    fit = analysis.fit
    predictor = Predictor.of(fit)
    model = predictor.exported()
    rules = {name: model.encoder.rules.get(name, ColumnRule()) for name in model.columns}
    levels = {name: found for name, rule in rules.items() if rule.kind != DATE and (found := _levels(analysis, name))}
    candidates = _candidates(fit, rules, levels)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", StatselectWarning)
        predictions = predictor.predict(candidates).to_numpy()
    first = [int(np.isfinite(predictions).argmax())]
    undone = {}
    for scale, title in ((True, "median"), ("mean", "mean")):
        with suppress(StatselectError):
            unlogged = predictor.exported(scale)
            assert unlogged.logarithm is not None
            undone[f"{title} {unlogged.outcome}"] = unlogged.logarithm
    return Calculator(model, candidates.iloc[first], levels, undone, predictions[first].tolist())


def _levels(analysis: Analysis, name: str) -> Sequence[str | float]:
    variable = variable_named(analysis, name)
    return variable.shown(variable.tally[0]).tolist() if variable.kind == "levels" else []


def _candidates(fit: Fit, rules: Mapping[str, ColumnRule], levels: Mapping[str, Sequence[str | float]]) -> pd.DataFrame:
    """Each variable's median or commonest level. Real rows follow, in case the model cannot score that mixture."""
    typical = fit.rows.typical_values(rules)
    real = fit.rows.subset(slice(_ROWS_TO_TRY))
    columns = {}
    for name, rule in rules.items():
        column = real.variable(name)
        value = typical[name]
        if isinstance(column, Levels):
            columns[name] = pd.Series([value, *column.mapped(column.labels, np.array(None))], dtype=object)
            continue
        if name in levels:
            value = min(levels[name], key=lambda level: abs(float(level) - float(typical[name])))
        numbers = pd.Series(np.append(float(value), column))
        columns[name] = pd.to_datetime(numbers, unit="D").dt.round("ms") if rule.kind == DATE else numbers
    return pd.DataFrame(columns, index=range(len(real) + 1))
