"""Honest error: the whole procedure repeated in each fold, or the final model on a separate test set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.samples.rows import RowSample
from statselect.design.samples.test_set import holdout_sample, with_every_candidate
from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis, kept
from statselect.numerics.linear_model import LinearModel
from statselect.resampling.fitted import Fitted
from statselect.resampling.folds import mean_and_error, pieces
from statselect.resampling.held_out import BASELINE, CURVE, HONEST, NAIVE, Scored, cross_validate, score
from statselect.statistics.held_out import HeldOut
from statselect.statistics.metrics import metrics


@dataclass(frozen=True, repr=False)
class Validation:
    """Errors are mean squared errors, or mean deviances for other families, weighted if the model is.

    Attributes:
        error: The error on held-out rows, with the search repeated in each fold.
        std_error: Its standard error, from the spread of the folds.
        r2: 1 − error / baseline_error.
        training_error: The chosen model's error on the rows that chose it.
        naive_error: The error if the chosen terms, or the chosen penalty, are only refitted in each fold.
        baseline_error: The held-out error of guessing the training rows' mean, or the null model's with an offset.
        folds: A row for each fold, with its `rows`, `error` and the `terms` that it chose.
        curve: A row for each size of model, with its `training_error`, held-out `error` and `std_error`.
    """

    description: str
    error: float
    std_error: float
    r2: float
    training_error: float
    naive_error: float
    baseline_error: float
    folds: pd.DataFrame
    curve: pd.DataFrame
    _scored: Scored
    _model: LinearModel = field(compare=False)
    _predict: Callable[[], HeldOut] = field(compare=False)

    @cached_property
    def _held_out(self) -> HeldOut:
        return self._predict()

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`actual`, `prediction` and `weight` for each row used; on a Dask frame, for a seeded sample."""
        return _row_table(self._held_out)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The family's usual measures of the held-out predictions: `estimate`, and `low` and `high` at 95%."""
        return metrics(self._held_out, self.error)

    @property
    def predictions(self) -> pd.Series:
        """Each row's prediction from a model that never saw it; NaN if it was never held out."""
        return self.rows["prediction"]

    def __repr__(self) -> str:
        spread = f" (standard error {self.std_error:.3g})" if np.isfinite(self.std_error) else ""
        return "\n".join(
            [
                f"Error by {self.description}",
                f"  honest      {self.error:.5g}{spread}, R² {self.r2:.3f}",
                f"  naive       {self.naive_error:.5g}",
                f"  training    {self.training_error:.5g}",
                f"  null model  {self.baseline_error:.5g}",
            ]
        )


def validation(analysis: Analysis, cv: Any = None, groups: Any = None, test: Any = None) -> Validation:
    """Kept, unless an argument is an object that could change."""
    if test is not None:
        if cv is not None or groups is not None:
            raise StatselectError("A test frame takes the place of folds. Give test alone, or cv and groups.")
        with analysis.working():
            return _on_test_rows(analysis, test)
    if isinstance(cv, str | int | float) and isinstance(analysis.options.cv, type(cv)) and cv == analysis.options.cv:
        cv = None
    plain = all(isinstance(each, str | int | float | None) for each in (cv, groups))
    with analysis.working():
        return (_kept_by_folds if plain else _by_folds)(analysis, cv, groups)


def _by_folds(analysis: Analysis, cv: Any, groups: Any) -> Validation:
    scheme = analysis.scheme(cv, groups)
    folds = scheme.folds(analysis.sample(scheme))
    scored = cross_validate(analysis.procedure, analysis.fitted, folds, analysis.path.size[_curve_rows(analysis)])
    predict = partial(HeldOut.of, analysis.frame, scored, None)
    return _summarised(analysis, scheme.describe(len(folds)), scored, predict, folds.stands_for)


_kept_by_folds = kept(_by_folds)


