"""Excel and OpenDocument workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from statselect.errors import StatselectError, listing, nearest_name
from statselect.files.layout import Line, find_layout, with_blank_rows
from statselect.files.numbers import Cell
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import RawTable, name_columns

HEAD_ROWS = 200
# A lone cell this many empty rows under a table is a slip of the keyboard.
FAR_BELOW = 1000
_MANY_CELLS = 1_000_000
_DIMENSION = re.compile(rb'dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')
_ODS_DURATION = re.compile(r"-?PT\d+H\d+M[\d.]+S")
# A hundred thousand empty rows of an OpenDocument sheet, and then a value.
_ODS_FAR_CELL = re.compile(rb'rows-repeated="\d{6,}"(?:(?!</table:table>).){0,20000}?office:value-type', re.DOTALL)

# The rows that are not empty, by row number, each up to its last filled cell.
Sheet = dict[int, list[Cell]]
# For each sheet's name, a function that gives its rows from cell A1.
Book = dict[str, Callable[[], Iterable[Sequence[Any]]]]


class _Days(float):
    """A duration or a time of day. A workbook cannot tell them apart: a lap of 1:30 has the same format as 1:30 AM."""

    text: str

    def __new__(cls, value: time | timedelta | str) -> "_Days":
        duration = pd.Timedelta(value.isoformat() if isinstance(value, time) else value)
        days = super().__new__(cls, duration / pd.Timedelta(days=1))
        days.text = str(value if isinstance(value, time) else duration)
        return days


def read_workbook(path: Path, options: ReadingOptions, *, as_typed: bool) -> RawTable:
    """Read the cells. Durations and times are in days, as the workbook holds them, unless wanted `as_typed`."""
    book = _open_streaming(path) if _is_mostly_empty(path) else _open_whole(path)
    sheet = _only_table(book) if options.sheet is None else _read_sheet(book, _find_sheet(book, options.sheet))
    head = list(sheet.items())[: HEAD_ROWS + (options.header_row or 0) + (options.skip_rows or 0)]
    longest = max((len(cells) for _, cells in head), default=0)
    padded = [Line(line, [str(cell).strip() for cell in cells] + [""] * (longest - len(cells))) for line, cells in head]
    layout = find_layout(padded, options)
    width = Line(layout.header_line, layout.names).extent
    # A row that has nothing under the column names is a note in the margin.
    rows = [(line, cells) for line, cells in sheet.items() if line >= layout.body[0].line and _count(cells[:width])]
    frame = _as_frame(list(with_blank_rows(rows, layout, options)), width)
    for at, cells in frame.items() if as_typed else ():
        frame[at] = pd.Series([cell.text if isinstance(cell, _Days) else cell for cell in cells], dtype=object)
    return RawTable(name_columns(frame, layout.names), decimal=options.decimal)


def _as_frame(rows: list[list[Cell]], width: int) -> pd.DataFrame:
    """The named columns, and the others that hold anything. As objects, whole numbers stay whole beside gaps."""
    others = {at for cells in rows for at in range(width, len(cells)) if cells[at] != ""}
    positions = [*range(width), *sorted(others)]
    body = [[cells[at] if at < len(cells) and cells[at] != "" else None for at in positions] for cells in rows]
    return pd.DataFrame(body, columns=positions, dtype=object)


def _open_whole(path: Path) -> Book:
    """calamine is quick and reads every format, but holds the whole rectangle up to a sheet's last cell."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)

    def rows(name: str) -> list[list[Any]]:
        # Newer versions warn about the default of a merged-cells argument that older ones lack. Either will do.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return book.get_sheet_by_name(name).to_python(skip_empty_area=False)

    return {name: partial(rows, name) for name in book.sheet_names}


def _open_streaming(path: Path) -> Book:
    from openpyxl import load_workbook

    sheets = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()
    return {sheet.title: partial(sheet.iter_rows, values_only=True) for sheet in sheets}


def _is_mostly_empty(path: Path) -> bool:
    """Whether a sheet of an .xlsx file spans more cells than it has bytes, as one with a stray cell does.

    Nothing streams an .ods file, so one with such a cell is refused.
    """
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist() and _ODS_FAR_CELL.search(archive.read("content.xml")):
            raise StatselectError(
                f"{path.name} has a stray cell far below its table. Delete it (Ctrl+End goes to its row), or save the "
                "file as .xlsx."
            )
        for part in archive.infolist():
            with archive.open(part) as stream:
                corner = _DIMENSION.search(stream.read(4096))
            if corner:
                columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > max(part.file_size, _MANY_CELLS):
                    return True
    return False


def _find_sheet(book: Book, wanted: str | int) -> str:
    """Look a sheet up by its name, or else by its position from 1."""
    names = list(book)
    known = {str(at): name for at, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if str(wanted).casefold() not in known:
        raise StatselectError(
            f"There is no sheet {wanted!r}.{nearest_name(wanted, names)} "
            f"Give --sheet one of {listing(map(repr, names))}, or a position from 1."
        )
    return known[str(wanted).casefold()]


def _only_table(book: Book) -> Sheet:
    """Return the one sheet with data, passing over empty sheets and sheets of notes."""
    sheets = {name: sheet for name in book if (sheet := _read_sheet(book, name))}
    tables = [name for name, sheet in sheets.items() if _holds_data(sheet)] or list(sheets)
    if len(tables) > 1:
        raise StatselectError(f"Sheets {listing(map(repr, tables))} all hold data. Choose one with --sheet.")
    return sheets[tables[0]] if tables else {}


def _holds_data(sheet: Sheet) -> bool:
    """Notes are lines of text, one to a row."""
    return sum(_count(cells) > 1 or not isinstance(cells[-1], str) for cells in sheet.values()) > 1


def _count(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _read_sheet(book: Book, name: str) -> Sheet:
    sheet: Sheet = {}
    previous = 0
    for line, values in enumerate(book[name](), 1):
        if values.count("") == len(values):
            continue
        cells = [_as_cell(value) for value in values]
        while cells and cells[-1] == "":
            cells.pop()
        is_stray = bool(sheet) and line - previous > FAR_BELOW and _count(cells) == 1
        if cells and not is_stray:
            sheet[line] = cells
            previous = line
    return sheet


def _as_cell(value: object) -> Cell:
    """Keep numbers, and spell everything else as a text file would."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, time | timedelta) or (isinstance(value, str) and _ODS_DURATION.fullmatch(value)):
        return _Days(value)
    if isinstance(value, int | float):
        return int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None or not str(value).strip() else str(value)
