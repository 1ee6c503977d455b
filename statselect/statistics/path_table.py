"""The path as a table, with every criterion at every step."""

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.errors import listing
from statselect.fitting.analysis import Analysis, kept
from statselect.methods.criteria import INFORMATION, NEED_FULL_MODEL
from statselect.methods.rules import step_log_p
from statselect.options import QUASI_CRITERIA


def path_design(analysis: Analysis) -> Design:
    return analysis.search.design if analysis.search else analysis.fit.design


def shown_criteria(analysis: Analysis) -> list[str]:
    """The quasi criteria need a fit of the full model, so they are shown only where one was asked for or due."""
    quasi = analysis.search is not None and analysis.search.criterion in QUASI_CRITERIA
    return [name for name in INFORMATION if quasi or name not in QUASI_CRITERIA]


def criterion_values(analysis: Analysis, name: str, deviance: np.ndarray, df: np.ndarray) -> np.ndarray:
    """A criterion as it is defined, with NaN where it does not exist."""
    candidates = analysis.fitted.candidates
    if name not in candidates.family.criteria or (name in NEED_FULL_MODEL and not candidates.full_model_fits):
        return np.full(len(df), np.nan)
    constant = candidates.family.likelihood_constant(candidates.sample, analysis.frame.design.log_weight)
    values = candidates.criteria.value(name, deviance, df, constant, candidates.null_deviance)
    return np.where(np.isfinite(values), values, np.nan)


@kept
def path_table(analysis: Analysis) -> pd.DataFrame:
    search = analysis.search
    path = analysis.path
    design = path_design(analysis)
    candidates = analysis.fitted.candidates
    steps = search is not None and search.method.steps
    changes = [_change(design, path.models[row - 1], path.models[row]) for row in range(1, len(path))]
    actions, changed = zip(("start" if search else "fit", ""), *changes, strict=True)
    table = {
        "step": np.arange(len(path)),
        "action": actions,
        "term": changed,
        "terms": [design.labels(model) for model in path.models],
        "df": path.df,
        candidates.family.words.deviance: path.deviance,
        "r2": 1 - path.deviance / candidates.null_deviance,
        **{name: criterion_values(analysis, name, path.deviance, path.df) for name in shown_criteria(analysis)},
        "p_value": np.append(np.nan, np.exp(step_log_p(candidates, path))) if steps else np.full(len(path), np.nan),
        **path.columns,
    }
    if path.proof:
        table["proved"] = path.proof.proved
    if search and search.tuning:
        table |= {"cv_error": search.tuning.errors, "cv_std_error": search.tuning.std_errors}
    return pd.DataFrame({**table, "chosen": np.arange(len(path)) == analysis.row})


def _change(design: Design, before: np.ndarray, after: np.ndarray) -> tuple[str, str]:
    """What a model has that the one before it lacks, and the reverse."""
    added = design.labels(after & ~before)
    removed = design.labels(before & ~after)
    if added and removed:
        return "swap", f"add {listing(added, 4)}; remove {listing(removed, 4)}"
    if added or removed:
        return "add" if added else "remove", listing(added or removed, 4)
    return "adjust", ""


@kept
def coefficient_path(analysis: Analysis) -> pd.DataFrame:
    fitted = analysis.path.fitted
    design = path_design(analysis)
    if not (design.formula.intercept and analysis.fit.family.has_intercept):
        return pd.DataFrame(fitted.slopes, columns=design.column_names, copy=True)
    return pd.DataFrame(np.column_stack([fitted.intercept, fitted.slopes]), columns=["Intercept", *design.column_names])


def loadings(analysis: Analysis) -> pd.DataFrame | None:
    if analysis.path.loadings is None:
        return None
    columns, values = analysis.path.loadings
    names = [analysis.fit.design.column_names[column] for column in columns]
    return pd.DataFrame(values.T, index=names, columns=pd.RangeIndex(1, len(values) + 1, name="component"))
