"""The rows and columns that were used, what was done to them, and how far the columns repeat each other."""

from collections.abc import Iterator, Sequence

import numpy as np

from statselect.design.design import Design
from statselect.errors import counted
from statselect.notices import Notice
from statselect.report.context import Context
from statselect.report.document import Block, Folded, Heading, Paragraph, Points, Table, attempt
from statselect.report.tables import marking, table
from statselect.report.words import capped, fixed, number, plain, sentences, whole
from statselect.statistics.collinearity import Collinearity, collinearity

_MOST_NOTICES = 50
_MOST_EQUATIONS = 15
_MOST_VIFS = 10
# The work of measuring collinearity grows with the cube of the columns.
MOST_COLUMNS_FOR_VIF = 600


def data(context: Context) -> Iterator[Block]:
    # The pieces of a discovered curve overlap by design.
    measured = context.unit == "term" and 1 < len(context.design.column_names) <= MOST_COLUMNS_FOR_VIF
    # The collinearity part writes the aliases out.
    notices = [notice for notice in context.notices if notice.kind != "alias" or not measured]
    yield from rows_and_notices(context.analysis.frame.design, context.searched, notices)
    if measured:
        yield Heading("Collinearity")
        yield from attempt("Collinearity", _collinearity(context))


def rows_and_notices(design: Design, searched: bool, notices: Sequence[Notice]) -> Iterator[Block]:
    groups = design.roles.groups
    cases = "Trials in those rows" if design.weight_type == "trials" else "Cases that they stand for"
    counts = {
        "Rows in the data": design.n_data_rows,
        "Rows dropped": design.n_data_rows - design.n_rows,
        "Rows used": design.n_rows,
        cases: None if design.n_cases == design.n_rows else design.n_cases,
        f"Groups of {plain(str(groups))}": None if groups is None else design.n_groups,
        "Candidate terms" if searched else "Terms": len(design.term_labels),
        "Their columns": len(design.column_names),
        "Columns of the data left out": len(design.left_out) or None,
    }
    shown = {name: whole(count) for name, count in counts.items() if count is not None}
    yield table("Rows and columns", {"Quantity": shown, "Count": shown.values()})
    if notices:
        ranked = sorted(notices, key=lambda notice: not notice.serious)
        yield Points(capped([notice.text for notice in ranked], _MOST_NOTICES, "fit.notices"), "Notices")
    else:
        yield Paragraph("No row was dropped, no value imputed and no column left out.")


def _collinearity(context: Context) -> Iterator[Block]:
    found = collinearity(context.analysis, "candidates")
    size = f"The {'candidates have' if context.searched else 'model has'} {counted(found.columns, 'column')}"
    if not np.isfinite(found.condition_number):
        yield Paragraph(
            f"{size}, too many for {counted(found.rows, 'row')}. They cannot all be fitted at once, so they have no "
            "variance inflation factors or condition number."
        )
        return
    intercept = context.design.formula.intercept
    scaled = "centred and scaled" if intercept else "scaled (not centred, as there is no intercept)"
    parts = [f"{size}, of rank {found.rank:,}."]
    parts.append(f"Once they are {scaled}, their condition number is {number(found.condition_number)}.")
    if 1 < len(context.fit.labels) < len(context.design.term_labels):
        chosen = collinearity(context.analysis, "chosen").condition_number
        parts.append(f"That of the chosen terms is {number(chosen)}." if np.isfinite(chosen) else "")
    yield Paragraph(sentences(*parts, "Above about 30, small changes in the data can move estimates a long way."))
    details: list[Block] = [_inflation(context, found)]
    if found.dependencies:
        equations = capped(found.dependencies, _MOST_EQUATIONS, "fit.collinearity().dependencies")
        details.insert(0, Points(equations, "Exact dependencies, whose two sides the data cannot tell apart"))
    yield Folded("Exact dependencies and variance inflation" if found.dependencies else "Variance inflation", details)


def _inflation(context: Context, found: Collinearity) -> Table:
    worst = found.vif.sort_values("vif", ascending=False, kind="stable").head(_MOST_VIFS)
    marks = context.selects
    columns = {
        "Term": map(plain, worst.index),
        "df": map(whole, worst["df"]),
        "Generalised VIF": [fixed(row.gvif, 1) if row.df else "aliased" for row in worst.itertuples()],
        "VIF per column": [fixed(vif, 1) for vif in worst["vif"]],
    }
    note = sentences(
        "VIF per column is the generalised VIF to the power 1/df, which compares across terms.",
        "Terms in the model are in bold." if marks else "",
    )
    caption = f"The largest variance inflation{' among all the candidates' if context.searched else ''}"
    return table(
        caption, columns, roles=marking(marks and term in context.fit.labels for term in worst.index), note=note
    )
