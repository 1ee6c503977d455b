"""The parts of a date. A date is a number of days since 1970-01-01 UTC."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.files.dates import MONTH_NAMES
from statselect.formula.values import Levels, as_numbers

DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MILLISECONDS_A_DAY = 86_400_000


def days_of(text: str) -> float:
    try:
        return pd.to_datetime(text, format="ISO8601", utc=True).timestamp() / 86_400
    except ValueError:
        raise StatselectError(f"{text!r} is neither a number nor a date written like '2020-12-31'.") from None


def _elapsed(x: Any, unit: str) -> np.ndarray:
    """Whole years, months, days or hours since 1970. Rounding first keeps 13:00 from being 12:59:59.9999."""
    days = np.asarray(days_of(x)) if isinstance(x, str) else as_numbers(x)
    known = np.abs(days) < 1e10
    moments = np.round(np.where(known, days, 0) * _MILLISECONDS_A_DAY).astype("datetime64[ms]")
    return np.where(known, moments.astype(f"datetime64[{unit}]").astype(float), np.nan)


def as_date(x: Any) -> np.ndarray:
    if isinstance(x, Levels):
        return x.mapped([as_date(text) for text in x.labels], np.nan)
    return _elapsed(x, "D")


def _named(part: str, names: tuple[str, ...]) -> Callable[[Any], Levels]:
    """Sorted, as R's factor of the names is, so that the reference level is the same."""
    return lambda x: Levels(np.nan_to_num(np.atleast_1d(CALENDAR[part](x))).astype(int) - 1, names).with_labels(
        sorted(names)
    )


CALENDAR: dict[str, Callable[[Any], Any]] = {
    "year": lambda x: 1970 + _elapsed(x, "Y"),
    "month": lambda x: 1 + _elapsed(x, "M") % 12,
    # Monday is 1 and Sunday 7, as in ISO 8601. 1970 began on a Thursday.
    "weekday": lambda x: 1 + (_elapsed(x, "D") + 3) % 7,
    "hour": lambda x: _elapsed(x, "h") % 24,
    "weekdays": _named("weekday", DAY_NAMES),
    "months": _named("month", MONTH_NAMES),
}
