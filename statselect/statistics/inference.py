"""P-values of whole terms: the classical ones, and ones that survive the search."""

from itertools import compress

import numpy as np
import pandas as pd

from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.fitting.persistence import wandering_terms
from statselect.resampling.halves import SPLITS, combined_p_values
from statselect.statistics import stability
from statselect.statistics.anova import term_tests
from statselect.statistics.sensitivity import doubly_selected

_WANDERS = "withheld: it drifts as slowly as the residuals do, so no test can tell it from an unrelated series"
_OWN_LEVELS = "withheld: errors that are clustered by group cannot test the groups' own levels"


@kept
def inference(analysis: Analysis) -> pd.DataFrame:
    """A `note` column appears if a p-value is withheld."""
    fit = analysis.fit
    names, chosen = stability.units(analysis)
    names = list(compress(names, chosen))
    terms = np.flatnonzero(fit.terms)
    by_variable = stability.by_variable(analysis)
    tested = [fit.terms_using(name) for name in names] if by_variable else list(terms[:, None])
    classical = term_tests(fit, tested).p_value
    adjusted = classical.copy()
    if analysis.search and names:
        splits = np.array([half.p_values for half in stability.halves(analysis, SPLITS)])
        adjusted = combined_p_values(splits)[chosen]
        for term in np.flatnonzero(analysis.frame.design.layout.keep).tolist():
            if (name := _unit_of(analysis, term)) in names:
                adjusted[names.index(name)] = _fixed_in_advance(analysis, term)
    index = pd.Index(names, name="variable" if by_variable else "term", dtype=object)
    table = pd.DataFrame({"p_value": classical, "p_adjusted": adjusted}, index=index)
    notes = _reasons_to_withhold(fit, tested)
    return table.assign(p_adjusted=np.where(notes == "", adjusted, np.nan), note=notes) if any(notes) else table


def _unit_of(analysis: Analysis, term: int) -> str | None:
    """The row of the table that a candidate term is alone in, if any."""
    design = analysis.frame.design
    if not stability.by_variable(analysis):
        return design.term_labels[term]
    name = design.formula.terms[term].variables[0]
    using = [analysis.fit.design.term_labels[each] for each in analysis.fit.terms_using(name)]
    return name if using == [design.term_labels[term]] else None


def _fixed_in_advance(analysis: Analysis, term: int) -> float:
    """It pays for no search. Its fellows were still chosen on these rows, which double selection allows for."""
    fit = Fit.given(analysis.frame, doubly_selected(analysis, term))
    own = fit.coefficients["p_value"][fit.coefficients["term"] == fit.design.term_labels[term]]
    return float(own.iloc[0] if len(own) == 1 else term_tests(fit, [np.array([term])]).p_value[0])


def _reasons_to_withhold(fit: Fit, tested: list[np.ndarray]) -> np.ndarray:
    wandering = wandering_terms(fit)
    untestable = fit.untestable
    notes = [_OWN_LEVELS if untestable[each].any() else _WANDERS if wandering[each].any() else "" for each in tested]
    return np.array(notes, dtype=object)
