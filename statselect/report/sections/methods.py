"""A paragraph for a paper, the definition of the criterion, and the means to repeat the work."""

from collections.abc import Iterator

from statselect.errors import counted
from statselect.report.context import Context, optional
from statselect.report.document import Block, Folded, Heading, Paragraph
from statselect.report.reproduce import reproduction, selection_call
from statselect.report.sections.definitions import definitions
from statselect.report.sections.stability import subsamples
from statselect.report.words import number, plain, sentences, term_names
from statselect.resampling.halves import SPLITS
from statselect.statistics.summary import errors_in_words, rows_in_words, rule_in_words
from statselect.statistics.variables import variable_named
from statselect.version import __version__

_WEIGHTS = {
    "precision": "Rows had the precision weights in {}.",
    "count": "Each row stood for the number of cases in {}.",
    "sampling": "Rows had the sampling weights in {}.",
    "trials": "Each row had the number of trials in {}.",
}


def methods(context: Context) -> Iterator[Block]:
    yield Paragraph(sentences(*_model(context), *_choice(context), *_uncertainty(context), *_resampling(context)))
    if context.searched:
        yield Folded("Definitions", [Paragraph(text) for text in definitions(context.search) if text])
    yield Heading("To reproduce this report")
    yield from reproduction(selection_call(context.analysis), context.analysis.frame, context.asked)
    if not _finished(context):
        text = "This search was stopped by its time limit, so another run may reach a different model."
        yield Paragraph(text, "note")


def _finished(context: Context) -> bool:
    return not any(notice.kind == "time_limit" and notice.serious for notice in context.notices)


def _model(context: Context) -> Iterator[str]:
    design = context.analysis.frame.design
    options = context.options
    model = context.family.words.model + ("" if design.formula.intercept else " without an intercept")
    yield f"We modelled {context.scale.response} by {model} on {rows_in_words(context.fit)}."
    if dropped := design.n_data_rows - design.n_rows:
        weightless = design.roles.weights is not None or design.weight_type == "trials"
        yield f"We dropped {counted(dropped, 'row')} as incomplete{' or of zero weight' if weightless else ''}."
    if context.fit.event is not None:
        yield f"The model gives {context.scale.predicted}."
    if design.formula.offsets:
        yield f"The offset was {term_names(each.label for each in design.formula.offsets)}."
    if design.formula.strata:
        yield f"Each stratum of {term_names(each.label for each in design.formula.strata)} had its own baseline."
    if options.weights is not None:
        yield _WEIGHTS[design.weight_type].format(plain(options.weights))
    if any(notice.kind == "imputed" for notice in context.design.notices):
        yield "Missing numbers took the median of the training rows, and missing levels formed a level of their own."
    elif context.searched and context.search.method.builds_terms and _has_gaps(context):
        yield "Rows with missing values were kept, and the formula says what stands in for each."
    if any(notice.kind == "pooled" for notice in design.notices):
        yield f"Levels with fewer than {options.min_level_count} rows were pooled."


def _has_gaps(context: Context) -> bool:
    return any(variable_named(context.analysis, name).gap_cases for name in context.fit.variables)


def _choice(context: Context) -> Iterator[str]:
    chosen = counted(len(context.fit.labels), "term")
    if not context.searched:
        yield f"The model, of {chosen}, was given and not selected."
        return
    search = context.search
    design = context.analysis.frame.design
    options = context.options
    if search.method.builds_terms:
        offered = counted(len(design.variables()), "variable")
        yield f"From {offered}, {search.method.title} built {chosen}, chosen {rule_in_words(search)}."
    else:
        offered = (
            f"{counted(len(design.term_labels), 'candidate term')} ({counted(len(design.column_names), 'column')})"
        )
        yield f"From {offered}, {search.method.title} {rule_in_words(search)} chose {' and '.join(_chosen(context))}."
        yield from _whole_terms(context)
    if design.layout.keep.any():
        yield f"Every model held {term_names(design.labels(design.layout.keep))}."
    if options.max_terms is not None:
        yield f"Models had at most {counted(options.max_terms, 'term')}."
    if not _finished(context):
        yield f"The search stopped after {options.time_limit:g} seconds, before its choice was proved the best."


def _chosen(context: Context) -> Iterator[str]:
    columns = context.search.path.columns
    row = context.search.row
    if "penalty" in columns:
        yield f"a penalty of {number(columns['penalty'][row])}"
    if "components" in columns:
        yield counted(int(columns["components"][row]), "component")
    if context.selects or not {"penalty", "components"} & set(columns):
        yield counted(len(context.fit.labels), "term")


def _whole_terms(context: Context) -> Iterator[str]:
    design = context.design
    if context.shrunk:
        if context.selects:
            yield "A term counted as chosen if any of its columns had a non-zero coefficient."
        return
    if design.encoder.level_sets:
        yield "Factors entered and left whole."
    if any(design.layout.margins.values()):
        needy = (
            "Interactions and powers needed their" if context.options.hierarchy else "Interactions needed their factor"
        )
        yield f"{needy} margins."


def _uncertainty(context: Context) -> Iterator[str]:
    fit = context.fit
    if context.shrunk:
        return
    if kind := errors_in_words(fit):
        yield f"Standard errors were {plain(kind)}."
    elif not context.family.additive_noise and fit.estimates.scale != 1:
        yield f"Standard errors allowed for a Pearson dispersion of {number(fit.estimates.scale)}."


def _resampling(context: Context) -> Iterator[str]:
    """Only what this report shows."""
    if {"answer", "validation"} & set(context.sections) and (found := optional(lambda: context.validation)):
        where = "in each training set" if len(found.folds) > 1 else "on the other rows"
        repeated = f", repeating the whole procedure {where}" if context.searched else ""
        yield f"Prediction error was estimated by {found.description}{repeated}."
        if any(notice.kind == "time_limit" for notice in context.notices):
            yield "Those repetitions shared one time limit, so each had less time."
    if context.test is not None:
        yield f"The final model was also scored, unchanged, on {context.test.description}."
    if {"answer", "effects"} & set(context.sections) and len(context.fit.variables) > 1:
        yield "Variables were ranked by their Shapley shares of the fit."
    if context.shown_stability() is not None:
        yield f"Stability was assessed on {subsamples(context)}."
    if (tests := context.shown_inference()) is not None and tests["p_adjusted"].notna().any():
        yield f"Adjusted p-values came from {SPLITS} sample splits (Meinshausen, Meier and Bühlmann, 2009)."
    yield f"The analysis used statselect {__version__}."
