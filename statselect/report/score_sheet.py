"""The sheet that scores: a row of inputs, and the prediction as a live formula beside them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, FACTOR, ColumnRule
from statselect.errors import StatselectError
from statselect.export import spreadsheet
from statselect.export.model import Exported, unlogged
from statselect.export.tree import node
from statselect.files.spreadsheet import DATE_FORMAT, MAX_ROWS, MAX_TEXT, Book
from statselect.formula.logs import Logarithm
from statselect.report.words import shortened, visible

NAME = "Score"
_LOOKUPS = "Lookups"
_LISTS = "Lists"
ACCENT = "#1F4E79"
GREY = "#595959"
HEADER = {"bold": True, "bottom": 1, "bg_color": "#F2F2F2", "text_wrap": True}
_INPUT = {"bg_color": "#FFF9E5", "border": 1, "border_color": "#D9D9D9"}
_OUTPUT = {"bold": True, "bg_color": "#E2EEF9", "align": "right"}
# Rows, from 0.
_HEADER_ROW = 3
_FIRST_ROW = 4
UNSCORED = "not scored"
_INCOMPLETE = "copy the whole row"


@dataclass(frozen=True)
class Calculator:
    model: Exported
    # A column for each variable, with the rows that the sheet starts with.
    examples: pd.DataFrame
    # What each drop-down list offers.
    levels: Mapping[str, Sequence[str | float]] = field(default_factory=dict)
    # More columns, by title, that undo the response's logarithm.
    undone: Mapping[str, Logarithm] = field(default_factory=dict)
    # Python's predictions for the examples, for viewers that do not calculate.
    predictions: Sequence[float] = ()


def write(book: Book, sheet: Any, calculator: Calculator) -> None:
    book.text(
        sheet,
        0,
        0,
        f"Predict {shortened(visible(calculator.model.outcome), 200)}",
        bold=True,
        font_size=14,
        font_color=ACCENT,
    )
    try:
        rows = list(_formulas(calculator))
    except StatselectError as error:
        # The tables are still worth having.
        book.text(sheet, 1, 0, "This model cannot be a formula.")
        for row, line in enumerate(str(error).splitlines(), 2):
            book.text(sheet, row, 0, visible(line), font_name="Courier New")
        return
    advice = "Change the yellow cells. For more cases, select the whole row and fill it down."
    book.text(sheet, 1, 0, advice, font_color=GREY)
    sheet.freeze_panes(_FIRST_ROW, 0)
    sheet.set_landscape()
    _write_outputs(book, sheet, calculator, rows)
    _write_inputs(book, sheet, calculator)
    if rows[0].lookups:
        _write_lookups(book, rows[0].lookups)


def _cell(row: int, column: int) -> str:
    from xlsxwriter.utility import xl_rowcol_to_cell

    return xl_rowcol_to_cell(row, column, col_abs=True)


def _first_input(calculator: Calculator) -> int:
    """The predictions come first, where they stay in sight however many inputs there are."""
    return 1 + len(calculator.undone)


def _first_step(calculator: Calculator) -> int:
    return _first_input(calculator) + calculator.examples.shape[1]


def _formulas(calculator: Calculator) -> Iterator[spreadsheet.Formulas]:
    prediction = calculator.model.prediction()
    for row in range(_FIRST_ROW, _FIRST_ROW + max(len(calculator.examples), 1)):
        inputs = {name: _cell(row, at) for at, name in enumerate(calculator.examples, _first_input(calculator))}
        layout = spreadsheet.Places(inputs, lambda step, row=row: _cell(row, _first_step(calculator) + step), _LOOKUPS)  # type: ignore[misc]
        yield spreadsheet.formulas(prediction, layout)


def _write_outputs(book: Book, sheet: Any, calculator: Calculator, rows: Sequence[spreadsheet.Formulas]) -> None:
    first_step = _first_step(calculator)
    steps = len(rows[0].steps)
    sheet.set_column(0, len(calculator.undone), 18)
    for column, title in enumerate(["prediction", *calculator.undone]):
        book.text(sheet, _HEADER_ROW, column, visible(title), **HEADER, align="right")
    for column, (about, _) in enumerate(rows[0].steps, first_step):
        book.text(sheet, _HEADER_ROW, column, visible(f"working: {about}"), **HEADER, font_color=GREY)
    if steps:
        sheet.set_column(first_step, first_step + steps - 1, 14, None, {"level": 1})
        sheet.print_area(0, 0, _FIRST_ROW + 40, first_step - 1)
    for example, formulas in enumerate(rows):
        row = _FIRST_ROW + example
        result = f'IFERROR({formulas.result},"{UNSCORED}")'
        if steps:
            # An empty working cell would count as 0.
            working = f"{_cell(row, first_step)}:{_cell(row, first_step + steps - 1)}"
            result = f'IF(COUNTA({working})<{steps},"{_INCOMPLETE}",{result})'
        known = calculator.predictions[example] if len(calculator.predictions) else None
        sheet.write_formula(row, 0, f"={result}", _output_format(book, known), _stored(known))
        for column, logarithm in enumerate(calculator.undone.values(), 1):
            layout = spreadsheet.Places({"": _cell(row, 0)}, str, _LOOKUPS)
            undone = spreadsheet.formulas(unlogged(node("read_number", value=""), logarithm), layout).result
            value = _stored(None if known is None else logarithm.undo(np.array(known)))
            sheet.write_formula(row, column, f'=IFERROR({undone},"{UNSCORED}")', _output_format(book, value), value)
        for column, (_, formula) in enumerate(formulas.steps, first_step):
            sheet.write_formula(row, column, f"={formula}", book.format(font_color=GREY), _stored(None))


def _output_format(book: Book, example: float | str | None) -> Any:
    """Five digits of the example, in decimals that the rows below it share."""
    if isinstance(example, str) or not example or not 1e-6 < abs(example) < 1e15:
        return book.format(**_OUTPUT)
    decimals = max(4 - math.floor(math.log10(abs(example))), 0)
    return book.format(**_OUTPUT, num_format=f"#,##0.{'0' * decimals}".rstrip("."))


def _stored(value: Any) -> float | str:
    """The result that is saved with a formula. LibreOffice calculates on opening only where there is none."""
    return float(value) if value is not None and abs(value) < float("inf") else ""


def _write_inputs(book: Book, sheet: Any, calculator: Calculator) -> None:
    lists = book.workbook.add_worksheet(_LISTS) if calculator.levels else None
    for column, (name, examples) in enumerate(calculator.examples.items(), _first_input(calculator)):
        kind = calculator.model.encoder.rules.get(str(name), ColumnRule()).kind
        # In a cell that is not marked as text, choosing the level 07 would enter 7, and =1+1 a formula.
        style = {"num_format": {FACTOR: "@", DATE: DATE_FORMAT}.get(kind, "General"), "align": "center"}
        levels = calculator.levels.get(str(name), ())
        widest = max(len(str(each)) for each in [name, *levels])
        sheet.set_column(column, column, min(max(widest + 5, 19 if kind == DATE else 11), 40), book.format(**style))
        title = shortened(visible(name), MAX_TEXT)
        book.text(sheet, _HEADER_ROW, column, title, **HEADER, align="center")
        for row, value in enumerate(examples.astype(object).tolist(), _FIRST_ROW):
            book.value(sheet, row, column, value, **_INPUT, **style)
        rule: dict[str, Any] = {"validate": "decimal", "criteria": "between", "minimum": -1e300, "maximum": 1e300}
        rule["error_message"] = f"Enter a {'date' if kind == DATE else 'number'}, or leave the cell empty."
        if levels:
            rule = _drop_down(book, lists, list(calculator.levels).index(str(name)), title, levels)
        if levels or kind != FACTOR:
            sheet.data_validation(_FIRST_ROW, column, MAX_ROWS - 1, column, rule)


def _drop_down(book: Book, lists: Any, column: int, title: str, levels: Sequence[str | float]) -> dict[str, Any]:
    """From a range, since a list written in the rule can hold no comma and only 255 characters."""
    from xlsxwriter.utility import xl_range_abs

    lists.set_column(column, column, 20)
    book.text(lists, 0, column, title, **HEADER)
    for row, level in enumerate(levels, 1):
        book.value(lists, row, column, level)
    return {
        "validate": "list",
        "source": f"={_LISTS}!{xl_range_abs(1, column, len(levels), column)}",
        "error_type": "warning",
        "error_message": "The model was not fitted to this level.",
    }


def _write_lookups(book: Book, lookups: Sequence[tuple[str, spreadsheet.Value, spreadsheet.Value]]) -> None:
    sheet = book.workbook.add_worksheet(_LOOKUPS)
    sheet.set_column(0, 2, 26)
    sheet.freeze_panes(1, 0)
    for column, title in enumerate(["Variable", "Level", "Its spelling or its effect"]):
        book.text(sheet, 0, column, title, **HEADER)
    for row, (about, key, value) in enumerate(lookups, 1):
        book.text(sheet, row, 0, visible(about))
        book.value(sheet, row, 1, key)
        if value is None:
            sheet.write_formula(row, 2, "=NA()", None, "#N/A")
        else:
            book.value(sheet, row, 2, value)
