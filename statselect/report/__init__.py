"""Reports, charts and notebook summaries.

    Analysis -> frames of statistics -> sections and charts -> Document -> HTML | Markdown | Word | workbook

Nothing here fits or measures. Each function imports what it needs, so that checking a request or showing a summary
never waits for matplotlib.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statselect.files.atomic import FilePath
from statselect.report.request import Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from statselect.fitting.analysis import Analysis
    from statselect.statistics.comparison import Compared


def check_request(path: FilePath, sections: Iterable[str] | None = None, templates: FilePath | None = None) -> None:
    """Raise now for what would stop the report after a long search."""
    Request.checked(path, sections, templates)


def write_selection_report(
    analysis: "Analysis",
    path: FilePath,
    title: str | None,
    sections: Iterable[str] | None,
    templates: FilePath | None,
    test: Any = None,
) -> Path:
    request = Request.checked(path, sections, templates)

    from statselect.report.sections import selection_document
    from statselect.report.writing import write

    return write(selection_document(analysis, request, title, test), request, analysis)


def write_comparison_report(
    compared: "Compared", path: FilePath, title: str | None, templates: FilePath | None
) -> Path:
    request = Request.checked(path, None, templates)

    from statselect.report.sections.comparison import comparison_document
    from statselect.report.writing import write

    return write(comparison_document(compared, request, title), request)


def selection_chart(analysis: "Analysis", kind: str, variable: str | None = None) -> "Figure":
    from statselect.report.charts import plot_selection
    from statselect.report.context import Context

    return plot_selection(Context(analysis), kind, variable)


def comparison_chart(compared: "Compared", kind: str) -> "Figure":
    from statselect.report.charts import COMPARISON_CHARTS, plot

    return plot(COMPARISON_CHARTS, kind, compared)


def selection_html(analysis: "Analysis") -> str:
    from statselect.report.notebook import selection_summary

    return selection_summary(analysis)


def comparison_html(compared: "Compared") -> str:
    from statselect.report.notebook import comparison_summary

    return comparison_summary(compared)
