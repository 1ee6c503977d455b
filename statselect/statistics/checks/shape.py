"""Whether a curve or an interaction would clearly lower the held-out error.

The model's working residuals are regressed on its own columns, and then on the curves and products that BIC adds to
those. Both are repeated in each fold, and compared on the rows that were left out.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.errors import listing
from statselect.fitting.analysis import Analysis
from statselect.fitting.persistence import is_exact
from statselect.numerics.blocks import Blocks
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.least_squares import LeastSquares
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.thinning import at_most
from statselect.statistics.checks.verdict import Verdict, failed, passed
from statselect.statistics.importance import importance
from statselect.statistics.variables import Variable, variable_named

_FOLDS = 5
_STRETCHES = 20
_MOST_ADDED = 8
_LEAST_CASES = 50
_MOST_ROWS = 10_000
_MOST_OWN_COLUMNS = 300
_MOST_CURVES = 40
_ROWS_PER_CURVE = 8
_MOST_IN_PRODUCTS = 8
_LEVELS_IN_PRODUCTS = 3
# The error must fall by this share, and by this many standard errors.
_MATERIAL = 0.02
_CLEAR = 2.0


@dataclass(frozen=True)
class _Addition:
    name: str
    columns: np.ndarray


def shape(analysis: Analysis) -> Verdict:
    fit = analysis.fit
    if analysis.search and analysis.search.method.builds_terms:
        if analysis.options.interactions == 1:
            return passed("The search has looked for curves itself. Interactions were ruled out, and are not checked.")
        return passed("The search has looked for curves and interactions itself.")
    if fit.design.n_cases < _LEAST_CASES or is_exact(fit):
        return passed(f"Not checked: it needs {_LEAST_CASES} rows, and a fit that is not exact.")
    members = at_most(_MOST_ROWS, len(fit.rows), fit.seed)
    lines, additions = _additions(analysis, members)
    gain, names = _held_out_gain(analysis, fit.rows.subset(members), lines, additions) if additions else (0.0, [])
    if gain < _MATERIAL or not names:
        return passed("No curve or interaction that was tried clearly lowers the held-out error.")
    return failed(
        f"Curves or interactions would lower the held-out {fit.family.words.loss} by about {gain:.0%}, above all "
        f'{listing(names[:3])}. method="discover" looks for such terms.'
    )


def _additions(analysis: Analysis, members: np.ndarray) -> tuple[list[np.ndarray], list[_Addition]]:
    """The straight lines that the model lacks or has shrunk, which earn a curve no credit, and what may be added.

    The variables that were left out are tried too, since a hump or a pure product hides from a straight line.
    """
    fit = analysis.fit
    chosen = list(importance(analysis).index)
    names = list(dict.fromkeys([*chosen, *fit.design.variables()]))[
        : min(_MOST_CURVES, len(members) // _ROWS_PER_CURVE)
    ]
    variables = [variable_named(analysis, name) for name in names]
    lines = {each.name: _lines(each, members) for each in variables}
    additions = [
        _Addition(f"a curve in {each.name}", np.vstack([lines[each.name], _bends(each, members)]))
        for each in variables
        if each.kind != "levels" and len(each.tally[0]) > 2
    ]
    for first, second in combinations(names[:_MOST_IN_PRODUCTS], 2):
        columns = (lines[first][:, None] * lines[second]).reshape(-1, len(members))
        if len(columns):
            additions.append(_Addition(f"{first} with {second}", columns))
    return [lines[name] for name in names if name not in chosen or fit.estimates.shrunk], additions


def _lines(variable: Variable, members: np.ndarray) -> np.ndarray:
    """A number held within its usual range, or marks of a factor's commonest levels."""
    points = variable.points[members]
    if variable.kind == "levels":
        levels, cases = variable.tally
        commonest = np.argsort(-cases, kind="stable")[: min(_LEVELS_IN_PRODUCTS, len(levels) - 1)]
        return (points == levels[commonest, None]).astype(float)
    low, middle, high = variable.quantiles([0.005, 0.5, 0.995])
    return np.nan_to_num(np.clip(points, low, high) - middle)[None]


def _bends(variable: Variable, members: np.ndarray) -> np.ndarray:
    low, *knots, high = variable.quantiles([0.005, 0.2, 0.5, 0.8, 0.995])
    inside = np.unique([knot for knot in knots if low < knot < high] or [(low + high) / 2])
    points = np.clip(np.nan_to_num(variable.points[members], nan=knots[1]), low, high)
    return np.maximum(points - inside[:, None], 0)


