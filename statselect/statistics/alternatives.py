"""Other answers to the same question: from other searches, from other criteria, and the runners-up."""

from dataclasses import replace

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.search import Search
from statselect.fitting.settings import options_for
from statselect.methods import best_subset, rules
from statselect.methods.criteria import INFORMATION
from statselect.statistics.path_table import criterion_values, shown_criteria

_COLUMNS = ["terms", "n_terms", "agrees", "added", "dropped", "note"]
_AFFORDABLE_LIKELIHOOD_TERMS = 15
_AFFORDABLE_COLUMNS = 80
_AFFORDABLE_BACKWARD_TERMS = 500


@kept
def by_method(analysis: Analysis) -> pd.DataFrame:
    search = subset_search(analysis, "agreement")
    rows = {}
    for method in ("forward", "backward", "mixed", "best_subset"):
        try:
            rows[method] = _compared(search, _terms_by(search, method))
        except StatselectError as error:
            rows[method] = (None, None, None, None, None, str(error))
    return pd.DataFrame(list(rows.values()), index=pd.Index(rows, name="method"), columns=_COLUMNS, dtype=object)


def _terms_by(search: Search, method: str) -> np.ndarray:
    if method == search.options.method and not search.by_hand:
        return search.terms
    candidates, terms = search.candidates, len(search.design.term_labels)
    most = best_subset.PROVED_TERMS if candidates.family.from_cross_products else _AFFORDABLE_LIKELIHOOD_TERMS
    if method == "best_subset" and (terms > most or candidates.columns > _AFFORDABLE_COLUMNS):
        raise StatselectError(f"Not run: it could take long with {terms:,} terms in {candidates.columns:,} columns.")
    if method == "backward" and terms > _AFFORDABLE_BACKWARD_TERMS and candidates.full_model_fits:
        raise StatselectError(f"Not run: it could take long with {terms:,} terms.")
    options = replace(options_for(method, search.options), criterion=search.criterion)
    return Search.run(search.frame, options, choice_only=True).terms


@kept
def by_criterion(analysis: Analysis) -> pd.DataFrame:
    search = subset_search(analysis, "agreement")
    candidates, path, tuning = search.candidates, search.path, search.tuning
    steps = {
        name: rules.by_information(candidates, path, name)
        for name in shown_criteria(analysis)
        if np.isfinite(criterion_values(analysis, name, path.deviance, path.df)).any()
    }
    if search.method.steps and "start" not in search.method.options:
        steps["pvalue"] = rules.by_tests(candidates, path)
    if tuning:
        steps["cv"] = rules.by_error(candidates, path, tuning.errors, None)
        steps["cv_1se"] = rules.by_error(candidates, path, tuning.errors, tuning.std_errors)
    rows = [_compared(search, path.models[step]) for step in steps.values()]
    table = pd.DataFrame(rows, index=pd.Index(steps, name="criterion"), columns=_COLUMNS, dtype=object)
    return table.drop(columns="note").assign(step=list(steps.values()))


def _compared(search: Search, terms: np.ndarray) -> tuple[object, ...]:
    chosen, labels = search.terms, search.design.labels
    same = bool((terms == chosen).all())
    return labels(terms), int(terms.sum()), same, labels(terms & ~chosen), labels(chosen & ~terms), ""


@kept
def runners_up(analysis: Analysis, count: int) -> pd.DataFrame:
    """The best models of all for best subset; for a stepwise search or under CV, the best on the path."""
    search = subset_search(analysis, "runners_up")
    choice, criterion = search.choice, search.criterion
    path, proved = choice.path, False
    if choice.tuning and criterion not in INFORMATION:
        name, values = "cv_error", choice.tuning.errors
        rows = path.rows_at(np.unique(path.size))
    else:
        name = criterion if criterion in INFORMATION else "bic"
        if search.method.exhaustive:
            path, proved = best_subset.best_models(choice.candidates, name, count, path, choice.proved)
        values, rows = criterion_values(analysis, name, path.deviance, path.df), np.arange(len(path))
    rows = rows[np.isin(rows, rules.eligible(choice.candidates, path, name)) & np.isfinite(values[rows])]
    ranks = -values if name == "adj_r2" else values
    # Rounding must not put a tied model above the one that formula order chose.
    scale = np.abs(ranks[rows]).max(initial=0) or 1.0
    rows = rows[np.argsort((ranks[rows] / scale).round(12), kind="stable")][:count]
    table = {
        "terms": [search.design.labels(model) for model in path.models[rows]],
        "df": path.df[rows],
        name: values[rows],
        "difference": np.abs(values[rows] - values[rows[:1]]),
        "chosen": (path.models[rows] == choice.terms).all(axis=1),
        "proved": proved,
    }
    return pd.DataFrame(table, index=pd.RangeIndex(1, len(rows) + 1, name="rank"))


def subset_search(analysis: Analysis, asked: str) -> Search:
    search = analysis.search
    if search is None or not search.method.refits or search.method.builds_terms:
        raise StatselectError(
            f"{asked} is for searches among subsets of terms, not for {search.method.title if search else 'a given model'}. "
            "To weigh other methods against this one, use compare."
        )
    return search
