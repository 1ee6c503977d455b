"""A selection's report. Each section is a generator of blocks, in a file of its own."""

from collections.abc import Sequence
from typing import Any

from statselect.report.context import Context
from statselect.report.document import Document, Section, attempt
from statselect.report.request import SECTIONS
from statselect.report.sections.answer import answer
from statselect.report.sections.coefficients import coefficients
from statselect.report.sections.data import data
from statselect.report.sections.methods import methods
from statselect.report.sections.path import path
from statselect.report.sections.residuals import residuals
from statselect.report.sections.stability import stability
from statselect.report.sections.validation import validation
from statselect.report.words import shortened

_WRITERS = {
    "answer": answer,
    "coefficients": coefficients,
    "path": path,
    "validation": validation,
    "stability": stability,
    "residuals": residuals,
    "data": data,
    "methods": methods,
}


def selection_document(result: Any, title: str | None, names: Sequence[str]) -> Document:
    context = Context(result, names)
    sections = [
        Section(name, SECTIONS[name], attempt(f"The {name} section", _WRITERS[name](context))) for name in names
    ]
    title = f"A model of {context.scale.response}" if title is None else str(title)
    return Document.of(title, shortened(result._analysis.frame.source, 160), sections)
