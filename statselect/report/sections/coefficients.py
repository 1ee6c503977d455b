"""The estimates, the weight that each term can bear, and the model as an equation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, capitalised, counted
from statselect.report.coefficient_table import coefficient_table
from statselect.report.context import Context, optional
from statselect.report.document import Block, Code, Folded, NotApplicable, Paragraph, Table, attempt, gap
from statselect.report.sections.data import MOST_COLUMNS_FOR_VIF
from statselect.report.sections.stability import frequency, too_few
from statselect.report.tables import folded_if_long, table
from statselect.report.words import ABSENT, first_of, fixed, p_value, plain, sentences, shortened, whole
from statselect.scoring.predictor import Predictor
from statselect.statistics import anova
from statselect.statistics.collinearity import collinearity
from statselect.statistics.summary import MANY_LEVELS, fit_in_words, p_value_caveat, robustness

_MOST_COEFFICIENTS = 400
_MOST_TERMS = 200
_LONGEST_FORMULA = 600
_Columns = dict[str, list[str]]


def coefficients(context: Context) -> Iterator[Block]:
    fit = context.fit
    yield _formula(context)
    figures = fit_in_words(context.analysis)
    figures = figures if figures.startswith("R²") else figures[0].lower() + figures[1:]
    yield Paragraph("The fit is exact." if context.exact else f"On the rows used: {figures}")
    if fit.labels and not context.exact:
        yield from _evidence(context)
    if len(fit.coefficients):
        note = sentences(*_reading(context), *_errors(context))
        yield folded_if_long(coefficient_table(context, _MOST_COEFFICIENTS, note))
    yield from attempt("The equation", _equation(context))


def _formula(context: Context) -> Code | Folded:
    fit = context.fit
    if len(fit.formula) <= _LONGEST_FORMULA:
        return Code([fit.formula])
    # A mark that no term contains shows where the lines break.
    marked = fit.design.formula.spelled(f"\0{shortened(label, 1000)}" for label in fit.labels[:_MOST_TERMS])
    first, *others = (line.rstrip() for line in marked.split("\0"))
    more = [f"# {len(fit.labels) - _MOST_TERMS:,} more are in fit.formula"] if len(fit.labels) > _MOST_TERMS else []
    lines = [first, *(f"    {line}" for line in others), *more]
    return Folded(f"The formula ({counted(len(fit.labels), 'term')})", [Code(lines)])


def _evidence(context: Context) -> Iterator[Block]:
    """What the subsamples say stands beside each term's test or, where they build their own terms, apart."""
    terms = list(context.fit.labels[:_MOST_TERMS])
    by_variable = context.unit == "variable"
    units = list(context.fit.variables) if by_variable else terms
    try:
        adjusted = context.inference
    except NotApplicable:
        adjusted = None
    except StatselectError as error:
        adjusted = None
        yield gap("The adjusted p-values", error)
    resampled, notes = _from_subsamples(context, units, adjusted)
    tests, test_notes = _tests(context, terms)
    if by_variable:
        yield from _table("The evidence for each variable", "Variable", units, resampled, notes)
        resampled = {}
        notes = []
    inflation, inflation_notes = _inflation(context, terms)
    notes = [*test_notes, *notes, *inflation_notes, first_of(len(terms), len(context.fit.labels), "terms")]
    yield from _table("The evidence for each term", "Term", terms, tests | resampled | inflation, notes)


def _table(caption: str, title: str, names: list[str], columns: _Columns, notes: list[str]) -> Iterator[Table | Folded]:
    if columns:
        yield folded_if_long(table(caption, {title: map(plain, names), **columns}, note=sentences(*notes)))


def _tests(context: Context, terms: list[str]) -> tuple[_Columns, list[str]]:
    tests = None if context.shrunk else optional(lambda: anova.anova(context.analysis).loc[terms])
    if tests is None:
        return {}, []
    name = anova.test_name(context.analysis)
    columns = {
        "df": [whole(df) for df in tests["df"]],
        name if name == "F" else "Statistic": [fixed(value) for value in tests["statistic"]],
        "p": [p_value(value) for value in tests["p_value"]],
    }
    notes = [f"Each {name} test sets a term beside all those that do not contain it (type II)."]
    return columns, [*notes, "It ignores the search, and so overstates the evidence." if context.searched else ""]


