"""The report of several methods on identical folds."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from statselect.errors import counted, listing
from statselect.report.charts import COMPARISON_CHARTS, charts
from statselect.report.comparison_table import comparison_table, not_run, ranking, scale_of
from statselect.report.document import Block, Document, Heading, KeyFigures, Paragraph, Points, Section
from statselect.report.reproduce import comparison_call, reproduction
from statselect.report.sections.data import rows_and_notices
from statselect.report.tables import marking, table
from statselect.report.words import names, number, sentences, shortened, whole
from statselect.statistics.comparison import BENCHMARKS, Contest
from statselect.statistics.summary import rule_in_words

_MOST_WARNINGS = 3


def comparison_document(contest: Contest, title: str | None) -> Document:
    study = contest.frame
    errors = [
        comparison_table(contest),
        *charts(COMPARISON_CHARTS, contest, "errors", "differences"),
        *not_run(contest),
    ]
    sections = [
        Section("answer", "Answer", list(_answer(contest))),
        Section("errors", "Errors", errors),
        Section("terms", "Terms", list(_terms(contest))),
        Section("data", "Data", list(rows_and_notices(study.design, study.options, study.design.notices))),
        Section("methods", "Methods", list(_methods(contest))),
    ]
    title = f"Methods compared for {scale_of(contest).response}" if title is None else str(title)
    return Document.of(title, shortened(study.source, 160), sections)


def _ran(contest: Contest) -> list[str]:
    return [name for name in ranking(contest).index if name not in BENCHMARKS]


def _answer(contest: Contest) -> Iterator[Block]:
    ranked, scale, simplest = ranking(contest), scale_of(contest), contest.simplest
    found, terms = contest[simplest].validate(), contest[simplest].terms
    worded, measure = (scale.typical, "typical error") if scale.least_squares else (number, "deviance per row")
    error, baseline = worded(ranked.loc[simplest, "error"]), worded(found.baseline_error)
    yield Paragraph(contest.verdict(), "lead")
    yield KeyFigures(
        [
            (simplest, "the simplest of the best"),
            (f"{len(terms):,} of {len(contest.frame.design.term_labels):,}", "terms in its model"),
            (error, f"its {measure} on new rows"),
            (baseline, f"that of {scale.guess}"),
        ]
    )
    yield Paragraph(
        sentences(
            f"On rows that it has not seen, {simplest} predicts {scale.outcome} with a {measure} of {error},",
            f"against {baseline} for {scale.guess}.",
            f"It uses {names(terms, 30) if terms else 'no terms'}.",
        )
    )
    warnings = ["No method is clearly better than the null model."] * bool(ranked.loc["null", "tied"])
    warnings += [shortened(notice.text, 500) for notice in contest[simplest].notices if notice.serious]
    if len(_ran(contest)) > 1:
        warnings.append("The least of several errors is a little optimistic, since the same folds picked the winner.")
    if warnings:
        yield Points(warnings[:_MOST_WARNINGS], "Beware", "warning")


def _terms(contest: Contest) -> Iterator[Block]:
    if not (methods := _ran(contest)):
        return
    results, total = [contest[name] for name in methods], len(contest.frame.design.term_labels)
    common = contest.frame.design.labels(np.all([result._analysis.fit.terms for result in results], axis=0))
    if len(methods) > 1:
        yield Paragraph(f"Every method chose {names(common, 20)}." if common else "No term was chosen by every method.")
    yield from charts(COMPARISON_CHARTS, contest, "terms")
    columns = {
        "Method": methods,
        "Chosen": [rule_in_words(result._analysis.search) for result in results],
        "Count": [whole(len(result.terms)) for result in results],
        "Terms": ["every term" if len(each.terms) == total else names(each.terms, 30) for each in results],
    }
    roles = marking(name == contest.simplest for name in methods)
    yield table("What each method chose from all the rows", columns, ["Chosen", "Terms"], roles)


def _methods(contest: Contest) -> Iterator[Block]:
    design = contest.frame.design
    titles = [contest[name]._analysis.search.method.title for name in contest if name not in BENCHMARKS]
    benchmarks = [f"the {name} model" for name in BENCHMARKS if name in contest.results]
    yield Paragraph(
        sentences(
            f"We compared {listing([*titles, *benchmarks], 14)} as models of {scale_of(contest).response},",
            f"with {counted(len(design.term_labels), 'candidate term')} and {counted(design.n_rows, 'row')}.",
            f"Each was scored by its {scale_of(contest).loss} under {contest['null'].validate().description},",
            "on identical splits, with its whole search and tuning repeated in each training set.",
            "Differences from the method with the least error were paired by fold, and a method within two standard",
            "errors of it counted as tied. Folds share training rows, so these standard errors are approximate.",
            f"The analysis used statselect {version('statselect')}.",
        )
    )
    yield Heading("To reproduce this report")
    yield from reproduction(comparison_call(contest), design, contest.frame.options)
