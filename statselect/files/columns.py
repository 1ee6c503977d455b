"""What each column of cells holds: numbers, dates, true and false, or text.

The work is done on a column's distinct values, and spread to its rows at the end.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.files.dates import is_date, read_dates
from statselect.files.numbers import Cell, column_unit, is_missing, is_number, mostly_numbers, proven_marks, read_number
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import RawTable
from statselect.missing_words import GAP_MARKERS

SAMPLE_SIZE = 200
_TRUTH = {"true": True, "false": False}


class RawColumn:
    def __init__(self, cells: pd.Series) -> None:
        self.name = str(cells.name)
        self.cells = cells
        self.codes, distinct = pd.factorize(cells)
        self.as_typed = distinct.tolist()
        self.values: list[Cell] = [cell.strip() if isinstance(cell, str) else cell for cell in self.as_typed]
        self.present = [at for at, value in enumerate(self.values) if not is_missing(value)]
        self.is_numeric = mostly_numbers(self.values[:: len(self.values) // SAMPLE_SIZE + 1])

    @cached_property
    def marks(self) -> set[str]:
        return proven_marks(self.values)

    @property
    def gap_markers(self) -> set[str]:
        return {value for value in self.values if isinstance(value, str) and value.lower() in GAP_MARKERS}

    def to_rows(self, converted: Any) -> Any:
        """Give each row its entry of `converted`, which has one for each value that is not a missing word."""
        position = np.full(len(self.values) + 1, -1)
        position[self.present] = np.arange(len(self.present))
        return pd.api.extensions.take(converted, position[self.codes], allow_fill=True)

    def as_text(self, texts: list[str]) -> Any:
        if texts == self.as_typed:
            return self.cells.infer_objects()
        return pd.Series([text or np.nan for text in texts]).array.take(self.codes, allow_fill=True)


def convert_columns(table: RawTable, options: ReadingOptions) -> pd.DataFrame:
    frame = table.frame
    converted = {}
    columns = []
    for name in frame.columns[[dtype.kind not in "biuf" for dtype in frame.dtypes]]:
        if _has_many_words(cells := frame[name]):
            stripped = cells.infer_objects().str.strip()
            converted[name] = stripped.mask(empty) if (empty := stripped == "").any() else stripped
        else:
            columns.append(RawColumn(cells))
    texts = list(converted)
    markers = set(table.gap_markers)
    marks = file_marks(table, columns)
    for column in columns:
        if column.is_numeric:
            values = _numbers(column, options.decimal or decimal_mark(column, marks, table))
        else:
            values = _other_values(column, options.date_order)
        converted[column.name] = values
        if values.dtype.kind not in "bifM":
            texts.append(column.name)
        elif column.present:
            markers |= column.gap_markers
    # A file that writes NA for a missing number writes it for missing text too.
    for name in texts if markers else []:
        text = pd.Series(converted[name], index=frame.index)
        converted[name] = text.mask(text.isin(markers))
    if not converted:
        return frame
    return pd.DataFrame({name: converted.get(name, cells) for name, cells in frame.items()}, copy=False)


def _has_many_words(cells: pd.Series) -> bool:
    """Spot names and free text early, since finding the distinct values of a million of them is slow."""
    if len(cells) < 10 * SAMPLE_SIZE or pd.api.types.infer_dtype(cells) != "string":
        return False
    sample = {cell.strip() for cell in cells.iloc[:SAMPLE_SIZE].dropna()}
    return sum(not (is_missing(cell) or is_number(cell) or is_date(cell)) for cell in sample) > SAMPLE_SIZE / 2


def file_marks(table: RawTable, columns: list[RawColumn]) -> set[str]:
    """The decimal marks that the file as a whole proves."""
    return {table.decimal} if table.decimal else set().union(*(each.marks for each in columns if each.is_numeric))


def decimal_mark(column: RawColumn, in_file: set[str], table: RawTable) -> str:
    """Go by the column's own evidence, then by the other columns', then by the separator."""
    # Where commas separate and points are decimal, "1,2" is more likely a list than a number.
    if table.separator == "," and "." in in_file:
        return "."
    for marks in (column.marks, in_file):
        if len(marks) == 1:
            return next(iter(marks))
    for value in column.values:
        with_point = read_number(value, ".")
        with_comma = read_number(value, ",")
        # Semicolons are the sign of a country that writes a thousand as 1.000.
        in_doubt = "," in in_file or table.separator == ";" or ("," in str(value) and table.separator != ",")
        if with_point and with_comma and with_point != with_comma and in_doubt:
            raise StatselectError(
                f"{value!r} in column {column.name!r} could be {with_point.digits} or {with_comma.digits}. "
                "Pass --decimal . for the first or --decimal , for the second."
            )
    return "."


def with_decimal_point(cell: Cell, mark: str) -> str:
    """A cell as text, with 1.234,5 respelled as 1234.5."""
    if mark == "," and isinstance(cell, str) and read_number(cell, mark):
        return cell.replace(".", "").replace(",", ".")
    return str(cell)


def _numbers(column: RawColumn, mark: str) -> Any:
    cells = [column.values[at] for at in column.present]
    numbers = [number for cell in cells if (number := read_number(cell, mark))]
    unit = column_unit(Counter(number.unit for number in numbers)) or ""
    if len(numbers) < len(cells) or not all(number.is_in(unit) for number in numbers):
        # The stray word only matters if a formula uses this column, so it is reported there.
        return column.as_text([with_decimal_point(value, mark) for value in column.values])
    try:
        return column.to_rows(np.array([int(number.digits) for number in numbers], dtype=np.int64))
    except (ValueError, OverflowError):
        return column.to_rows(np.array([float(number.digits) for number in numbers]))


def _other_values(column: RawColumn, date_order: str | None) -> Any:
    texts = [str(column.values[at]) for at in column.present]
    if not texts:
        return np.full(len(column.codes), np.nan)
    if all(text.lower() in _TRUTH for text in texts):
        truths = column.to_rows(pd.array([_TRUTH[text.lower()] for text in texts], dtype="boolean"))
        return truths if truths.isna().any() else truths.to_numpy(dtype=bool)
    if (dates := read_dates(texts, date_order, column.name)) is not None:
        return column.to_rows(dates)
    return column.as_text([str(value) for value in column.values])
