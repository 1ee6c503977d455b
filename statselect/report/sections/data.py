"""The rows and columns that were used, what was done to them, and how far the columns repeat each other."""

from collections.abc import Iterator, Sequence

import numpy as np

from statselect.design.design import Design
from statselect.errors import counted
from statselect.notices import Notice
from statselect.options import Options
from statselect.report.context import Context
from statselect.report.document import Block, Heading, Paragraph, Points, attempt
from statselect.report.tables import marking, table
from statselect.report.words import fixed, number, sentences, shortened, whole

_MOST_NOTICES = 50
_MOST_EQUATIONS = 15
_MOST_VIFS = 10


def data(context: Context) -> Iterator[Block]:
    # The collinearity part writes the aliases out.
    notices = [notice for notice in context.result.notices if notice.kind != "alias"]
    yield from rows_and_notices(context.design, context.options, notices)
    if len(context.design.column_names) > 1:
        yield Heading("Collinearity")
        yield from attempt("Collinearity", _collinearity(context))


def rows_and_notices(design: Design, options: Options, notices: Sequence[Notice]) -> Iterator[Block]:
    given = options.method == "auto"
    counts = {
        "Rows in the data": design.n_data_rows,
        "Rows dropped": design.n_data_rows - design.n_rows,
        "Rows used": design.n_rows,
        f"Groups of {options.groups}": design.n_groups,
        "Terms" if given else "Candidate terms": len(design.term_labels),
        "Their columns": len(design.column_names),
        "Columns left out" + " before the search" * (not given): len(design.left_out) or None,
    }
    shown = {name: whole(count) for name, count in counts.items() if count is not None}
    note = f"Rows are weighted by {options.weights}." * (options.weights is not None)
    yield table("Rows and columns", {"Quantity": shown, "Count": shown.values()}, note=note)
    if notices:
        ranked = sorted(notices, key=lambda notice: not notice.serious)
        yield Points(_capped([notice.text for notice in ranked], _MOST_NOTICES, "fit.notices"), "Notices")
    else:
        yield Paragraph("No row was dropped, no value imputed and no column left out.")


def _capped(texts: list[str], most: int, home: str) -> list[str]:
    more = [f"… and {len(texts) - most:,} more in {home}."] * (len(texts) > most)
    return [shortened(text, 1000) for text in texts[:most]] + more


def _collinearity(context: Context) -> Iterator[Block]:
    found = context.result.collinearity()
    size = f"The {'candidates have' if context.searched else 'model has'} {counted(found.columns, 'column')}"
    scaled = (
        "centred and scaled" if context.design.formula.intercept else "scaled (not centred, as there is no intercept)"
    )
    if not np.isfinite(found.condition_number):
        yield Paragraph(
            f"{size}, too many for {counted(found.rows, 'row')}. Least squares cannot fit them all, so they have no "
            "variance inflation factors or condition number."
        )
        return
    chosen = context.result.collinearity("chosen") if context.selects and len(context.result.terms) > 1 else None
    yield Paragraph(
        sentences(
            f"{size}, of rank {found.rank:,}. Once they are {scaled}, their condition number is",
            f"{number(found.condition_number)}.",
            f"That of the chosen terms is {number(chosen.condition_number)}." if chosen else "",
            "Above about 30, small changes in the data can move least squares estimates a long way.",
        )
    )
    if found.dependencies:
        equations = _capped(found.dependencies, _MOST_EQUATIONS, "fit.collinearity().dependencies")
        yield Points(equations, "Exact dependencies, whose two sides the data cannot tell apart")
    worst = found.vif.sort_values("vif", ascending=False, kind="stable").head(_MOST_VIFS)
    columns = {
        "Term": worst.index,
        "df": map(whole, worst["df"]),
        "Generalised VIF": [
            fixed(gvif, 1) if df else "aliased" for df, gvif in zip(worst["df"], worst["gvif"], strict=True)
        ],
        "VIF per column": [fixed(vif, 1) for vif in worst["vif"]],
    }
    note = sentences(
        "VIF per column is the generalised VIF to the power 1/df, which compares across terms.",
        "Terms in the model are in bold." * context.selects,
    )
    roles = marking(context.selects and term in context.result.terms for term in worst.index)
    caption = "The largest variance inflation" + " among all the candidates" * context.searched
    yield table(caption, columns, roles=roles, note=note)
