"""What a search and its criterion are, with the symbols as they stood in this analysis."""

from collections.abc import Iterator

from statselect.errors import listing
from statselect.fitting.search import Search
from statselect.options import CV_CRITERIA, QUASI_CRITERIA
from statselect.report.words import whole

# Each criterion's formula, and the symbols in it.
_FORMULAS = {
    "aic": ("AIC = 2m − 2 ln L", "Lm"),
    "aicc": ("AICc = 2mn/(n − m − 1) − 2 ln L", "Lmn"),
    "bic": ("BIC = m ln n − 2 ln L", "Lmn"),
    "ebic": ("EBIC = m ln n + 2 ln C(p, k) − 2 ln L (Chen and Chen, 2008, with γ = 1)", "LmnkC"),
    "qaic": ("QAIC = 2m − 2 ln L/ĉ", "Lĉm"),
    "qaicc": ("QAICc = 2mn/(n − m − 1) − 2 ln L/ĉ", "Lĉmn"),
    "qbic": ("QBIC = m ln n − 2 ln L/ĉ", "Lĉmn"),
    "cp": ("Mallows' Cp = RSS/s² − n + 2m", "snm"),
    "bic_cp": ("The textbook BIC = (RSS + k s² ln n)/n", "ksn"),
    "adj_r2": ("Adjusted R² = 1 − (RSS/(n − m))/({total})", "nm"),
}


def definitions(search: Search) -> Iterator[str]:
    yield search.method.definition.format_map(vars(search.options))
    if search.by_hand:
        return
    if search.criterion in _FORMULAS:
        yield _formula(search)
    elif search.criterion in CV_CRITERIA:
        yield _cross_validation(search)
    elif search.criterion == "pvalue":
        tests = " or ".join(dict.fromkeys(search.frame.family.words.tests))
        yield f"Each step is judged by the ordinary {tests} test of the whole term that enters or leaves."


def _formula(search: Search) -> str:
    formula, used = _FORMULAS[search.criterion]
    symbols = {
        "L": "L is the maximised likelihood",
        "ĉ": "ĉ is the dispersion about the model with every candidate",
        "s": "s² is the residual variance of the model with every candidate",
        "m": f"m counts {listing(_parameters(search))}",
        "n": f"n is {_size(search)}",
        "k": "k counts the estimated columns without the intercept",
        "C": "C(p, k) counts the ways to choose k of the p candidate columns",
    }
    total = "TSS/(n − 1)" if search.design.formula.intercept else "Σy²/n"
    better = "Higher" if search.criterion == "adj_r2" else "Lower"
    return f"{formula.format(total=total)}, where {'; '.join(symbols[each] for each in used)}. {better} is better."


def _parameters(search: Search) -> Iterator[str]:
    family = search.frame.family
    always, in_aicc = family.extra_parameters
    yield "the estimated columns"
    if search.design.formula.intercept and family.has_intercept:
        yield "the intercept"
    if always > 0 or search.criterion in QUASI_CRITERIA or (in_aicc and search.criterion == "aicc"):
        yield "the residual variance" if family.additive_noise else "the dispersion"


def _size(search: Search) -> str:
    criteria = search.candidates.criteria
    design = search.frame.design
    if search.frame.family.has_times:
        what = "number of events"
    elif design.weight_type == "sampling":
        what = "effective number of rows"
    else:
        what = {"count": "number of cases", "trials": "number of trials"}.get(design.weight_type, "number of rows")
    return f"the {what}, {whole(criteria.size)}"


def _cross_validation(search: Search) -> str:
    size = "penalty" if "penalty" in search.path.columns else "size"
    choice = f"The {size} with the least mean error is chosen."
    if search.criterion == "cv_1se":
        choice = "The simplest model whose mean error is within one standard error of the least is chosen."
    scoring = f"The path is found again in each training set, and its model of each {size} is scored on the rest."
    return f"{scoring} {choice}"
