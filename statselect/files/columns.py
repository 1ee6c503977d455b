"""What each column of cells holds: numbers, dates, true and false, or text.

The work is done on a column's distinct values, and spread to its rows at the end.
"""

from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.files.dates import is_date, read_dates
from statselect.files.numbers import Cell, is_missing, is_number, mostly_numbers, plain_number, proven_marks
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import RawTable

SAMPLE_SIZE = 200
_TRUTH = {"true": True, "false": False}


class _Column:
    def __init__(self, cells: pd.Series) -> None:
        self.name = str(cells.name)
        self.cells = cells
        self.codes, distinct = pd.factorize(cells)
        self.as_typed = distinct.tolist()
        self.values: list[Cell] = [cell.strip() if isinstance(cell, str) else cell for cell in self.as_typed]
        self.present = [at for at, value in enumerate(self.values) if not is_missing(value)]
        self.is_numeric = mostly_numbers(self.values[:: len(self.values) // SAMPLE_SIZE + 1])
        self.marks = proven_marks(self.values) if self.is_numeric else set()

    def to_rows(self, converted: Any) -> Any:
        """Give each row its entry of `converted`, which has one for each value that is not a missing word."""
        position = np.full(len(self.values) + 1, -1)
        position[self.present] = np.arange(len(self.present))
        return pd.api.extensions.take(converted, position[self.codes], allow_fill=True)

    def as_text(self, texts: list[str]) -> Any:
        if texts == self.as_typed:
            return self.cells.infer_objects()
        return pd.Series([text or np.nan for text in texts]).array.take(self.codes, allow_fill=True)


def convert_columns(cells: RawTable, options: ReadingOptions) -> pd.DataFrame:
    frame = cells.frame
    converted, columns = {}, []
    for name in frame.columns[[dtype.kind not in "biuf" for dtype in frame.dtypes]]:
        if _has_many_words(column := frame[name]):
            stripped = column.infer_objects().str.strip()
            converted[name] = stripped.mask(empty) if (empty := stripped == "").any() else stripped
        else:
            columns.append(_Column(column))
    marks = {cells.decimal} if cells.decimal else set().union(*(column.marks for column in columns))
    for column in columns:
        if column.is_numeric:
            converted[column.name] = _numbers(column, options.decimal or _decimal_mark(column, marks, cells))
        else:
            converted[column.name] = _other_values(column, options.date_order)
    if not converted:
        return frame
    return pd.DataFrame({name: converted.get(name, column) for name, column in frame.items()}, copy=False)


def _has_many_words(cells: pd.Series) -> bool:
    """Spot names and free text early, since finding the distinct values of a million of them is slow."""
    if len(cells) < 10 * SAMPLE_SIZE or pd.api.types.infer_dtype(cells) != "string":
        return False
    sample = {cell.strip() for cell in cells.iloc[:SAMPLE_SIZE].dropna()}
    return sum(not (is_missing(cell) or is_number(cell) or is_date(cell)) for cell in sample) > SAMPLE_SIZE / 2


def _decimal_mark(column: _Column, file_marks: set[str], cells: RawTable) -> str:
    """Go by the column's own evidence, then by the other columns', then by the separator."""
    # Where commas separate and points are decimal, "1,2" is more likely a list than a number.
    if cells.separator == "," and "." in file_marks:
        return "."
    for marks in (column.marks, file_marks):
        if len(marks) == 1:
            return next(iter(marks))
    for value in column.values:
        with_point, with_comma = plain_number(value, "."), plain_number(value, ",")
        # Semicolons are the sign of a country that writes a thousand as 1.000.
        in_doubt = "," in file_marks or cells.separator == ";" or ("," in str(value) and cells.separator != ",")
        if with_point and with_comma and with_point != with_comma and in_doubt:
            raise StatselectError(
                f"{value!r} in column {column.name!r} could be {with_point} or {with_comma}. "
                "Pass --decimal . for the first or --decimal , for the second."
            )
    return "."


def _numbers(column: _Column, mark: str) -> Any:
    plain = [plain_number(value, mark) for value in column.values]
    numbers = [number for at in column.present if (number := plain[at])]
    if len(numbers) < len(column.present):
        # The stray word only matters if a formula uses this column, so it is reported there.
        return column.as_text([number or str(value) for number, value in zip(plain, column.values, strict=True)])
    try:
        return column.to_rows(np.array([int(number) for number in numbers], dtype=np.int64))
    except (ValueError, OverflowError):
        return column.to_rows(np.array([float(number) for number in numbers]))


def _other_values(column: _Column, date_order: str | None) -> Any:
    texts = [str(column.values[at]) for at in column.present]
    if not texts:
        return np.full(len(column.codes), np.nan)
    if all(text.lower() in _TRUTH for text in texts):
        truths = column.to_rows(pd.array([_TRUTH[text.lower()] for text in texts], dtype="boolean"))
        return truths if truths.isna().any() else truths.to_numpy(dtype=bool)
    if (dates := read_dates(texts, date_order, column.name)) is not None:
        return column.to_rows(dates)
    return column.as_text([str(value) for value in column.values])
