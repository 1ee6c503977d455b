"""The report of several methods, or several formulas, on identical folds."""

from collections.abc import Iterator, Mapping
from typing import Any

from statselect.errors import counted, listing
from statselect.report.charts import COMPARISON_CHARTS, charts
from statselect.report.comparison_table import comparison_table, not_run, paper_table, ranking, scale_of, searches
from statselect.report.context import Context
from statselect.report.document import Block, Code, Document, Heading, KeyFigures, Paragraph, Points, Section
from statselect.report.reproduce import comparison_call, report_arguments, reproduction
from statselect.report.request import Request
from statselect.report.scales import unseen
from statselect.report.sections.accuracy import in_words, key_figures
from statselect.report.sections.data import rows_and_notices
from statselect.report.tables import folded_if_long, marking, table
from statselect.report.words import fixed, p_value, plain, sentences, shortened, term_names, whole
from statselect.statistics.comparison import Compared
from statselect.statistics.side_by_side import nested_tests
from statselect.statistics.summary import rows_in_words, rule_in_words
from statselect.version import __version__


def comparison_document(compared: Compared, request: Request, title: str | None) -> Document:
    frame = compared.frame
    is_of_methods = compared.formulas is None
    errors = [comparison_table(compared), *charts(COMPARISON_CHARTS, compared, "errors", "differences")]
    sections = [
        Section("answer", "Answer", list(_answer(compared))),
        Section("models", "Models", [] if is_of_methods else list(_models(compared))),
        Section("errors", "Errors", [*errors, *not_run(compared)]),
        Section("terms", "Terms", list(_terms(compared))),
        Section("data", "Data", list(rows_and_notices(frame.design, is_of_methods, frame.design.notices))),
        Section("methods", "Methods", list(_methods(compared, report_arguments(request, title)))),
    ]
    if title is None:
        title = f"{compared.noun.capitalize()}s compared for {scale_of(compared).outcome}"
    return Document.of(str(title), shortened(frame.source if is_of_methods else listing(compared.names), 160), sections)


def _answer(compared: Compared) -> Iterator[Block]:
    ranked = ranking(compared)
    simplest = compared.simplest
    context = Context(compared.analyses[simplest])
    variables = context.fit.variables
    yield Paragraph(compared.verdict(), "lead")
    standing = "the simplest of the best" if ranked["tied"].sum() > 1 else f"the best {compared.noun}"
    yield KeyFigures([(simplest, standing), *key_figures(context)[:3]])
    yield Paragraph(
        sentences(
            f"The model {'named' if compared.formulas else 'from'} {simplest} predicts {context.scale.predicted}",
            f"from {term_names(variables, 30) if variables else 'no variable'}.",
            in_words(context, context.validation, unseen(context.analysis)),
        )
    )
    warnings = (
        ["No method is clearly better than the null model."] if not compared.formulas and ranked["tied"]["null"] else []
    )
    warnings += [shortened(plain(notice.text), 500) for notice in context.notices if notice.serious]
    if len(compared.formulas or searches(compared)) > 1:
        warnings.append("The least of several errors is a little optimistic, since the same folds picked the winner.")
    if warnings:
        yield Points(warnings, "Beware", "warning")


def _terms(compared: Compared) -> Iterator[Block]:
    if not (methods := searches(compared)):
        return
    analyses = [compared.analyses[name] for name in methods]
    if len(methods) > 1:
        common = [name for name in analyses[0].fit.variables if all(name in each.fit.variables for each in analyses)]
        yield Paragraph(
            f"Every method uses {term_names(common, 20)}." if common else "No variable is used by them all."
        )
    yield from charts(COMPARISON_CHARTS, compared, "terms")
    every = tuple(compared.frame.design.term_labels)
    columns = {
        "Method": methods,
        "Chosen": [rule_in_words(each.search) for each in analyses if each.search],
        "Count": [whole(len(each.fit.labels)) for each in analyses],
        "Terms": ["every term" if each.fit.labels == every else term_names(each.fit.labels, 30) for each in analyses],
    }
    roles = marking(name == compared.simplest for name in methods)
    yield table("What each method chose from all the rows", columns, ["Chosen", "Terms"], roles)


def _models(compared: Compared) -> Iterator[Block]:
    yield Code([shortened(f"{name}: {formula}", 1000) for name, formula in (compared.formulas or {}).items()])
    yield paper_table(compared)
    tests = nested_tests(compared).dropna(subset="p_value")
    if len(tests):
        columns = {
            "Smaller": tests["smaller"],
            "Larger": tests["larger"],
            "df": map(whole, tests["df"]),
            "Test": tests["test"],
            "Statistic": map(fixed, tests["statistic"]),
            "p": map(p_value, tests["p_value"]),
        }
        note = "A small p says that the larger model fits better than chance would allow."
        yield folded_if_long(table("Tests between nested models", columns, ["Larger", "Test"], note=note))


def _methods(compared: Compared, asked: Mapping[str, Any]) -> Iterator[Block]:
    scale = scale_of(compared)
    noun = compared.noun
    fit = compared.analyses[compared.best].fit
    if compared.formulas:
        opening = f"We fitted {len(compared.names)} given models of {scale.response} to the same {rows_in_words(fit)}"
        repeated = "refitted in"
    else:
        titles = [
            each.search.method.title if each.search else f"the {name} model" for name, each in compared.analyses.items()
        ]
        offered = counted(len(compared.frame.design.term_labels), "candidate term")
        opening = (
            f"We compared {listing(titles, 16)} as models of {scale.response}, with {offered} and {rows_in_words(fit)}"
        )
        repeated = "with its whole search and tuning repeated in"
    yield Paragraph(
        sentences(
            f"{opening}, by {scale.words.model}.",
            f"Each was scored by its {scale.loss} under {compared.description}, on identical splits, {repeated}",
            f"each training set. Differences from the {noun} with the least error were paired by fold, and a {noun}",
            "within two standard errors of it counted as tied. Folds share training rows, so these standard errors are",
            f"approximate. The analysis used statselect {__version__}.",
        )
    )
    yield Heading("To reproduce this report")
    yield from reproduction(comparison_call(compared), compared.frame, asked)
