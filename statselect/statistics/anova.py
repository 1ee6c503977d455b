"""The test of each term, as R's car::Anova gives it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from statselect.design.terms.coding import indexed_terms
from statselect.design.terms.hierarchy import find_margins, first_factor
from statselect.fitting.analysis import Analysis, kept
from statselect.fitting.fit import Fit
from statselect.methods.type_two import Margins, Tests, deviance_tests, wald_tests


@kept
def anova(analysis: Analysis) -> pd.DataFrame:
    """Type II. The tests ignore the search, and a shrunk model has none."""
    fit = analysis.fit
    tests = term_tests(fit, list(np.flatnonzero(fit.terms)[:, None]))
    table = {"df": tests.df, "statistic": tests.statistic, "p_value": tests.p_value}
    return pd.DataFrame(table, index=pd.Index(fit.labels, name="term", dtype=object))


def test_name(analysis: Analysis) -> str:
    fit = analysis.fit
    if fit.cov_type != "nonrobust":
        return "Wald"
    return "F" if np.isfinite(fit.classical.test_df) else "likelihood-ratio"


def term_tests(fit: Fit, tested: Sequence[np.ndarray]) -> Tests:
    """For each set of the chosen terms: by the deviance under classical errors, and Wald's under any other."""
    estimates = fit.estimates
    owner = fit.design.layout.blocks.owner
    if estimates.shrunk or not tested:
        widths = np.bincount(owner[estimates.columns], minlength=len(fit.terms))
        df = np.array([widths[each].sum() for each in tested], dtype=int)
        return Tests(df, np.full(len(df), np.nan), np.full(len(df), np.nan))
    margins = margins_of(fit)
    if fit.cov_type == "nonrobust":
        return deviance_tests(fit.candidates, fit.terms, tested, margins, estimates)
    tests = wald_tests(estimates, owner, fit.terms, tested, margins)
    untestable = fit.untestable
    withheld = np.array([untestable[each].any() for each in tested])
    return Tests(tests.df, np.where(withheld, np.nan, tests.statistic), np.where(withheld, np.nan, tests.p_value))


def margins_of(fit: Fit) -> Margins:
    """The chosen terms that each chosen term contains, whether or not the search kept to the hierarchy."""
    encoder = fit.design.encoder
    chosen = np.flatnonzero(fit.terms).tolist()
    terms = indexed_terms([fit.design.formula.terms[term] for term in chosen], encoder.expressions)
    margins = find_margins(terms, encoder.expressions, encoder.level_sets, hierarchy=True)
    # Without an intercept the first factor stands in for one, and the other factors are coded against it.
    for first in [] if fit.design.formula.intercept else first_factor(terms, encoder.level_sets):
        for position, term in enumerate(terms):
            if position != first and all(index in encoder.level_sets for index in term):
                margins[position] = margins.get(position, frozenset()) | {first}
    return {chosen[term]: frozenset(chosen[each] for each in needed) for term, needed in margins.items()}
