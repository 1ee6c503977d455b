"""The estimates, and the weight that each term can bear."""

from collections.abc import Iterator

import numpy as np

from statselect.errors import StatselectError
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.coefficient_table import coefficient_table
from statselect.report.context import Context, optional
from statselect.report.document import Block, Code, Paragraph, gap
from statselect.report.words import ABSENT, fixed, p_value, percent, sentences, shortened
from statselect.statistics.summary import fit_in_words, p_value_caveat

_MOST_COEFFICIENTS = 400


def coefficients(context: Context) -> Iterator[Block]:
    result = context.result
    yield Code([shortened(result.formula, 2000)])
    fit = "The fit is exact." if context.exact else f"On the rows used: {_lower(fit_in_words(context.analysis))}"
    yield Paragraph(sentences(fit, _reading(context) * bool(result.terms)))
    yield from charts(SELECTION_CHARTS, context, "importance", "effects")
    by_term: dict[str, dict[str, str]] = {}
    notes = [_errors(context), "" if context.exact or not result.terms else p_value_caveat(context.analysis)]
    if context.selects and result.terms and not context.exact:
        try:
            by_term["p adjusted"] = {term: p_value(value) for term, value in context.adjusted.items()}
            notes.append(
                "The adjusted p-values stay valid: each split of the rows tests a whole term, beside the others that "
                "it chose, on rows that had no part in the choice."
            )
        except StatselectError as error:
            yield gap("The adjusted p-values", error)
    if "stability" in context.sections and (table := optional(lambda: context.stability)) is not None and result.terms:
        by_term["Chosen"] = {term: percent(share) for term, share in table["frequency"][table["chosen"]].items()}
        notes.append("Chosen is the share of subsamples that chose the term.")
    if len(result.terms) > 1 and np.isfinite(context.vif).any():
        by_term["VIF"] = {term: fixed(vif, 1) if np.isfinite(vif) else ABSENT for term, vif in context.vif.items()}
        kind = "variance inflation" if context.design.formula.intercept else "uncentred variance inflation"
        whose = "" if context.method.refits else " that least squares would suffer"
        notes.append(f"VIF is the {kind}{whose} among the model's terms, per column.")
    if len(result.coefficients):
        yield coefficient_table(context, _MOST_COEFFICIENTS, by_term, sentences(*notes))


def _lower(fit: str) -> str:
    return fit if fit.startswith("R²") else fit[0].lower() + fit[1:]


def _reading(context: Context) -> str:
    scale, ratio = context.scale, context.family.words.ratio
    if ratio:
        what = f"the odds that {scale.outcome} is {context.result.event}" if context.result.event else "the rate"
        change = f"Each {ratio} multiplies {what}"
    else:
        change = f"Each estimate is the change in {scale.response}"
    return sentences(
        f"{change} for one more unit of a number, or for a level against its reference, with the other terms fixed.",
        "With no intercept, a factor that shows no reference has an intercept for each level."
        * (not context.design.formula.intercept and bool(context.design.encoder.level_sets)),
        "A small estimate is close to a proportion: 0.05 is about 5% more."
        * (scale.logarithm is not None and scale.logarithm.log_of_base == 1),
    )


def _errors(context: Context) -> str:
    options = context.options
    if context.exact:
        return "An exact fit has no standard errors or p-values."
    if context.analysis.fit.cov_type == "nonrobust":
        return "Standard errors allow for overdispersion." * any(
            notice.kind == "overdispersion" for notice in context.result.notices
        )
    kind = (
        f"clustered by {options.groups}"
        if context.analysis.fit.cov_type == "cluster"
        else f"robust ({context.analysis.fit.cov_type})"
    )
    return sentences(
        f"Standard errors, intervals and p-values are {kind}.",
        "The search itself used the ordinary likelihood and tests." * context.searched,
    )
