"""The summary that a notebook shows. It neither resamples nor draws."""

from functools import cache

from statselect.fitting.analysis import Analysis
from statselect.report.coefficient_table import coefficient_table
from statselect.report.comparison_table import comparison_table, not_run, paper_table
from statselect.report.context import Context
from statselect.report.document import Block, Code, Paragraph, Points
from statselect.report.templating import HTML, Templates
from statselect.report.words import capped, sentences, shortened
from statselect.statistics.comparison import Compared
from statselect.statistics.summary import fit_in_words, headline, p_value_caveat, robustness

_MOST_COEFFICIENTS = 120
_MOST_NOTICES = 8


def selection_summary(analysis: Analysis) -> str:
    context = Context(analysis)
    fit = analysis.fit
    blocks: list[Block] = [
        Paragraph(sentences(headline(analysis), fit_in_words(analysis)), "lead"),
        Code([shortened(fit.formula, 1000)]),
    ]
    if len(fit.coefficients):
        note = sentences(robustness(fit), p_value_caveat(analysis))
        blocks.append(coefficient_table(context, _MOST_COEFFICIENTS, note))
    if notices := sorted(context.notices, key=lambda notice: not notice.serious):
        blocks.append(Points(capped([notice.text for notice in notices], _MOST_NOTICES, "notices")))
    return _html([*blocks, Paragraph('validate() gives an honest error, and report("model.html") the rest.', "note")])


def comparison_summary(compared: Compared) -> str:
    estimates = [paper_table(compared)] if compared.formulas else []
    return _html([Paragraph(compared.verdict(), "lead"), comparison_table(compared), *estimates, *not_run(compared)])


def _html(blocks: list[Block]) -> str:
    return _templates().render("notebook", blocks=blocks)


@cache
def _templates() -> Templates:
    return Templates(HTML)
