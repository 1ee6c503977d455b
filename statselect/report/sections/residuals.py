"""The checks of the model's assumptions, what it leaves unexplained, and the rows that pull on it most."""

from collections.abc import Iterator

import pandas as pd

from statselect.errors import capitalised, counted
from statselect.numerics.scores import FULL_LEVERAGE
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.charts.points import largest
from statselect.report.context import Context
from statselect.report.document import Block, Folded, Paragraph, attempt
from statselect.report.tables import marking, table
from statselect.report.words import alike, fixed, names, plain, sentences, shortened
from statselect.statistics.checks import checks

_MOST_ROWS = 5
# The share of normal errors that lie beyond three standard deviations.
_BEYOND_THREE = 0.0027


def residuals(context: Context) -> Iterator[Block]:
    yield from attempt("The checks", _checks(context))
    yield from attempt("The residuals", _residuals(context))


def _checks(context: Context) -> Iterator[Block]:
    found = checks(context.analysis)
    failed = found["passed"].eq(False)
    columns = {
        "Check": [capitalised(name.replace("_", " ")) for name in found.index],
        "Result": ["beware" if each else "quiet" for each in failed],
        "Finding": map(plain, found["message"]),
    }
    note = "A quiet check found nothing, or did not apply; it does not prove the model right."
    yield table("Checks of the model", columns, ["Result", "Finding"], marking(failed), note)


def _residuals(context: Context) -> Iterator[Block]:
    rows = context.influence
    yield Paragraph(sentences(*_outliers(context, rows), context.sampling_note))
    shapes = () if context.is_yes_or_no else ("qq", "scale_location")
    yield from charts(SELECTION_CHARTS, context, "residuals", *shapes, "leverage")
    if len(worst := rows.iloc[largest(rows["cooks_distance"].to_numpy(), _MOST_ROWS)]):
        columns = {
            "Row": [shortened(str(label), 80) for label in worst.index],
            "Fitted": alike(worst["fitted"], 4),
            "Residual": alike(worst["residual"]),
            "Studentised": map(fixed, worst["studentised"]),
            "Leverage": alike(worst["leverage"]),
            "Cook's distance": alike(worst["cooks_distance"]),
        }
        caption = "The most influential rows"
        note = context.sampling_note or "fit.influence() has every row."
        yield Folded(caption, [table(caption, columns, note=note)])


def _outliers(context: Context, rows: pd.DataFrame) -> Iterator[str]:
    if context.design.weight_type == "count":
        yield "Each row stands for several cases, so its residual and its pull grow with their number."
    else:
        yield from _beyond_three(context, rows)
    if len(pinned := rows.index[rows["leverage"] >= FULL_LEVERAGE]):
        yield f"A row of leverage 1 fixes a coefficient by itself and has no standardised residual: {names(pinned, 6)}."
    if context.shrunk:
        yield "Shrunk estimates have no leverage or Cook's distance, so residuals are scaled by their overall spread."
    yield "Rows are named by the data's index."


def _beyond_three(context: Context, rows: pd.DataFrame) -> Iterator[str]:
    outlying = int((rows["standardised"].abs() > 3).sum())
    some = f"{outlying:,} have" if outlying > 1 else "1 has" if outlying else "none has"
    yield f"Of {counted(len(rows), 'row')}, {some} a standardised residual beyond ±3."
    if outlying and context.family.additive_noise and context.design.weight_type != "sampling":
        yield f"Normal errors would give about {fixed(_BEYOND_THREE * len(rows), int(len(rows) < 1000))}."
