"""Rows in partitions: one for a frame in memory, many for a Dask frame. The same functions run on both."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, listing

Part = TypeVar("Part")
Result = TypeVar("Result")

_FAN_IN = 4


class Partitions(Generic[Part]):
    def __init__(self, parts: list[Any], distributed: bool) -> None:
        self.parts = parts
        self.distributed = distributed

    def map(self, function: Callable[..., Result], *each: Sequence[Any]) -> "Partitions[Result]":
        """Apply a function to each partition, with that partition's item of `each`. Dask does so when it must."""
        call = _delayed(function) if self.distributed else function
        return Partitions([call(*arguments) for arguments in zip(self.parts, *each, strict=True)], self.distributed)

    def reduce(self, function: Callable[[Part], Result], merge: Callable[[list[Result]], Result]) -> Result:
        """One pass over the rows. Results merge in a tree, so no process holds more than a few."""
        results = self.map(function).parts
        if not self.distributed:
            return results[0]
        combine = _delayed(lambda *some: merge(list(some)))
        while len(results) > 1:
            results = [combine(*results[start : start + _FAN_IN]) for start in range(0, len(results), _FAN_IN)]
        return results[0].compute()


def _delayed(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(_Opaque(function), pure=False)


class _Opaque:
    """Stops Dask from looking for tasks inside a partial function's arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def is_dask(data: object) -> bool:
    return hasattr(data, "to_delayed") and hasattr(data, "columns")


def as_frame(data: Any) -> Any:
    """Return a pandas or Dask frame whose column labels are text. The caller's frame is never changed."""
    if isinstance(data, dict):
        try:
            data = pd.DataFrame(data if any(map(np.ndim, data.values())) else [data])
        except ValueError as error:
            raise StatselectError(f"The dict is not a table ({error}). Give each column the same length.") from None
    elif isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        data = pd.DataFrame(data)
    elif hasattr(data, "to_pandas") and not isinstance(data, pd.DataFrame):
        data = _to_pandas(data)
    if not isinstance(data, pd.DataFrame) and not is_dask(data):
        hint = "Call its collect()." if hasattr(type(data), "collect") else "Convert it with pandas.DataFrame."
        hint = "Read it with statselect.read_table." if isinstance(data, str | os.PathLike) else hint
        raise StatselectError(
            f"data must be a pandas, Polars, Arrow or Dask frame; got a {type(data).__name__}. {hint}"
        )
    labels = data.columns.tolist()
    if set(map(type, labels)) <= {str}:
        return data
    renamed = data.copy() if is_dask(data) else data.copy(deep=False)
    renamed.columns = ["_".join(filter(None, map(str, n))) if isinstance(n, tuple) else str(n) for n in labels]
    return renamed


def _to_pandas(data: Any) -> Any:
    try:
        frame = data.to_pandas()
    except ImportError:
        raise StatselectError('Polars frames need pyarrow: pip install "statselect[parquet]".') from None
    except (ValueError, NotImplementedError) as error:
        raise StatselectError(f"A column has a type that pandas cannot hold ({error}). Cast it, or drop it.") from None
    if type(data).__module__.startswith("polars") and isinstance(frame, pd.DataFrame):
        # Unlike an Enum's, these categories are in whatever order Polars first met them.
        for name in (name for name, dtype in data.schema.items() if str(dtype).startswith("Categorical")):
            frame[name] = frame[name].cat.reorder_categories(frame[name].cat.categories.sort_values())
    return frame


def with_plain_labels(frame: Any) -> Any:
    """Labels that pandas holds in Arrow are made anew, and hashed anew, each time that they are listed."""
    if is_dask(frame):
        return frame
    plain = frame.copy(deep=False)
    plain.columns = frame.columns.astype(object)
    return plain


def select_columns(frame: Any, names: Sequence[str]) -> Partitions[pd.DataFrame]:
    """A snapshot of these columns, which later changes to the caller's frame do not reach."""
    wanted = set(names)
    used = np.fromiter(map(wanted.__contains__, frame.columns.tolist()), bool)
    if used.sum() > len(wanted):
        twice = frame.columns[used & frame.columns.duplicated()].unique()
        raise StatselectError(f"The data has more than one column named {listing(map(repr, twice))}. Rename them.")
    if is_dask(frame):
        return Partitions(frame[frame.columns[used].tolist()].to_delayed(), distributed=True)
    copy_on_write = not pd.__version__.startswith("2.")
    return Partitions([frame.copy(deep=not copy_on_write) if used.all() else frame.loc[:, used]], distributed=False)
