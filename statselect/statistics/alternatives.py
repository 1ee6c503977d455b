"""Other answers to the same question: from other searches, from other criteria, and the runners-up."""

from dataclasses import replace

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.search import Search
from statselect.fitting.settings import options_for
from statselect.methods import best_subset, rivals, rules
from statselect.methods.catalogue import METHODS
from statselect.methods.criteria import INFORMATION
from statselect.methods.path import Path
from statselect.resampling.averaging import evidence_weights
from statselect.statistics.path_table import criterion_values, shown_criteria

_COLUMNS = ["terms", "n_terms", "agrees", "added", "dropped", "note"]
_AFFORDABLE_LIKELIHOOD_TERMS = 15
_AFFORDABLE_COLUMNS = 80
_AFFORDABLE_BACKWARD_TERMS = 500
_AFFORDABLE_WORK = 30 * best_subset.CHEAP


@kept
def by_method(analysis: Analysis) -> pd.DataFrame:
    """`value` is that of the criterion, where it has one."""
    search = subset_search(analysis, "agreement")
    rows: dict[str, tuple[object, ...]] = {}
    for name in (name for name, method in METHODS.items() if method.refits and not method.builds_terms):
        try:
            other = _search_by(search, name)
        except StatselectError as error:
            rows[name] = (None, None, None, None, None, str(error), np.nan)
            continue
        at = other.path.take(np.array([other.row]))
        scored = search.criterion in INFORMATION
        value = criterion_values(analysis, search.criterion, at.deviance, at.df)[0] if scored else np.nan
        rows[name] = (*_compared(search, other.terms), value)
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="method"), [*_COLUMNS, "value"], dtype=object)
    return table.astype({"value": float})


def _search_by(search: Search, name: str) -> Search:
    if name == search.options.method and not search.by_hand:
        return search
    method = METHODS[name]
    candidates = search.candidates
    terms = len(search.design.term_labels)
    most = best_subset.PROVED_TERMS if candidates.family.from_cross_products else _AFFORDABLE_LIKELIHOOD_TERMS
    if method.exhaustive and (terms > most or candidates.columns > _AFFORDABLE_COLUMNS):
        raise StatselectError(f"Not run: it could take long with {terms:,} terms in {candidates.columns:,} columns.")
    if method.starts_full and terms > _AFFORDABLE_BACKWARD_TERMS and candidates.full_model_fits:
        raise StatselectError(f"Not run: it could take long with {terms:,} terms.")
    options = replace(options_for(name, search.options), criterion=search.criterion)
    other = Search.run_within(search.frame, options, _AFFORDABLE_WORK, choice_only=True)
    if not other.choice.proved:
        raise StatselectError('Not finished: its proof takes long here. Use select with method="best_subset".')
    return other


@kept
def by_criterion(analysis: Analysis) -> pd.DataFrame:
    search = subset_search(analysis, "agreement")
    candidates = search.candidates
    path = search.path
    tuning = search.tuning
    steps = {
        name: rules.by_information(candidates, path, name)
        for name in shown_criteria(analysis)
        if np.isfinite(criterion_values(analysis, name, path.deviance, path.df)).any()
    }
    if search.method.steps and not search.method.goes_both_ways:
        steps["pvalue"] = rules.by_tests(candidates, path)
    if tuning:
        steps["cv"] = rules.by_error(candidates, path, tuning.errors, None)
        steps["cv_1se"] = rules.by_error(candidates, path, tuning.errors, tuning.std_errors)
    rows = [_compared(search, path.models[step]) for step in steps.values()]
    table = pd.DataFrame(rows, index=pd.Index(steps, name="criterion"), columns=_COLUMNS, dtype=object)
    return table.drop(columns="note").assign(step=list(steps.values()))


def _compared(search: Search, terms: np.ndarray) -> tuple[object, ...]:
    chosen = search.terms
    labels = search.design.labels
    same = bool((terms == chosen).all())
    return labels(terms), int(terms.sum()), same, labels(terms & ~chosen), labels(chosen & ~terms), ""


@kept
def runners_up(analysis: Analysis, count: int) -> pd.DataFrame:
    """The nearest rivals under the criterion. Under CV, which scores only sizes, they are the path's other models."""
    search = subset_search(analysis, "runners_up")
    path = search.path
    proved = False
    if search.tuning and search.criterion not in INFORMATION:
        name = "cv_error"
        values = search.tuning.errors
        rows = path.rows_at(np.unique(path.size))
    else:
        name = search.criterion if search.criterion in INFORMATION else "bic"
        path, proved = _rivals(search, name, count)
        values = criterion_values(analysis, name, path.deviance, path.df)
        rows = np.arange(len(path))
    rows = rows[np.isin(rows, rules.eligible(search.candidates, path, name)) & np.isfinite(values[rows])]
    weights = np.full(len(values), np.nan)
    if name in rivals.WEIGHING and len(rows):
        weights[rows] = evidence_weights(values[rows])
    rows = _best_first(search, path, -values if name == "adj_r2" else values, rows, count)
    table = {
        "terms": [search.design.labels(model) for model in path.models[rows]],
        "df": path.df[rows],
        name: values[rows],
        "difference": np.abs(values[rows] - values[rows[:1]]),
        "weight": weights[rows],
        "chosen": (path.models[rows] == search.terms).all(axis=1),
        "proved": proved,
    }
    return pd.DataFrame(table, index=pd.RangeIndex(1, len(rows) + 1, name="rank"))


def _rivals(search: Search, criterion: str, count: int) -> tuple[Path, bool]:
    """Models among which are the best, and whether that is proved. Weights are shares of these."""
    candidates = search.candidates
    if (every := rivals.every_model(candidates)) is not None:
        return every.path, True
    if search.method.exhaustive:
        return best_subset.best_models(candidates, criterion, count, search.path, search.choice.proved)
    return rivals.around(candidates, criterion, search.path, count), False


def _best_first(search: Search, path: Path, scores: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """Of models with the same fit, only one: the chosen one, or else the one with the fewest terms."""
    rounded = (scores[rows] / (np.abs(scores[rows]).max(initial=0) or 1.0)).round(11)
    models = path.models[rows]
    rows = rows[np.lexsort((models.sum(axis=1), (models != search.terms).any(axis=1), rounded))]
    return np.array(best_subset.distinct_fits(search.candidates, path, rows.tolist(), count), dtype=np.intp)


def subset_search(analysis: Analysis, asked: str) -> Search:
    search = analysis.search
    if search is None or not search.method.refits or search.method.builds_terms:
        found = search.method.title if search else "a given model"
        raise StatselectError(
            f"{asked} is for searches among subsets of terms, not for {found}. "
            "To weigh other methods against this one, use compare."
        )
    return search
