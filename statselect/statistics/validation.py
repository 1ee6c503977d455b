"""Honest error: the whole procedure repeated in each fold, or the final model on a separate test set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.samples.cells import CellSample, row_sample
from statselect.design.samples.rows import RowSample
from statselect.design.samples.test_set import holdout_sample, with_every_candidate
from statselect.errors import StatselectError
from statselect.fitting.search import Search
from statselect.resampling.folds import mean_and_error, pieces, total_weight
from statselect.resampling.held_out import BASELINE, CURVE, HONEST, NAIVE, Scored, cross_validate, score
from statselect.resampling.schemes import Scheme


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
    scored: Scored
    _rows: Callable[[], pd.DataFrame] = field(compare=False)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`actual`, `prediction` and `weight` for each row used; on a Dask frame, for a seeded sample."""
        return self._rows()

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


def by_folds(search: Search, scheme: Scheme) -> Validation:
    sample = search.study.sample(scheme, search.inner_scheme)
    folds, rows = scheme.folds(sample), _curve_rows(search)
    scored = cross_validate(search.procedure, search.outcome, folds, search.outcome.path.size[rows])
    return _summarised(search, scheme.describe(len(folds)), scored, None)


def on_test_rows(search: Search, test: Any) -> Validation:
    outcome, options = search.outcome, search.options
    test, lacking = with_every_candidate(search.design, outcome.terms, test)
    sample = holdout_sample(search.design, search.study.rows, outcome.terms, test, options)
    if (impossible := ~search.procedure.family.allows(sample.y)).any():
        row = sample.positions[impossible.argmax()]
        raise StatselectError(
            f"{search.design.formula.response.label} is {sample.rows.y[row]:g} in row {sample.rows.index[row]} of the "
            f"test frame, which family={options.family!r} does not allow. Code it as in the rows that were fitted."
        )
    chosen = float(outcome.path.intercepts[outcome.row]), outcome.path.slopes[outcome.row]
    scored = score(outcome, chosen, outcome.path.size[_curve_rows(search)], pieces(sample))
    scored.totals[:, CURVE:][:, outcome.path.models[_curve_rows(search)][:, lacking].any(axis=1)] = np.nan
    left_out = len(sample.rows.y) - len(sample)
    description = f"a test set of {len(sample):,} rows" + (
        f" ({left_out:,} more could not be scored)" if left_out else ""
    )
    return _summarised(search, description, scored, sample)


def _curve_rows(search: Search) -> np.ndarray:
    path = search.outcome.path
    return path.rows_at(np.unique(path.size))


def _summarised(search: Search, description: str, scored: Scored, test: RowSample | None) -> Validation:
    path, rows, labels = search.outcome.path, _curve_rows(search), search.design.labels
    errors, std_errors = mean_and_error(scored.totals, scored.weights)
    training = path.deviance / total_weight(search.outcome.candidates.sample)
    numbers, first, fold = np.unique(scored.folds, return_index=True, return_inverse=True)
    weights, spelled = np.bincount(fold, scored.weights), {each.tobytes(): each for each in scored.models}
    terms = {key: labels(model) for key, model in spelled.items()}
    folds = {
        "rows": np.bincount(fold, scored.rows).astype(int),
        "error": np.bincount(fold, scored.totals[:, HONEST]) / weights,
        "naive_error": np.bincount(fold, scored.totals[:, NAIVE]) / weights,
        "baseline_error": np.bincount(fold, scored.totals[:, BASELINE]) / weights,
        "n_terms": scored.models[first].sum(axis=1),
        "terms": [terms[model.tobytes()] for model in scored.models[first]],
    }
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
        training_error=float(training[search.outcome.row]),
        naive_error=float(errors[NAIVE]),
        baseline_error=float(errors[BASELINE]),
        folds=pd.DataFrame(folds, index=pd.Index(numbers + 1, name="fold")),
        curve=pd.DataFrame(curve, index=pd.Index(rows, name="step")),
        scored=scored,
        _rows=partial(_row_table, search, scored, test),
    )


def _row_table(search: Search, scored: Scored, test: RowSample | None) -> pd.DataFrame:
    sample = search.study.rows if test is None else test
    totals, counts = np.zeros((2, len(sample.rows.y)))
    if isinstance(scored.predicted[0][0], CellSample):
        sample = row_sample(search.design, search.options.seed, ranked=True)
    for held_out, *model in scored.predicted:
        if isinstance(held_out, CellSample):
            rows = held_out.rows_in(sample)
            held_out, model = rows.positions, [rows.predictor(*model)]
        totals[held_out] += search.procedure.family.mean(np.asarray(model[0]))
        counts[held_out] += 1
    shown = sample.positions if test is None else slice(None)
    table = {
        "actual": sample.rows.y[shown],
        "prediction": (totals / np.where(counts > 0, counts, np.nan))[shown],
        "weight": 1.0 if sample.rows.weights is None else sample.rows.weights[shown],
    }
    return pd.DataFrame(table, index=sample.rows.index[shown])
