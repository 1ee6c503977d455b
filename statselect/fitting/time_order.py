"""Finding the order of the rows in time, and whether it matters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, NUMBER, TEXT, ColumnRule, parse_dates, read_columns
from statselect.design.columns.profiles import Profile
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.formula.names import ColumnNames
from statselect.formula.values import Levels, as_numbers
from statselect.numerics.serial import autocorrelation, effective_length

INDEX = "the index"
# Autocorrelation is clear if it is this many standard errors above zero, and large enough to matter.
_STANDARD_ERRORS = 2.9
_MATERIAL = 0.15
_LEAST_PERIODS = 12
_MOST_LAGS = 4
# A series that is worth fewer independent values than this is hard to tell from a random walk.
_WANDERING = 30
_MOST_UNDATED = 0.1


def named_times(frame: Any, name: str, rows: RowSample) -> tuple[str, np.ndarray]:
    """The column that `time=` names, and each row's period."""
    if frame.index.name == name and name not in frame.columns:
        column = frame.index.to_series()
    else:
        name = ColumnNames(frame.columns.tolist()).find(name)
        column = frame[name]
    values = _ordering(column, dates_only=False)
    if values is None:
        raise StatselectError(f"time needs dates, numbers or an ordered Categorical, and {name} holds other text.")
    if (undated := np.isnan(values[rows.positions])).any():
        row = rows.rows.index[rows.positions[undated.argmax()]]
        raise StatselectError(f"{name} has no time in row {row}. Fill it in, or remove that row.")
    return name, _periods(values)


def dated_columns(frame: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Each date index and date column, with each row's period. The few undated rows count as the earliest."""
    columns = [(INDEX, frame.index.get_level_values(at)) for at in range(frame.index.nlevels)]
    other_types = {dtype for dtype in set(frame.dtypes) if dtype.kind in "MOU"}
    if other_types:
        columns += [
            (name, frame.iloc[:, at]) for at, (name, dtype) in enumerate(frame.dtypes.items()) if dtype in other_types
        ]
    for name, column in columns:
        values = _ordering(column, dates_only=True) if _may_hold_dates(column) else None
        if values is not None and np.isnan(values).mean() <= _MOST_UNDATED:
            yield name, _periods(values)


def serial_correlation(residuals: np.ndarray, periods: np.ndarray, seed: int) -> float | None:
    """That of neighbouring periods, or else of rows within a period, if it is clear."""
    periods = np.unique(periods, return_inverse=True)[1]
    sizes = np.bincount(periods)
    if len(sizes) < _LEAST_PERIODS:
        return None
    # One wild residual must not hide the rest.
    residuals = np.clip(residuals, *np.quantile(residuals, [0.005, 0.995]))
    series = np.bincount(periods, residuals) / np.sqrt(sizes)
    # A slow drift under much noise shows little at any one lag, and more in their mean.
    for lags in (1, min(_MOST_LAGS, len(series) // 20 + 1)):
        between = float(np.mean([autocorrelation(series, lag) for lag in range(1, lags + 1)]))
        if between > max(_STANDARD_ERRORS / np.sqrt(lags * len(series)), _MATERIAL / lags):
            return between
    if len(sizes) == len(periods):
        return None
    # Rows of one period are shuffled, as the file may have sorted them by anything.
    order = np.lexsort((np.random.default_rng(seed).random(len(periods)), periods))
    within = float(autocorrelation(residuals[order]))
    return within if within > max(_STANDARD_ERRORS / np.sqrt(len(periods)), _MATERIAL / sizes.mean()) else None


def wanders(values: np.ndarray, periods: np.ndarray, least_length: float = _WANDERING) -> bool:
    """Whether the periods' means follow each other, and are worth few independent values."""
    periods = np.unique(periods, return_inverse=True)[1]
    series = np.bincount(periods, values) / np.bincount(periods)
    return effective_length(series) < min(least_length, len(series) / 1.5)


def _may_hold_dates(column: Any) -> bool:
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.PeriodDtype):
        return column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)
    first = next((value for value in column.array[:20] if pd.api.types.is_scalar(value) and pd.notna(value)), None)
    if isinstance(first, str):
        return first[:4].isdigit() and not np.isnan(parse_dates((first,))[0])
    return hasattr(first, "year")


def _ordering(column: Any, dates_only: bool) -> np.ndarray | None:
    """Numbers that sort as the column does."""
    column = pd.Series(column)
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.cat.ordered:
        column = column.astype(object)
    try:
        raw = read_columns(column.to_frame("time"))
    except StatselectError:
        return None
    vector = raw.vectors["time"]
    kind = raw.kinds.get("time", NUMBER)
    if kind == TEXT:
        kind = Profile.of(raw).rules()["time"].kind
        vector = ColumnRule(kind).apply(vector) if kind in (DATE, NUMBER) else vector
    if kind == DATE or (kind == NUMBER and not dates_only):
        return as_numbers(vector)
    if isinstance(vector, Levels) and isinstance(column.dtype, pd.CategoricalDtype) and not dates_only:
        return vector.mapped(range(len(vector.labels)), np.nan)
    return None


def _periods(values: np.ndarray) -> np.ndarray:
    return np.unique(np.nan_to_num(values, nan=-np.inf), return_inverse=True)[1]
