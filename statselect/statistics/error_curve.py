"""Held-out error against the size of the model."""

import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.methods import rules
from statselect.statistics.validation import validation


@kept
def error_curve(analysis: Analysis) -> pd.DataFrame:
    """The validation's `curve`. Where cross-validation made the choice, the errors are those that it saw."""
    curve = validation(analysis).curve
    tuning = analysis.search.tuning if analysis.search else None
    if tuning is None:
        return curve
    return curve.assign(error=tuning.errors[curve.index], std_error=tuning.std_errors[curve.index])


def error_by_step(analysis: Analysis) -> pd.DataFrame:
    """A row for every step of the path: that of its size."""
    path = analysis.path
    return error_curve(analysis).loc[path.rows_at(path.size)].reset_index(drop=True)


def best_steps(analysis: Analysis) -> tuple[int, int]:
    """The steps with the least held-out error, and of the smallest model within one standard error of it."""
    candidates = analysis.fitted.candidates
    path = analysis.path
    steps = error_by_step(analysis)
    errors = steps["error"].to_numpy()
    least = rules.by_error(candidates, path, errors, None)
    return least, rules.by_error(candidates, path, errors, steps["std_error"].to_numpy())
