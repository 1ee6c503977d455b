"""A paragraph for a paper, the definition of the criterion, and the means to repeat the work."""

from collections.abc import Iterator
from importlib.metadata import version

from statselect.errors import counted
from statselect.report.context import RESAMPLES, Context, optional
from statselect.report.document import Block, Heading, Paragraph
from statselect.report.reproduce import reproduction, selection_call
from statselect.report.sections.stability import subsample
from statselect.report.words import names, number, sentences
from statselect.resampling.halves import SPLITS
from statselect.statistics.summary import rule_in_words

_MODELS = {"gaussian": "linear regression", "binomial": "logistic regression", "poisson": "Poisson regression"}
_SYMBOLS = "n is the number of rows and k the number of estimated columns without the intercept"
_LIKELIHOOD = f"where L is the maximised likelihood, {_SYMBOLS}, and m is k plus one for an intercept"
_VARIANCE = f"where {_SYMBOLS}, and s² is the residual variance of the model with every candidate"
_CV = "The path is found again in each training set, and its model of each {size} is scored on the rows held out."
_CRITERIA = {
    "aic": f"AIC = −2 ln L + 2m, {_LIKELIHOOD}. Lower is better.",
    "aicc": f"AICc = −2 ln L + 2mn/(n − m − 1), {_LIKELIHOOD} and one for a residual variance. Lower is better.",
    "bic": f"BIC = −2 ln L + m ln n, {_LIKELIHOOD}. Lower is better.",
    "ebic": (
        f"EBIC = −2 ln L + m ln n + 2 ln C(p, k), {_LIKELIHOOD}. C(p, k) counts the ways to choose k of the p "
        "candidate columns (Chen and Chen, 2008, with γ = 1). Lower is better."
    ),
    "cp": f"Mallows' Cp = RSS/s² − n + 2(k + 1), {_VARIANCE}. Lower is better.",
    "bic_cp": f"The textbook BIC = (RSS + k s² ln n)/n, {_VARIANCE}. Lower is better.",
    "adj_r2": f"Adjusted R² = 1 − (RSS/(n − k − 1))/(TSS/(n − 1)), where {_SYMBOLS}. Higher is better.",
    "pvalue": "Each step is judged by the test of the whole term that enters or leaves.",
    "cv": _CV + " The {size} with the least mean error is chosen.",
    "cv_1se": _CV + " The simplest model whose mean error is within one standard error of the least is chosen.",
}
_THROUGH_THE_ORIGIN = {
    "cp": f"Mallows' Cp = RSS/s² − n + 2k, {_VARIANCE}. Lower is better.",
    "adj_r2": f"Adjusted R² = 1 − (RSS/(n − k))/(Σy²/n), where {_SYMBOLS}. Higher is better.",
}
_PENALISED = (
    "The columns are standardised in each training set, and the estimates minimise "
    "RSS/(2n) + λ(α‖β‖₁ + (1 − α)‖β‖²/2), where λ is the penalty and α = {alpha:g}."
)
_COMPONENTS = "The columns are standardised in each training set, and the response is regressed on the components that"
_DEFINITIONS = {
    "forward": "Forward selection adds the best term at each step.",
    "backward": "Backward elimination starts from every term, and removes the least useful at each step.",
    "mixed": "Mixed stepwise selection adds terms, and removes those that later ones have made needless.",
    "best_subset": "Best subset selection searches every admissible model, by branch and bound.",
    "stagewise": (
        "Forward stagewise regression is followed exactly, in the limit of small standardised steps. "
        "Its penalty is the largest covariance of a standardised column with the residual."
    ),
    "ridge": _PENALISED.format(alpha=0),
    "lasso": _PENALISED.format(alpha=1),
    "elastic_net": _PENALISED,
    "relaxed_lasso": "The lasso chooses among the standardised columns, and least squares then estimates them.",
    "pcr": f"{_COMPONENTS} hold most of their variance.",
    "pls": f"{_COMPONENTS} covary most with it.",
}


def methods(context: Context) -> Iterator[Block]:
    yield Paragraph(sentences(*_model(context), *_choice(context), *_checks(context)))
    if context.searched:
        yield Heading("Definitions")
        yield Paragraph(
            sentences(
                _DEFINITIONS.get(context.result.method, "").format(alpha=context.options.l1_ratio), _tests(context)
            )
        )
        if not context.by_hand:
            size = "penalty" if "penalty" in context.outcome.path.columns else "size"
            name, origin = str(context.result.criterion), not context.design.formula.intercept
            definition = (_THROUGH_THE_ORIGIN if origin and name in _THROUGH_THE_ORIGIN else _CRITERIA)[name]
            yield Paragraph(definition.format(size=size))
    yield Heading("To reproduce this report")
    yield from reproduction(selection_call(context.analysis), context.design, context.options)
    if not context.outcome.proved:
        yield Paragraph(
            "This search was stopped by its time limit, so another run may reach a different model.", "note"
        )


