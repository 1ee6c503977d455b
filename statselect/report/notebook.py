"""The summary that a notebook shows. It neither resamples nor draws."""

from functools import cache
from typing import Any

from statselect.report.coefficient_table import coefficient_table
from statselect.report.comparison_table import comparison_table, not_run
from statselect.report.context import Context
from statselect.report.document import Block, Code, Paragraph, Points
from statselect.report.templating import HTML, Templates
from statselect.report.words import sentences, shortened
from statselect.statistics.comparison import Contest
from statselect.statistics.summary import fit_in_words, headline, p_value_caveat, robustness

_MOST_COEFFICIENTS = 120
_MOST_NOTICES = 8


def selection_summary(result: Any) -> str:
    search, notices = result._analysis, sorted(result.notices, key=lambda notice: not notice.serious)
    note = sentences(robustness(search.fit), p_value_caveat(search))
    blocks: list[Block] = [
        Paragraph(sentences(headline(search), fit_in_words(search)), "lead"),
        Code([shortened(result.formula, 1000)]),
    ]
    if len(result.coefficients):
        blocks.append(coefficient_table(Context(result), _MOST_COEFFICIENTS, {}, note))
    if notices:
        more = [f"… and {len(notices) - _MOST_NOTICES:,} more in notices."] * (len(notices) > _MOST_NOTICES)
        blocks.append(Points([shortened(notice.text, 400) for notice in notices[:_MOST_NOTICES]] + more))
    return _html([*blocks, Paragraph('validate() gives an honest error, and report("model.html") the rest.', "note")])


def comparison_summary(contest: Contest) -> str:
    return _html([Paragraph(contest.verdict(), "lead"), comparison_table(contest), *not_run(contest)])


def _html(blocks: list[Block]) -> str:
    return _templates().render("notebook", blocks=blocks)


@cache
def _templates() -> Templates:
    return Templates(HTML)
