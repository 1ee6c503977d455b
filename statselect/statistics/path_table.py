"""The path as a table, with every criterion at every step."""

import numpy as np
import pandas as pd

from statselect.errors import listing
from statselect.fitting.search import Search
from statselect.methods.catalogue import FIXED
from statselect.methods.criteria import INFORMATION, LEAST_SQUARES_ONLY, NEED_FULL_MODEL
from statselect.methods.rules import step_log_p


def criterion_values(search: Search, name: str, deviance: np.ndarray, df: np.ndarray) -> np.ndarray:
    """A criterion as it is defined, with NaN where it does not exist."""
    candidates, family = search.outcome.candidates, search.procedure.family
    if (name in LEAST_SQUARES_ONLY and not family.least_squares) or (
        name in NEED_FULL_MODEL and not candidates.full_model_fits
    ):
        return np.full(len(df), np.nan)
    constant = family.likelihood_constant(candidates.sample, search.design.log_weight)
    values = candidates.criteria.value(name, deviance, df, constant, candidates.null_deviance)
    return np.where(np.isfinite(values), values, np.nan)


def path_table(search: Search) -> pd.DataFrame:
    outcome, design = search.outcome, search.design
    path, candidates = outcome.path, outcome.candidates
    stepwise = "stop_early" in search.procedure.method.options
    actions, changed = zip(*(_change(search, row, stepwise) for row in range(len(path))), strict=True)
    table = {
        "step": np.arange(len(path)),
        "action": actions,
        "term": changed,
        "terms": [design.labels(model) for model in path.models],
        "df": path.df,
        "rss" if candidates.family.least_squares else "deviance": path.deviance,
        "r2": 1 - path.deviance / candidates.null_deviance,
        **{name: criterion_values(search, name, path.deviance, path.df) for name in INFORMATION},
        "p_value": np.append(np.nan, np.exp(step_log_p(candidates, path))) if stepwise else np.full(len(path), np.nan),
        **path.columns,
    }
    if outcome.tuning:
        table |= {"cv_error": outcome.tuning.errors, "cv_std_error": outcome.tuning.std_errors}
    return pd.DataFrame({**table, "chosen": np.arange(len(path)) == outcome.row})


def _change(search: Search, row: int, stepwise: bool) -> tuple[str, str]:
    """What a model has that the one before it lacks, and the reverse."""
    models, labels = search.outcome.path.models, search.design.labels
    if row == 0:
        return "fit" if search.options.method == FIXED else "start", ""
    added, removed = labels(models[row] & ~models[row - 1]), labels(models[row - 1] & ~models[row])
    if added and removed:
        return "swap", f"{listing(added, 4)} for {listing(removed, 4)}"
    if stepwise or added or removed:
        return "add" if added else "remove", listing(added or removed, 4)
    return "adjust", ""


def coefficient_path(search: Search) -> pd.DataFrame:
    path, design = search.outcome.path, search.design
    if not design.formula.intercept:
        return pd.DataFrame(path.slopes, columns=design.column_names, copy=True)
    return pd.DataFrame(np.column_stack([path.intercepts, path.slopes]), columns=["Intercept", *design.column_names])
