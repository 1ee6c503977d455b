"""A file's columns, read as the kinds that a model was fitted to, so that no row's value depends on the others."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from statselect.design.columns.kinds import DATE, FACTOR, ColumnRule, loosely
from statselect.errors import StatselectError
from statselect.files.atomic import FilePath
from statselect.files.columns import RawColumn, decimal_mark, file_marks, with_decimal_point
from statselect.files.dates import is_date, read_dates
from statselect.files.numbers import is_number, read_number
from statselect.files.options import ReadingOptions
from statselect.files.raw_table import ROW_LABELS, RawTable
from statselect.files.reading import read_cells
from statselect.formula.names import ColumnNames
from statselect.missing_words import GAP_MARKERS


def read_by_rules(path: FilePath, options: ReadingOptions, rules: Mapping[str, ColumnRule]) -> pd.DataFrame:
    """Convert the columns that have a rule. A cell that does not fit stays text, and costs only its own row."""
    wanted = ColumnNames(rules)

    def rule_of(name: str) -> ColumnRule | None:
        with suppress(StatselectError):
            return rules[wanted.find(name)]
        return None

    def is_factor(name: str) -> bool:
        return (rule_of(name) or ColumnRule()).kind == FACTOR

    table = read_cells(path, options, as_typed=False, is_factor=is_factor)
    if isinstance(table, pd.DataFrame):
        return table
    frame = table.frame.copy(deep=False)
    parsed = frame.columns[[dtype.kind in "biuf" for dtype in frame.dtypes]]
    if codes := [name for name in filter(is_factor, frame.columns) if infer_dtype(frame[name]) != "string"]:
        as_typed = read_cells(path, options, as_typed=True)
        frame[codes] = as_typed.frame[codes]
    columns = [RawColumn(frame[name]) for name in frame.columns.difference(parsed.difference(codes), sort=False)]
    marks = file_marks(table, columns)
    for column in columns:
        if (rule := rule_of(column.name)) is None:
            continue
        if rule.kind == FACTOR:
            frame[column.name] = _levels(column, rule, table)
        elif rule.kind == DATE:
            frame[column.name] = _dates(column, options.date_order)
        else:
            frame[column.name] = _numbers(column, rule, options.decimal or decimal_mark(column, marks, table))
    return frame.set_index(ROW_LABELS).rename_axis(None) if ROW_LABELS in frame.columns else frame


def _levels(column: RawColumn, rule: ColumnRule, table: RawTable) -> Any:
    """NA is the level if the model has one, and otherwise a gap."""
    known = set(map(loosely, rule.labels))

    def level(text: str) -> str:
        if loosely(text) in known:
            return text
        if text.lower() in GAP_MARKERS:
            return ""
        return with_decimal_point(text, table.decimal or ".") if is_number(text) else text

    return column.as_text([level(str(value)) for value in column.values])


def _dates(column: RawColumn, order: str | None) -> Any:
    texts = [str(value) for value in column.values]
    written = list(filter(is_date, texts))
    dates = read_dates(written, order, column.name, impossible_as_gaps=True) if written else None
    as_iso = (
        {} if dates is None else {text: str(date) for text, date in zip(written, dates, strict=True) if date == date}
    )
    return column.as_text([as_iso.get(text, text) for text in texts])


def _numbers(column: RawColumn, rule: ColumnRule, mark: str) -> Any:
    numbers = [read_number(value, mark) for value in column.values]
    # A model that was fitted to a file knows no unit, so the rows must agree on theirs.
    units = {number.unit for number in numbers if number and not number.is_in("")}
    unit = units.pop() if len(units) == 1 else ""
    values: list[object] = []
    for cell, number in zip(column.values, numbers, strict=True):
        if number is None:
            values.append(cell)
        elif not rule.unit and (number.is_in(unit) or number.is_in("")):
            values.append(float(number.digits))
        else:
            values.append(with_decimal_point(cell, mark))
    return np.array([*values, np.nan], dtype=object)[column.codes]
