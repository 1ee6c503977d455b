"""Given models side by side: their criteria, their estimates, and the tests between those that are nested."""

from itertools import permutations

import numpy as np
import pandas as pd

from statselect.design.samples.rows import RowSample
from statselect.fitting.analysis import Analysis
from statselect.fitting.fit import Fit
from statselect.methods.type_two import wald_tests
from statselect.numerics.tails import log_chi2_tail, log_f_tail
from statselect.resampling.averaging import evidence_weights
from statselect.statistics.comparison import Compared
from statselect.statistics.path_table import path_table

# Models whose terms are spelled differently are compared column by column only up to this size.
_MOST_COLUMNS = 200
_ROWS_AT_ONCE = 20_000


def criteria(compared: Compared) -> pd.DataFrame:
    """`weight` is Akaike's, unless another criterion was named."""
    asked = compared.frame.options.criterion
    weighing = "aic" if asked == "auto" else asked
    rows = pd.concat({name: path_table(each) for name, each in compared.analyses.items()}).droplevel(1)
    table = rows[list(dict.fromkeys(["df", "aic", "bic", weighing]))]
    return table.assign(weight=evidence_weights(table[weighing].to_numpy()))


def estimates(compared: Compared, figure: str) -> pd.DataFrame:
    """One column of each model's coefficients, with NaN where a model lacks the row."""
    return pd.concat(
        {name: each.fit.coefficients[figure] for name, each in compared.analyses.items()}, axis=1, sort=False
    )


def nested_tests(compared: Compared) -> pd.DataFrame:
    """A row for each pair of models of which one is a special case of the other, under the larger one's errors."""
    rows = [
        (first, second, *_test(smaller, larger))
        for (first, smaller), (second, larger) in permutations(compared.analyses.items(), 2)
        if _is_nested(smaller.fit, larger.fit)
    ]
    return pd.DataFrame(rows, columns=["smaller", "larger", "df", "test", "statistic", "p_value"])


def _keys(fit: Fit) -> list[frozenset[str]]:
    return [frozenset(each.key for each in term) for term in fit.design.formula.terms]


def _parameters(fit: Fit) -> int:
    return len(fit.estimates.columns) + fit.design.formula.intercept


def _is_nested(smaller: Fit, larger: Fit) -> bool:
    first = smaller.design.formula
    second = larger.design.formula
    fixed = [{each.key for each in (*formula.offsets, *formula.strata)} for formula in (first, second)]
    if fixed[0] != fixed[1] or _parameters(smaller) >= _parameters(larger):
        return False
    if set(_keys(smaller)) <= set(_keys(larger)) and first.intercept <= second.intercept:
        return True
    if _parameters(larger) > _MOST_COLUMNS:
        return False
    return _spans(larger, smaller)


def _spans(larger: Fit, smaller: Fit) -> bool:
    """Whether one's columns are combinations of the other's. A single row can decide that, so all are read."""
    chunks = zip(larger.rows.chunked(_ROWS_AT_ONCE), smaller.rows.chunked(_ROWS_AT_ONCE), strict=True)
    sides = (np.vstack([_columns(larger, outer), _columns(smaller, inner)]).T for outer, inner in chunks)
    root = np.vstack([np.linalg.qr(each, mode="r") for each in sides])
    root /= np.maximum(np.linalg.norm(root, axis=0), 1e-300)
    outer, inner = np.hsplit(root, [1 + len(larger.estimates.columns)])
    left = inner - outer @ np.linalg.lstsq(outer, inner, rcond=None)[0]
    return bool(np.linalg.norm(left, axis=0).max() < 1e-7)


def _columns(fit: Fit, rows: RowSample) -> np.ndarray:
    constant = np.full(len(rows), float(fit.design.formula.intercept))
    return np.vstack([constant, rows.some_columns(fit.estimates.columns)])


def _test(smaller: Analysis, larger: Analysis) -> tuple[int, str, float, float]:
    fit = larger.fit
    df = _parameters(larger.fit) - _parameters(smaller.fit)
    if fit.cov_type != "nonrobust":
        shared = set(_keys(smaller.fit))
        extra = np.flatnonzero([key not in shared for key in _keys(fit)])
        tests = wald_tests(fit.estimates, fit.design.layout.blocks.owner, fit.terms, [extra], {})
        testable = tests.df[0] == df
        return df, "robust F", tests.statistic[0] if testable else np.nan, tests.p_value[0] if testable else np.nan
    gain = max(smaller.path.deviance[0] - larger.path.deviance[0], 0.0)
    estimates = fit.estimates
    if np.isinf(estimates.test_df):
        return df, "likelihood-ratio", gain, float(np.exp(log_chi2_tail(gain, df)))
    statistic = gain / df / estimates.scale
    return df, "F", statistic, float(np.exp(log_f_tail(np.array(statistic), df, estimates.test_df)))
