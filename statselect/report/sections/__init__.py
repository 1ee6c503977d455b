"""A selection's report. Each section is a generator of blocks, in a file of its own."""

from typing import Any

from statselect.errors import StatselectError
from statselect.fitting.analysis import Analysis
from statselect.report.context import Context
from statselect.report.document import Document, Section, attempt
from statselect.report.reproduce import report_arguments
from statselect.report.request import SECTIONS, Request
from statselect.report.sections.answer import answer
from statselect.report.sections.coefficients import coefficients
from statselect.report.sections.data import data
from statselect.report.sections.effects import effects
from statselect.report.sections.methods import methods
from statselect.report.sections.path import path
from statselect.report.sections.residuals import residuals
from statselect.report.sections.stability import stability
from statselect.report.sections.validation import validation
from statselect.report.words import shortened
from statselect.statistics.validation import validation as validation_of

_WRITERS = {
    "answer": answer,
    "effects": effects,
    "coefficients": coefficients,
    "path": path,
    "validation": validation,
    "stability": stability,
    "residuals": residuals,
    "data": data,
    "methods": methods,
}


def selection_document(analysis: Analysis, request: Request, title: str | None, test: Any) -> Document:
    names = request.sections
    if test is not None and not {"answer", "validation"} & set(names):
        raise StatselectError('The results on test are shown in "answer" and "validation". Add one to sections.')
    tested = None if test is None else validation_of(analysis, test=test)
    context = Context(analysis, names, tested, report_arguments(request, title, test is not None))
    sections = [
        Section(name, SECTIONS[name], attempt(f"The {name} section", _WRITERS[name](context))) for name in names
    ]
    title = f"A model of {context.scale.outcome}" if title is None else str(title)
    return Document.of(title, shortened(analysis.frame.source, 160), sections)