def _from_subsamples(context: Context, units: list[str], adjusted: pd.DataFrame | None) -> tuple[_Columns, list[str]]:
    columns = {}
    notes = []
    if adjusted is not None:
        reasons = adjusted.get("note", pd.Series("", adjusted.index))
        columns["p adjusted"] = [
            "withheld" if reasons[name] else p_value(adjusted["p_adjusted"][name]) for name in units
        ]
        notes.append(
            f"The adjusted p-values allow for the search: each split of the data tests a whole {context.unit} on rows "
            "that had no part in choosing it."
        )
        if set(context.kept) & set(units):
            notes.append(f"A kept {context.unit} pays for no search: its test is that of double selection.")
        notes += [f"{capitalised(reason)}." for reason in dict.fromkeys(reasons) if reason]
    elif context.selects and context.too_small_to_halve:
        notes.append(f"Adjusted p-values are left out. {too_few(context)}")
    if (shares := context.shown_stability()) is not None:
        columns["Chosen"] = [frequency(context, name, shares["frequency"][name]) for name in units]
        notes.append(f"Chosen is the share of subsamples that chose the {context.unit}.")
    return columns, notes


def _inflation(context: Context, terms: list[str]) -> tuple[_Columns, list[str]]:
    if (
        len(terms) < 2
        or context.unit == "variable"
        or context.design.layout.blocks.widths[context.fit.terms].sum() > MOST_COLUMNS_FOR_VIF
    ):
        return {}, []
    values = collinearity(context.analysis, "chosen").vif["vif"][terms]
    if not np.isfinite(values).any():
        return {}, []
    kind = "variance inflation" if context.design.formula.intercept else "uncentred variance inflation"
    whose = " that an unpenalised fit would suffer" if context.shrunk else ""
    cells = [fixed(value, 1) if np.isfinite(value) else ABSENT for value in values]
    return {"VIF": cells}, [f"VIF is the {kind}{whose} among the model's terms, per column."]


def _reading(context: Context) -> Iterator[str]:
    fit = context.fit
    scale = context.scale
    if not fit.labels:
        return
    if any(len(fit.terms_using(name)) > 1 for name in fit.variables):
        yield (
            "Where a variable is in several terms, no one coefficient is its effect, and their tests depend on the "
            "coding. Read its effect chart and contrasts instead."
        )
    elif not (scale.words.ratio or scale.logarithm):
        yield f"An estimate is the change in {scale.response} for one more unit of its column, with the others fixed."
    else:
        yield "Each is for one more unit of its column, with the others fixed."
    if not fit.design.formula.intercept and fit.design.encoder.level_sets:
        yield "With no intercept, a factor that shows no reference has an intercept for each level."


def _errors(context: Context) -> Iterator[str]:
    if context.exact:
        yield "An exact fit has no standard errors or p-values."
        return
    yield capitalised(plain(robustness(context.fit)))
    if context.fit.cov_type == "nonrobust" and not context.family.additive_noise and not context.shrunk:
        yield "Standard errors allow for the estimated dispersion." if context.fit.estimates.scale != 1 else ""
    if np.isinf(context.fit.estimates.test_df) and not context.shrunk:
        yield "The tests are Wald's."
    if context.fit.labels:
        yield p_value_caveat(context.analysis)


def _equation(context: Context) -> Iterator[Block]:
    widths = context.design.layout.blocks.widths[context.fit.terms]
    if widths.sum() > _MOST_COEFFICIENTS or widths.max(initial=0) > MANY_LEVELS:
        return
    # A function of the user's own has no arithmetic to show.
    if (text := optional(lambda: Predictor.of(context.fit).equation())) is not None:
        yield Folded("The model as an equation", [Code(text.splitlines())])
