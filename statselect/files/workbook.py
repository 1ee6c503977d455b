"""Excel and OpenDocument workbooks."""

import warnings
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from statselect.errors import StatselectError, listing, suggestion
from statselect.files.layout import Line, find_layout
from statselect.files.numbers import Cell
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import RawTable, name_columns

HEAD_ROWS = 200

# The rows that are not empty, by row number.
Sheet = dict[int, list[Cell]]


def read_workbook(path: Path, options: ReadingOptions) -> RawTable:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
    sheet = _only_table(book) if options.sheet is None else _read_sheet(book, _find_sheet(book, options.sheet))
    head = list(sheet.items())[: HEAD_ROWS + (options.header_row or 0) + (options.skip_rows or 0)]
    layout = find_layout([Line(line, [str(cell).strip() for cell in cells]) for line, cells in head], options)
    body = [
        [None if cell == "" else cell for cell in cells] for line, cells in sheet.items() if line >= layout.body[0].line
    ]
    # Held as objects, whole numbers stay whole beside empty cells.
    return RawTable(name_columns(pd.DataFrame(body, dtype=object), layout.names), decimal=options.decimal)


def _find_sheet(book: Any, wanted: str | int) -> str:
    """Look a sheet up by its name, or else by its position from 1."""
    names = book.sheet_names
    known = {str(at): name for at, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if str(wanted).casefold() not in known:
        raise StatselectError(
            f"There is no sheet {wanted!r}.{suggestion(wanted, names)} "
            f"Give --sheet one of {listing(map(repr, names))}, or a position from 1."
        )
    return known[str(wanted).casefold()]


def _only_table(book: Any) -> Sheet:
    """Return the one sheet with data, passing over empty sheets and sheets of notes."""
    sheets = {name: sheet for name in book.sheet_names if (sheet := _read_sheet(book, name))}
    tables = [name for name, sheet in sheets.items() if _holds_data(sheet)] or list(sheets)
    if len(tables) > 1:
        raise StatselectError(f"Sheets {listing(map(repr, tables))} all hold data. Choose one with --sheet.")
    return sheets[tables[0]] if tables else {}


def _holds_data(sheet: Sheet) -> bool:
    """Notes are lines of text, one to a row."""
    filled = ([cell for cell in cells if cell != ""] for cells in sheet.values())
    return sum(len(cells) > 1 or not isinstance(cells[0], str) for cells in filled) > 1


def _read_sheet(book: Any, name: str) -> Sheet:
    # Newer versions warn about the default of a merged-cells argument that older ones lack. Either value will do.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    rows = ([_as_cell(value) for value in row] for row in values)
    return {line: cells for line, cells in enumerate(rows, 1) if any(cell != "" for cell in cells)}


def _as_cell(value: object) -> Cell:
    """Keep numbers, and spell everything else as a text file would."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if str(value).strip() else ""