def _model(context: Context) -> Iterator[str]:
    design, options = context.design, context.options
    dropped = design.n_data_rows - design.n_rows
    unusable = "incomplete" + " or of zero weight" * (options.weights is not None)
    yield (
        f"We modelled {context.scale.response} by {_MODELS.get(context.family.name, context.family.name)}"
        f"{' without an intercept' * (not design.formula.intercept)} on {counted(design.n_rows, 'row')}"
        f"{f', after dropping {dropped:,} as {unusable}' * (dropped > 0)}."
    )
    if context.result.event is not None:
        yield f"The event was {names([context.result.event])}."
    if design.formula.offsets:
        yield f"The offset was {names(each.label for each in design.formula.offsets)}."
    if options.weights is not None:
        yield f"Rows had the precision weights in {options.weights}."
    if any(notice.kind == "imputed" for notice in design.notices):
        yield "Missing numbers took the median of the training rows, and missing levels formed a level of their own."
    if any(notice.kind == "pooled" for notice in design.notices):
        yield f"Levels with fewer than {options.min_level_count} rows were pooled."


def _choice(context: Context) -> Iterator[str]:
    design, options, result, outcome = context.design, context.options, context.result, context.outcome
    if not context.searched:
        yield f"The model, of {counted(len(result.terms), 'term')}, was given and not selected."
        return
    tuned = [
        f"a penalty of {number(values[outcome.row])}"
        if name == "penalty"
        else counted(values[outcome.row], "component")
        for name, values in outcome.path.columns.items()
        if name in ("penalty", "components")
    ]
    terms = [counted(len(result.terms), "term")] * (context.selects or not tuned)
    yield (
        f"From {counted(len(design.term_labels), 'candidate term')} ({counted(len(design.column_names), 'column')}), "
        f"{context.method.title} {rule_in_words(context.search)} chose "
        f"{' and '.join(tuned + terms)}."
    )
    if not context.method.refits and context.selects:
        yield "A term counted as chosen if any of its columns had a non-zero coefficient."
    if context.method.refits and design.encoder.level_sets:
        yield "Factors entered and left whole."
    if context.method.refits and any(design.layout.margins.values()):
        yield f"Interactions {'and powers needed their' if options.hierarchy else 'needed their factor'} margins."
    if design.layout.keep.any():
        yield f"Every model held {names(design.labels(design.layout.keep))}."
    if options.max_terms is not None:
        yield f"Models had at most {counted(options.max_terms, 'term')}."
    if not context.outcome.proved:
        yield f"The search stopped after {options.time_limit:g} seconds, before its choice was proved the best."


def _checks(context: Context) -> Iterator[str]:
    """Only what this report shows."""
    options, sections = context.options, context.sections
    if context.analysis.fit.cov_type == "cluster":
        yield f"Standard errors were clustered by {options.groups}."
    elif context.analysis.fit.cov_type != "nonrobust":
        yield f"Standard errors were heteroskedasticity-consistent ({context.analysis.fit.cov_type})."
    elif not context.family.from_cross_products and context.analysis.fit.estimates.scale != 1:
        yield f"Standard errors allowed for a Pearson dispersion of {number(context.analysis.fit.estimates.scale)}."
    if {"answer", "validation"} & set(sections) and (found := optional(lambda: context.validation)):
        where = "in each training set" if len(found.folds) > 1 else "on the other rows"
        repeated = f", repeating the whole procedure {where}" * context.searched
        yield f"Prediction error was estimated by {found.description}{repeated}."
        yield "Those repetitions shared one time limit, so each had less time." * context.outcome.out_of_time
    if "stability" in sections and optional(lambda: context.stability) is not None:
        yield f"Stability was assessed on {RESAMPLES} subsamples, without replacement, of {subsample(context)}."
    tested = "coefficients" in sections and context.result.terms and not context.exact
    if tested and optional(lambda: context.adjusted) is not None:
        yield f"Adjusted p-values came from {SPLITS} sample splits (Meinshausen, Meier and Bühlmann, 2009)."
    yield f"The analysis used statselect {version('statselect')}."


def _tests(context: Context) -> str:
    if not context.method.refits:
        return ""
    tests = "t-tests and partial F-tests" if context.family.from_cross_products else "likelihood-ratio tests"
    robust = context.analysis.fit.cov_type != "nonrobust"
    return sentences(
        f"The search itself used the ordinary likelihood, and its tests are ordinary {tests}.",
        "Robust standard errors enter only the table of coefficients and the adjusted p-values." * robust,
    )
