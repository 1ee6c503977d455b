"""Writing .xlsx files in which text stays text."""

import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from io import BytesIO
from types import ModuleType
from typing import Any

import pandas as pd

from statselect.errors import StatselectError, lacking_extra
from statselect.files.atomic import FilePath, write_bytes

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767
DATE_FORMAT = "yyyy-mm-dd"
TIME_FORMAT = "yyyy-mm-dd hh:mm:ss"
# Excel has no earlier dates, and counts a 29 February 1900 that never was.
_FIRST_DATE = pd.Timestamp("1900-03-01")


def require_xlsxwriter() -> ModuleType:
    try:
        import xlsxwriter
    except ImportError as error:
        raise lacking_extra("To write a workbook", "excel") from error
    return xlsxwriter


class Book:
    """XlsxWriter's workbook, with one format for each distinct style."""

    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self._formats: dict[frozenset[Any], Any] = {}

    def format(self, **style: Any) -> Any:
        key = frozenset(style.items())
        if key not in self._formats:
            self._formats[key] = self.workbook.add_format(style)
        return self._formats[key]

    def text(self, sheet: Any, row: int, column: int, text: str, **style: Any) -> None:
        if len(text) > MAX_TEXT:
            raise StatselectError(f"A cell holds at most {MAX_TEXT:,} characters, and {text[:30]!r}... has more.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], self.format(**style))
        else:
            sheet.write_string(row, column, text, self.format(**style))

    def value(self, sheet: Any, row: int, column: int, value: Any, **style: Any) -> None:
        """A number, date or truth as such, a gap as an empty cell, and whatever a cell would damage as text."""
        if isinstance(value, str) and value:
            self.text(sheet, row, column, value, **style)
        elif isinstance(value, str) or pd.isna(value) is True:
            sheet.write_blank(row, column, None, self.format(**style) if style else None)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, self.format(**style))
        elif _fits_a_cell(value):
            sheet.write_number(row, column, float(value), self.format(**style))
        elif isinstance(value, datetime.date) and (moment := pd.Timestamp(value).tz_localize(None)) >= _FIRST_DATE:
            shown = DATE_FORMAT if moment == moment.normalize() else TIME_FORMAT
            sheet.write_datetime(row, column, moment, self.format(**style | {"num_format": shown}))
        else:
            self.text(sheet, row, column, str(value), **style)


def _fits_a_cell(number: object) -> bool:
    """A cell keeps 15 digits, which would change a long identifier."""
    if isinstance(number, int):
        return abs(number) < 1e15
    return isinstance(number, float | Decimal) and math.isfinite(number)


@contextmanager
def new_book(path: FilePath) -> Iterator[Book]:
    """Yield an empty workbook, which takes the place of `path` only if the block succeeds."""
    content = BytesIO()
    with require_xlsxwriter().Workbook(content, {"in_memory": True, "use_zip64": True}) as workbook:
        yield Book(workbook)
    write_bytes(path, content.getvalue())


def write_table(table: pd.DataFrame, path: FilePath) -> None:
    if len(table) >= MAX_ROWS or table.shape[1] > MAX_COLUMNS:
        raise StatselectError(
            f"A sheet holds {MAX_ROWS - 1:,} rows of {MAX_COLUMNS:,} columns, and this table has {len(table):,} "
            f"of {table.shape[1]:,}. Write a .csv or .parquet file."
        )
    with new_book(path) as book:
        sheet = book.workbook.add_worksheet("Scored")
        sheet.freeze_panes(1, 0)
        for column, (name, values) in enumerate(table.items()):
            cells = values.astype(object).tolist()
            widest = max(len(f"{cell:.8g}" if isinstance(cell, float) else str(cell)) for cell in [name, *cells[:200]])
            sheet.set_column(column, column, min(max(widest + 2, 10), 50))
            book.text(sheet, 0, column, str(name), bold=True, bottom=1)
            for row, cell in enumerate(cells, 1):
                book.value(sheet, row, column, cell)
