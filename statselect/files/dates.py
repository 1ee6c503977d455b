"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:05 PM, 31 Jan 2024."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from statselect.errors import StatselectError

MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_MONTHS = {
    name[:length].lower(): str(number) for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, len(name))
}
_TIME = (
    r"(?:(?:T|,?\s+)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r"\s?(?P<half>[ap]m)?\s?(?:UTC|GMT)?(?P<zone>Z|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR = r"(\d{4}|\d\d)"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_MONTH = rf"({'|'.join(_MONTHS)})\.?"
# Each spelling, and the orders that its three parts can have.
_SPELLINGS = [
    (re.compile(date + _TIME, re.IGNORECASE | re.ASCII), orders)
    for date, orders in [
        (r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", ["ymd"]),
        (r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", ["dmy", "mdy"]),
        (r"(\d\d?)/(\d\d?)/(\d\d)", ["dmy", "mdy", "ymd"]),
        # With single digits this would take in version numbers such as 1.2.10.
        (r"(\d\d)[-.](\d\d)[-.](\d\d)", ["dmy", "mdy", "ymd"]),
        (rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}", ["dmy"]),
        (rf"{_MONTH}[- ]{_DAY},?[- ]{_YEAR}", ["mdy"]),
    ]
]
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern, _ in _SPELLINGS)


def read_dates(
    texts: Sequence[str], order: str | None, column: str, *, impossible_as_gaps: bool = False
) -> np.ndarray | None:
    """Return the texts as datetime64, or None if they are not all dates. Times with an offset become UTC."""
    if all(map(_ISO_DATE.match, texts)) and not np.isnat(dates := _from_iso(texts)).any():
        return dates
    if not all(map(is_date, texts)):
        return None
    orders = [order] if order else ["dmy", "mdy", "ymd"]
    readings = {each: _from_iso([_as_iso(text, each) for text in texts]) for each in orders}
    # A date such as 30 February is impossible in every order.
    excused = np.all([np.isnat(dates) for dates in readings.values()], axis=0) & impossible_as_gaps
    possible = {each: dates for each, dates in readings.items() if not (np.isnat(dates) & ~excused).any()}
    if not possible:
        if order and read_dates(texts, None, column) is not None:
            misfit = texts[np.isnat(readings[order]).argmax()]
            raise StatselectError(
                f"{misfit!r} in column {column!r} is not a date in {order} order. Change --date-order."
            )
        return None
    (first_order, first), *others = possible.items()
    for other_order, other in others:
        if (differs := (first != other) & ~excused).any():
            at = differs.argmax()
            raise StatselectError(
                f"{texts[at]!r} in column {column!r} could be {pd.Timestamp(first[at]):%d %B %Y} or "
                f"{pd.Timestamp(other[at]):%d %B %Y}. Pass --date-order {first_order} or --date-order {other_order}."
            )
    return first


def _as_iso(text: str, order: str) -> str:
    """Respell a date as ISO 8601, in `order` where its spelling leaves a choice."""
    match, orders = next((match, orders) for pattern, orders in _SPELLINGS if (match := pattern.fullmatch(text)))
    if len(orders) > 1 and order not in orders:
        return ""
    parts = dict(zip(order if len(orders) > 1 else orders[0], match.groups(), strict=False))
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year += 1900 if year >= 69 else 2000  # The POSIX rule, which R follows.
    date = f"{year:04}-{_MONTHS.get(parts['m'].lower(), parts['m']):0>2}-{parts['d']:0>2}"
    if not match["hour"]:
        return date
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    return f"{date}T{hour:02}{match['minutes']}{(match['zone'] or 'Z').upper()}"


def _from_iso(texts: Sequence[str]) -> np.ndarray:
    dates = pd.to_datetime(np.array(texts, dtype=object), format="ISO8601", utc=True, errors="coerce", cache=False)
    return dates.tz_localize(None).as_unit("us").to_numpy()
