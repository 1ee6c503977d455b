"""What the model leaves unexplained, and the rows that pull on it most."""

from collections.abc import Iterator

from statselect.errors import counted
from statselect.families.robust import FULL_LEVERAGE
from statselect.report.charts import SELECTION_CHARTS, charts
from statselect.report.charts.points import largest
from statselect.report.context import Context
from statselect.report.document import Block, Paragraph
from statselect.report.tables import table
from statselect.report.words import alike, fixed, names, sentences, shortened

_MOST_ROWS = 5


def residuals(context: Context) -> Iterator[Block]:
    rows = context.influence
    outlying, pinned = int((rows["standardised"].abs() > 3).sum()), rows.index[rows["leverage"] >= FULL_LEVERAGE]
    yield Paragraph(
        sentences(
            f"Of {counted(len(rows), 'row')}, {f'{outlying:,}' if outlying else 'none'}",
            f"{'have' if outlying > 1 else 'has'} a standardised residual beyond ±3.",
            f"Normal errors would give about {fixed(0.0027 * len(rows), int(len(rows) < 1000))}."
            * (context.family.from_cross_products and outlying > 0),
            f"A row of leverage 1 fixes a coefficient by itself and has no standardised residual: {names(pinned, 6)}."
            * (len(pinned) > 0),
            "Shrunk estimates have no leverage or Cook's distance, so residuals are scaled by their overall spread."
            * (not context.method.refits),
            "Rows are named by the data's index.",
            context.sampling_note,
        )
    )
    yield from charts(SELECTION_CHARTS, context, "residuals", "qq", "scale_location", "leverage")
    if len(worst := rows.iloc[largest(rows["cooks_distance"].to_numpy(), _MOST_ROWS)]):
        columns = {
            "Row": [shortened(str(label), 80) for label in worst.index],
            "Fitted": alike(worst["fitted"], 4),
            "Residual": alike(worst["residual"]),
            "Studentised": map(fixed, worst["studentised"]),
            "Leverage": alike(worst["leverage"]),
            "Cook's distance": alike(worst["cooks_distance"]),
        }
        yield table(
            "The most influential rows", columns, note=context.sampling_note or "fit.influence() has every row."
        )