def _held_out_gain(
    analysis: Analysis, rows: RowSample, lines: list[np.ndarray], additions: list[_Addition]
) -> tuple[float, list[str]]:
    """The share of the deviance that is saved, or 0 if that is not clear, and the additions chosen on all the rows."""
    fit = analysis.fit
    predictor = rows.predictor(fit.model)
    score, information = fit.family.working(rows, predictor, fit.model)
    information = np.maximum(information, 1e-12 * information.max())
    refits = not fit.estimates.shrunk and len(fit.estimates.columns) <= _MOST_OWN_COLUMNS
    own = rows.some_columns(fit.estimates.columns) if refits else (predictor - rows.offset)[None]
    own = np.vstack([own, *lines])
    blocks = Blocks(np.array([len(own), *(len(each.columns) for each in additions)]))
    residuals = score / information
    if fit.family.additive_noise:
        # A few wild rows must not choose the curves, though they count in full when those are judged.
        residuals = _tamed(score / np.sqrt(information), slice(None)) / np.sqrt(information)
    x = np.vstack([own, *(each.columns for each in additions), residuals])
    units, folds = _units_and_folds(rows, analysis.options.seed)
    parts = [CrossProducts.of(x[:, folds == fold], information[folds == fold]) for fold in range(folds.max() + 1)]
    cases = len(rows) if rows.counts is None else rows.total_weight
    added = _forward(CrossProducts.merged(parts), blocks, len(rows), cases)[1]
    if not added or len(parts) < 2:
        return 0.0, []
    # What each fit adds to each row's deviance, to second order. Rows in time order are predicted from earlier ones.
    losses = np.zeros((2, len(rows)))
    first = int(rows.times is not None)
    for fold in range(first, len(parts)):
        training = CrossProducts.merged(parts[:fold] + ([] if first else parts[fold + 1 :]))
        out = folds == fold
        seen = folds < fold if first else folds != fold
        plain, curved = _forward(training, blocks, training.rows, cases)[0].predictor(x[:-1])
        steps = np.array([plain, plain + _tamed(curved - plain, seen)])[:, out]
        losses[:, out] = information[out] * steps**2 - 2 * score[out] * steps
    saved = losses[0] - losses[1]
    if saved.sum() < _CLEAR * _error_of_sum(saved, rows, units):
        return 0.0, []
    deviances = fit.family.deviance_residuals(rows, predictor, fit.model) ** 2 + losses[0]
    return min(float(saved.sum() / deviances[folds >= first].sum()), 0.99), [additions[term - 1].name for term in added]


def _tamed(values: np.ndarray, judges: np.ndarray | slice) -> np.ndarray:
    """Held within the range that all but the furthest of some rows have."""
    return np.clip(values, *np.quantile(values[judges], [0.005, 0.995]))


def _error_of_sum(values: np.ndarray, rows: RowSample, units: np.ndarray) -> float:
    by_unit = np.bincount(units, values)
    cases_are_units = rows.counts is not None and rows.groups is None and rows.times is None
    copies = rows.weights if cases_are_units else np.ones(len(by_unit))
    return float(np.sqrt(((by_unit - copies * values.sum() / copies.sum()) ** 2 / copies).sum()))


def _units_and_folds(rows: RowSample, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Groups stay whole, and rows in time order are cut into stretches."""
    if rows.times is not None:
        periods = np.unique(rows.times, return_inverse=True)[1]
        stretches = np.unique(periods * _STRETCHES // (periods.max() + 1), return_inverse=True)[1]
        return stretches, np.unique(stretches * _FOLDS // (stretches.max() + 1), return_inverse=True)[1]
    units = np.arange(len(rows)) if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    return units, np.random.default_rng(seed).permutation(units.max() + 1)[units] % _FOLDS


def _forward(products: CrossProducts, blocks: Blocks, rows: int, cases: float) -> tuple[LinearModel, list[int]]:
    """The fit of the first block and the fit with the blocks that BIC adds to it, and those blocks."""
    model = LeastSquares(replace(products, coarse=None), blocks)
    model.add([0])
    plain = model.fitted()
    added: list[int] = []
    while len(added) < min(_MOST_ADDED, len(blocks) - 1) and model.deviance > model.floor:
        terms = np.flatnonzero(~model.terms)
        deviance, df, _ = model.trials(terms)
        change = rows * np.log(deviance / model.deviance) + (df - model.df) * np.log(cases)
        change[(df == model.df) | (2 * df > rows)] = np.inf
        if change.min() >= 0:
            break
        added.append(int(terms[change.argmin()]))
        model.add(added[-1:])
    return LinearModel.stacked([plain, model.fitted()]), added