def _on_test_rows(analysis: Analysis, test: Any) -> Validation:
    """The model as it stands, on other rows."""
    fit = analysis.fit
    path = analysis.path
    rows = _curve_rows(analysis)
    test, lacking = with_every_candidate(fit.design, fit.terms, test)
    sample = holdout_sample(fit.design, fit.rows, fit.terms, test, fit.frame.options.missing == "impute")
    _require_possible(analysis, sample)
    parts = pieces(replace(sample, training=fit.rows))
    if path.built is None:
        fitted = replace(analysis.fitted, model=fit.model)
        unknown = path.models[rows][:, lacking].any(axis=1)
    else:
        # The other models of the path have terms that the final design lacks.
        fitted = Fitted(fit.candidates, fit.terms, fit.model, None)
        unknown = rows != analysis.row
    scored = score(fitted, fitted, path.size[rows], parts)
    scored.totals[:, CURVE:][:, unknown] = np.nan
    scored = replace(scored, terms=[fit.labels] * len(parts))
    left_out = len(sample.rows.y) - len(sample)
    unscored = f" ({left_out:,} more could not be scored)" if left_out else ""
    predict = partial(HeldOut.of, fit.frame, scored, sample)
    return _summarised(analysis, f"a test set of {len(sample):,} rows{unscored}", scored, predict)


def _require_possible(analysis: Analysis, sample: RowSample) -> None:
    family = analysis.fit.family
    if (impossible := ~family.allows(sample.y)).any():
        row = sample.positions[impossible.argmax()]
        raise StatselectError(
            f"{analysis.fit.design.formula.response.label} is {sample.rows.y[row]:g} in row {sample.rows.index[row]} "
            f"of the test frame, which family={family.name!r} does not allow. Code it as in the fitted rows."
        )


def _curve_rows(analysis: Analysis) -> np.ndarray:
    return analysis.path.rows_at(np.unique(analysis.path.size))


def _summarised(
    analysis: Analysis, description: str, scored: Scored, predict: Callable[[], HeldOut], parts: float | None = None
) -> Validation:
    path = analysis.path
    rows = _curve_rows(analysis)
    errors, std_errors = mean_and_error(scored.totals, scored.weights, parts)
    training = path.deviance / analysis.fitted.candidates.sample.total_weight
    curve = {
        "n_terms": path.models[rows].sum(axis=1),
        "df": path.df[rows],
        **{name: values[rows] for name, values in path.columns.items() if name in ("penalty", "components")},
        "training_error": training[rows],
        "error": errors[CURVE:],
        "std_error": std_errors[CURVE:],
    }
    return Validation(
        description=description,
        error=float(errors[HONEST]),
        std_error=float(std_errors[HONEST]),
        r2=float(1 - errors[HONEST] / errors[BASELINE]) if errors[BASELINE] else np.nan,
        training_error=float(training[analysis.row]),
        naive_error=float(errors[NAIVE]),
        baseline_error=float(errors[BASELINE]),
        folds=_fold_table(analysis, scored),
        curve=pd.DataFrame(curve, index=pd.Index(rows, name="step")),
        _scored=scored,
        _model=analysis.fit.model,
        _predict=predict,
    )


def _fold_table(analysis: Analysis, scored: Scored) -> pd.DataFrame:
    numbers, first, fold = np.unique(scored.folds, return_index=True, return_inverse=True)
    weights = np.bincount(fold, scored.weights)
    distinct = {id(each): each for each in scored.terms}
    labels = {
        key: each if isinstance(each, tuple) else analysis.frame.design.labels(each) for key, each in distinct.items()
    }
    terms = [labels[id(scored.terms[part])] for part in first]
    table = {
        "rows": np.bincount(fold, scored.rows).astype(int),
        "error": np.bincount(fold, scored.totals[:, HONEST]) / weights,
        "naive_error": np.bincount(fold, scored.totals[:, NAIVE]) / weights,
        "baseline_error": np.bincount(fold, scored.totals[:, BASELINE]) / weights,
        "n_terms": list(map(len, terms)),
        "terms": terms,
    }
    return pd.DataFrame(table, index=pd.Index(numbers + 1, name="fold"))


def _row_table(held_out: HeldOut) -> pd.DataFrame:
    """A row that was held out several times gets the mean of its predictions."""
    sample = held_out.sample
    predicted = held_out.predicted
    count = len(sample.rows.y)
    totals = np.bincount(predicted.positions, predicted.weights * held_out.means, count)
    weights = np.bincount(predicted.positions, predicted.weights, count)
    shown = slice(None) if held_out.is_test else sample.positions
    table = {
        "actual": sample.rows.y[shown],
        "prediction": (totals / np.where(weights > 0, weights, np.nan))[shown],
        "weight": 1.0 if sample.rows.weights is None else sample.rows.weights[shown],
    }
    return pd.DataFrame(table, index=sample.rows.index[shown])
