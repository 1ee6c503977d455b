"""Whether each term's hazard ratio stays the same over time, as a Cox model assumes."""

from statselect.families.survival import proportional_hazards
from statselect.fitting.analysis import Analysis
from statselect.statistics.checks.verdict import Verdict, failed, passed
from statselect.statistics.few_rows import can_be_examined
from statselect.statistics.phrases import spoken_p

_LEVEL = 0.01


def hazards(analysis: Analysis) -> Verdict:
    """Grambsch and Therneau's test: of all the terms together, and of each with Bonferroni's allowance."""
    fit = analysis.fit
    if not fit.terms.any() or not can_be_examined(fit):
        return passed("Not checked: it needs a model with terms, and small enough to refit.")
    model = fit.candidates.model_of(fit.terms).fitted() if fit.estimates.shrunk else fit.model
    p_values = proportional_hazards(fit.rows, model)["p_value"]
    by_term = p_values.drop(-1, errors="ignore")
    if not min(p_values.get(-1, 1.0), by_term.min() * len(by_term)) < _LEVEL:
        return passed("Nothing shows that a hazard ratio changes over time.")
    term = fit.design.term_labels[int(by_term.idxmin())]
    return failed(
        f"The hazard ratio of {term} changes over time ({spoken_p(by_term.min())}), so "
        "its estimate is an average over the follow-up. Give a factor a baseline for each level with strata(), or "
        "split the follow-up with Surv(start, stop, event)."
    )
