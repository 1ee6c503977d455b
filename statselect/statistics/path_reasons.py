"""What a search's path says: why it stopped where it did, and where a term comes on it."""

import numpy as np

from statselect.errors import capitalised, counted
from statselect.fitting.analysis import Analysis
from statselect.fitting.search import Search
from statselect.methods.criteria import INFORMATION, TITLES
from statselect.options import CV_CRITERIA
from statselect.statistics.summary import rule_in_words

_ALL_UNPAID = "the search stopped when no other term that it could build gained more than its charge"


def why_it_stopped(analysis: Analysis) -> str:
    """One sentence, by the rule that the search used."""
    search = analysis.search
    if search is None:
        return "The model was given, so there was no search."
    if search.by_hand:
        return f"The model at step {search.row} was asked for, so no rule chose it."
    if search.criterion in CV_CRITERIA:
        return _by_cross_validation(search)
    candidates = search.candidates
    if search.path.deviance[search.row] <= candidates.floor:
        return "The search stopped because the fit is exact."
    if search.path.built is not None:
        return f"{capitalised(end_of_building(search) or _ALL_UNPAID)}."
    if search.terms.all():
        return "The model has every candidate, so there was nothing left to add."
    if search.terms.sum() >= candidates.max_terms:
        return f"{capitalised(_at_the_limit(candidates.max_terms))}."
    if search.criterion not in INFORMATION:
        return _by_tests(search)
    title = TITLES[search.criterion]
    if search.path.proof is not None:
        if search.optimal:
            return f"No model of these candidates has a better {title}: the search proved it."
        return f"Time ran out, and no model that the search had reached has a better {title}."
    if search.row < len(search.path) - 1:
        return f"{capitalised(title)} is best at step {search.row}: no later step of the path does better."
    if search.path.df[search.row] >= candidates.max_df:
        return "The search stopped because the rows can carry no more columns."
    return f"The search stopped at step {search.row}, where no further step would improve {title}."


def end_of_building(search: Search) -> str:
    """What other than the charges ended a formula of built terms, if anything did."""
    if search.row < len(search.path) - 1:
        return f"the model was chosen {rule_in_words(search)}, before the end of the path"
    most = search.options.max_terms
    return _at_the_limit(most) if most is not None and search.terms.sum() >= most else ""


def _at_the_limit(most: int) -> str:
    return f"the model reached the limit of {counted(most, 'term')} that max_terms sets"


def _by_tests(search: Search) -> str:
    options = search.options
    entering = f"no other term had p ≤ {options.p_enter:g}"
    leaving = f"every term that could leave had p ≤ {options.p_remove:g}"
    if search.method.goes_both_ways:
        return f"The search stopped at step {search.row}, where {entering} and {leaving}."
    return f"The search stopped at step {search.row}, where {leaving if search.method.starts_full else entering}."


def _by_cross_validation(search: Search) -> str:
    assert search.tuning is not None
    errors = search.tuning.errors
    row = search.row
    if search.criterion == "cv_1se" and errors[row] > (least := np.nanmin(errors)):
        return (
            f"Step {row} has the simplest model whose cross-validated error, {errors[row]:.4g}, is within one "
            f"standard error of the least, {least:.4g}."
        )
    among = " among the models that the options allow" if errors[row] > np.nanmin(errors) * (1 + 1e-9) else ""
    return f"The cross-validated error is least at step {row}{among}, where it is {errors[row]:.4g}."


def by_held_out_error(analysis: Analysis, term: int) -> str:
    """Cross-validation chooses a size, so a term is judged by the nearest model of the path that differs in it."""
    search = analysis.search
    path = analysis.path
    row = analysis.row
    assert search is not None
    size = counted(int(path.models[row].sum()), "term")
    others = np.flatnonzero(path.models[:, term] != path.models[row, term])
    if search.tuning is None or search.by_hand:
        return f"the model of {size} was asked for"
    if not len(others):
        return (
            f"cross-validation chose {size}, and {'every' if path.models[row, term] else 'no'} model of the path has it"
        )
    other = others[np.abs(others - row).argmin()]
    errors = search.tuning.errors
    return (
        f"cross-validation chose {size}, with an error of {errors[row]:.4g} against {errors[other]:.4g} for the "
        f"nearest model of the path {'without' if path.models[row, term] else 'with'} it"
    )


def on_a_shrunk_path(analysis: Analysis, term: int) -> str:
    path = analysis.path
    row = analysis.row
    present = path.models[:, term]
    if "components" in path.columns:
        count = path.columns["components"][row]
        if present[row]:
            return f"components mix every column, and cross-validation chose {count} of them"
        return "it adds nothing to the kept terms and the intercept" if count else "cross-validation chose no component"
    penalties = path.columns["penalty"]
    chosen = f"the chosen penalty is {penalties[row]:.3g}"
    if present.all():
        return f"{analysis.options.method} shrinks every term and drops none; {chosen}"
    if not present.any():
        return f"its coefficients are zero at every penalty on the path; {chosen}"
    first = f"it first enters at a penalty of {penalties[present.argmax()]:.3g}"
    return f"{first}{', and leaves again' if present[:row].any() and not present[row] else ''}; {chosen}"
