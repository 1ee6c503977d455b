"""Each column of a frame, converted once to numbers or levels."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from statselect.errors import StatselectError
from statselect.files.numbers import read_number
from statselect.formula.names import loosely
from statselect.formula.values import LOGICAL, Levels, Vector, as_levels, label, levels_from, logical
from statselect.missing_words import GAP_MARKERS

NUMBER = "number"
DATE = "date"
FACTOR = "factor"
TEXT = "text"
MAX_LEVELS = 20_000

_is_iso_date = re.compile(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9:.]+(?:Z|[+-][0-9:]+)?)?\s*").fullmatch
# Below this many values, one copy of all the float columns is faster than a Series for each.
_CHEAP_TO_COPY = 2**23


@dataclass(frozen=True)
class RawColumns:
    """A partition before any decision that needs the others. `kinds` lists the columns that are not numbers."""

    vectors: dict[str, Vector]
    kinds: dict[str, str]
    frame: pd.DataFrame
    # Some of the vectors of plain numbers are the rows of one array.
    block: np.ndarray
    block_names: list[str]


@dataclass(frozen=True, slots=True)
class ColumnRule:
    """How a column was read for fitting, and so how it is read in new rows."""

    kind: str = NUMBER
    labels: tuple[str, ...] = ()
    unit: str = ""  # What follows or precedes the numbers in a column of text, such as kg.

    def apply(self, vector: Vector) -> Vector:
        if self.kind != FACTOR:
            if isinstance(vector, np.ndarray):
                return vector
            values = parse_dates(vector.labels) if self.kind == DATE else parse_numbers(vector.labels, self.unit)
            return vector.mapped(values, np.nan)
        levels = as_levels(vector)
        if levels.labels == self.labels:
            return levels
        known = set(self.labels)
        loose: dict[str, str | None] = {"0": "False", "1": "True"} if self.labels == LOGICAL else {}
        for text in self.labels:
            key = _meaning(text)
            loose[key] = None if key in loose else text
        spelled = tuple(text if text in known else loose.get(_meaning(text)) or text for text in levels.labels)
        return Levels(levels.codes, spelled).with_labels(list(dict.fromkeys([*self.labels, *spelled])))

    def ambiguous(self, levels: Levels) -> np.ndarray:
        """Which of some numbers, given in place of this factor's texts, could be several: 1.1 is "1.1" and "1.10"."""
        spellings = Counter(map(_meaning, self.labels))
        return levels.mapped([spellings[_meaning(text)] > 1 for text in levels.labels], False)

    def about(self, mentioned: Iterable[str]) -> "ColumnRule":
        """The rule with only the labels that could be taken for one of these, or for a gap."""
        meanings = set(map(_meaning, mentioned))
        labels = tuple(text for text in self.labels if _meaning(text) in meanings or loosely(text) in GAP_MARKERS)
        # Having just False and True is what marks a column as logical, and that must not change.
        return self if LOGICAL in (labels, self.labels) else replace(self, labels=labels)


def _meaning(text: str) -> str:
    """A batch in which the codes 01, 02 and A happen to lack A is read as the numbers 1 and 2."""
    number = read_number(text.strip()) if len(text) <= 15 else None
    return label(float(number.digits)) if number and number.is_in("") else loosely(text)


def parse_numbers(labels: tuple[str, ...], unit: str) -> list[float]:
    if labels == LOGICAL:
        return [0.0, 1.0]
    numbers = (read_number(text.strip()) for text in labels)
    return [float(number.digits) if number and number.is_in(unit) else np.nan for number in numbers]


def parse_dates(labels: tuple[str, ...]) -> np.ndarray:
    written = [text.strip() if _is_iso_date(text) else None for text in labels]
    if not any(written):
        return np.full(len(labels), np.nan)
    return _days(pd.Series(written, dtype=object), format="ISO8601", errors="coerce")


def read_columns(frame: pd.DataFrame) -> RawColumns:
    names = frame.columns.tolist()
    vectors: dict[str, Vector] = dict.fromkeys(names, np.empty(0))
    kinds = {}
    rest = np.ones(len(names), dtype=bool)
    block = np.empty((0, 0))
    block_names = []
    if frame.size < _CHEAP_TO_COPY or len(frame) < len(names):
        dtypes = frame.dtypes.tolist()
        rest = np.array([not isinstance(dtype, np.dtype) or dtype.kind not in "fiu" for dtype in dtypes], bool)
        numbers = frame.loc[:, ~rest] if rest.any() else frame
        block = np.ascontiguousarray(numbers.to_numpy(dtype=float).T)
        block_names = numbers.columns.tolist()
        vectors.update(zip(block_names, block, strict=True))
    for position in np.flatnonzero(rest):
        name = names[position]
        try:
            vectors[name], kind = _read(frame.iloc[:, position])
        except (TypeError, ValueError, NotImplementedError, OverflowError) as error:
            raise StatselectError(
                f"Column {name!r} holds values that are not numbers, dates or text ({error}). "
                "Convert it, or leave it out of the formula."
            ) from None
        if kind != NUMBER:
            kinds[name] = kind
    return RawColumns(vectors, kinds, frame, block, block_names)


def _read(column: pd.Series) -> tuple[Vector, str]:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if str(column.dtype) == "string_view[pyarrow]":
        # Polars exports its text like this, and pandas has no operations for it.
        column = pd.Series(column.array.__arrow_array__().to_pylist(), dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        if len(column.cat.categories) > MAX_LEVELS:
            column = column.cat.remove_unused_categories()
        return levels_from(column.cat.codes.to_numpy(), column.cat.categories), FACTOR
    held = types.infer_dtype(column.dropna() if column.dtype == object else column)
    if held == "boolean":
        return logical(column.to_numpy(dtype=bool, na_value=False), column.isna().to_numpy()), FACTOR
    if held in ("floating", "integer", "mixed-integer-float", "decimal", "empty"):
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu"
        return column.to_numpy(dtype=float) if plain else column.to_numpy(dtype=float, na_value=np.nan), NUMBER
    if held in ("datetime64", "datetime", "date"):
        return _days(column), DATE
    if held == "period":
        return _days(pd.Series(pd.PeriodIndex(column).to_timestamp())), DATE
    if held in ("timedelta64", "timedelta"):
        return (pd.to_timedelta(column) / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan), NUMBER
    if held == "complex":
        raise TypeError("complex numbers")
    codes, distinct = column.factorize()
    texts = distinct.tolist() if held == "string" else [_spelled(value) for value in distinct]
    texts = [text if text.isascii() else label(text) for text in texts]
    return Levels(codes, tuple(texts)).with_labels(sorted({text for text in texts if text.strip()})), TEXT


def _spelled(value: object) -> str:
    return repr(value) if type(value) is float and not value.is_integer() else label(value)


def _days(column: pd.Series, **parsing: str) -> np.ndarray:
    moments = pd.to_datetime(column.astype(object) if column.dtype.kind != "M" else column, utc=True, **parsing)
    elapsed = pd.DatetimeIndex(moments).tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return elapsed / np.timedelta64(1, "D")
