"""Whether one variable all but gives the response away."""

import numpy as np

from statselect.fitting.analysis import Analysis
from statselect.numerics.thinning import at_most
from statselect.statistics.checks.verdict import Verdict, failed, passed
from statselect.statistics.importance import importance
from statselect.statistics.variables import Variable, variable_named

# The share of the variation that is too much for one variable: of a yes-or-no response, and of any other.
_OF_OUTCOMES = 0.8
_OF_NUMBERS = 0.98
_LEAST_CASES = 30
_CASES_PER_BIN = 5
_MOST_BINS = 50
_MOST_VARIABLES = 10
_MOST_ROWS = 50_000


def leak(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    if fit.design.n_cases < _LEAST_CASES:
        return passed(f"Not checked: it needs {_LEAST_CASES} rows.")
    some = at_most(_MOST_ROWS, len(fit.rows), fit.seed)
    rows = fit.rows.subset(some)
    response = fit.design.formula.response.label
    # A row of trials varies within itself.
    within = rows.y * (1 - rows.y) if rows.weight_type == "trials" else np.zeros(len(rows))
    targets = [rows.y, *(values for name, values in rows.extras.items() if name == "stop")]
    for name in importance(analysis).index[:_MOST_VARIABLES]:
        variable = variable_named(analysis, name)
        for target in targets:
            share = _explained_by(variable, some, target, within)
            if share > (_OF_OUTCOMES if len(np.unique(target)) == 2 or within.any() else _OF_NUMBERS):
                return failed(
                    f"{name} alone explains {share:.1%} of the variation in {response}. If it is recorded after the "
                    f"outcome, or computed from it, the model will fail in use: "
                    f"leave it out with data.drop(columns={name!r})."
                )
    return passed("No variable gives the response away by itself.")


def _explained_by(variable: Variable, some: np.ndarray, y: np.ndarray, within: np.ndarray) -> float:
    """The better of a line through the ranks, and of the means of bins, adjusted for their number."""
    points = variable.points[some]
    cases = variable.cases[some]
    known = ~np.isnan(points)
    total_cases = cases.sum()
    total = cases @ ((y - np.average(y, weights=cases)) ** 2 + within)
    if total <= 0:
        return 0.0
    bins = np.unique(points, return_inverse=True)[1]
    by_ranks = 0.0
    wanted = min(_MOST_BINS, total_cases // _CASES_PER_BIN)
    if variable.kind != "levels" and bins.max() > wanted:
        places = _places(points, cases)
        if known.all() and not within.any():
            covariance = np.cov([places, _places(y, cases)], aweights=cases)
            by_ranks = covariance[0, 1] ** 2 / (covariance[0, 0] * covariance[1, 1])
        bins = np.unique(np.where(known, (places * wanted).astype(int), -1), return_inverse=True)[1]
    means = np.bincount(bins, cases * y) / np.bincount(bins, cases)
    if total_cases < 2 * len(means):
        return float(by_ranks)
    left = cases @ ((y - means[bins]) ** 2 + within) / (total_cases - len(means))
    return float(max(by_ranks, 1 - left / total * (total_cases - 1)))


def _places(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes, cases)
    return ((np.cumsum(sizes) - sizes / 2) / sizes.sum())[codes]
