"""The chosen model's estimates, and their table."""

from functools import partial

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.design.rows.coded import Rows
from statselect.design.samples.rows import RowSample
from statselect.families.estimates import Estimates
from statselect.families.residuals import Sandwich
from statselect.fitting.search import Search
from statselect.methods.term_tests import estimate
from statselect.resampling.folds import total_weight


def classical_estimates(search: Search) -> Estimates:
    outcome = search.outcome
    if search.procedure.method.subset:
        return estimate(outcome.candidates, outcome.terms)
    assert outcome.tuning is not None
    slopes, sample = outcome.path.slopes[outcome.row], outcome.candidates.sample
    columns = np.flatnonzero(slopes)
    # Shrunk estimates have no standard errors, so their prediction intervals rest on the held-out error.
    scale = float(outcome.tuning.errors[outcome.row]) * total_weight(sample) / len(sample)
    intercept = float(outcome.path.intercepts[outcome.row])
    return Estimates(
        columns, intercept, slopes[columns], sample.cross_products.mean[columns], None, scale, len(sample) - 1
    )


def robust_estimates(search: Search, classical: Estimates) -> Estimates:
    """One more pass over the rows."""
    design = search.design
    sandwich = Sandwich(search.procedure.family, classical, search.options.cov_type, design.n_groups)
    empty = RowSample(design.encoder, design.layout, None, np.empty(0), tuple(design.imputed))  # type: ignore[arg-type]
    meat = design.partitions.reduce(partial(_meat, sandwich, empty), sandwich.merged)
    return sandwich.estimates_from(meat, design.n_rows, design.formula.intercept, design.n_groups or 0)


def _meat(sandwich: Sandwich, like: RowSample, rows: Rows) -> np.ndarray:
    return sandwich.meat(RowSample(like.encoder, like.layout, rows, rows.used, like.imputed))


def coefficient_table(design: Design, estimates: Estimates) -> pd.DataFrame:
    """A row for each estimated column, in formula order. An infinite estimate is shown as missing."""
    order = np.append(0, 1 + np.argsort(estimates.columns))[1 - design.formula.intercept :]
    columns = np.append(-1, estimates.columns)[order]
    values, errors = np.append(estimates.intercept, estimates.slopes)[order], np.full(len(order), np.nan)
    if estimates.root is not None:
        errors = np.linalg.norm(estimates.coefficient_root(), axis=1)[order]
    if len(estimates.runaway):
        values[np.isin(columns, estimates.runaway)] = errors[np.isin(columns, estimates.runaway)] = np.nan
    with np.errstate(all="ignore"):
        statistics, reach = values / errors, estimates.quantile(0.95) * errors
    owner = design.layout.blocks.owner
    return pd.DataFrame(
        {
            "term": ["Intercept" if column < 0 else design.term_labels[owner[column]] for column in columns],
            "estimate": values,
            "std_error": errors,
            "statistic": statistics,
            "p_value": estimates.p_values(statistics),
            "conf_low": values - reach,
            "conf_high": values + reach,
        },
        index=["Intercept" if column < 0 else design.column_names[column] for column in columns],
    )
