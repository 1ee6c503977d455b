"""Reports, charts and notebook summaries.

    result -> Subject -> sections and charts -> Document -> templates -> HTML | Markdown

Each function imports what it needs, so that checking a request or showing a summary never waits for matplotlib.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statselect.files.atomic import FilePath
from statselect.report.request import Request

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from statselect.statistics.comparison import Contest


def check_request(path: FilePath, sections: Iterable[str] | None = None, templates: FilePath | None = None) -> None:
    """Raise now for what would stop the report after a long search."""
    Request.checked(path, sections, templates)


def write_selection_report(
    result: Any, path: FilePath, title: str | None, sections: Iterable[str] | None, templates: FilePath | None
) -> Path:
    request = Request.checked(path, sections, templates)

    from statselect.report.sections import selection_document
    from statselect.report.writing import write

    return write(selection_document(result, title, request.sections), request, result._analysis)


def write_comparison_report(contest: "Contest", path: FilePath, title: str | None, templates: FilePath | None) -> Path:
    request = Request.checked(path, None, templates)

    from statselect.report.sections.comparison import comparison_document
    from statselect.report.writing import write

    return write(comparison_document(contest, title), request)


def selection_chart(result: Any, kind: str) -> "Figure":
    from statselect.report.charts import SELECTION_CHARTS, plot
    from statselect.report.context import Context

    return plot(SELECTION_CHARTS, kind, Context(result))


def comparison_chart(contest: "Contest", kind: str) -> "Figure":
    from statselect.report.charts import COMPARISON_CHARTS, plot

    return plot(COMPARISON_CHARTS, kind, contest)


def selection_html(result: Any) -> str:
    from statselect.report.notebook import selection_summary

    return selection_summary(result)


def comparison_html(contest: "Contest") -> str:
    from statselect.report.notebook import comparison_summary

    return comparison_summary(contest)
