"""Arithmetic, comparison and logic inside a function call, with R's rules for missing values."""

from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError
from statselect.formula.values import Levels, as_levels, as_numbers, is_missing, label, logical

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_LONGEST_RANGE = 100_000


def unary(operator: str, operand: Any) -> Any:
    numbers = as_numbers(operand)
    if operator == "!":
        return logical(numbers == 0, np.isnan(numbers))
    return -numbers if operator == "-" else numbers


def binary(operator: str, left: Any, right: Any) -> Any:
    if operator == "%in%":
        levels = as_levels(left)
        wanted = {label(item) for item in (right if isinstance(right, list) else [right])}
        return logical(levels.mapped([text in wanted for text in levels.labels], False), is_missing(levels))
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    a, b = as_numbers(left), as_numbers(right)
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](a, b)
    if operator == ":":
        if a.ndim or b.ndim or not abs(b - a) < _LONGEST_RANGE:
            raise StatselectError("Inside a function, `:` makes a short range such as 1:3. Multiply with `*`.")
        step = 1 if a <= b else -1
        return np.arange(a, b + step / 2, step).tolist()
    missing = np.isnan(a) | np.isnan(b)
    if operator == "^":
        return np.where(missing, np.nan, a**b)
    # One known side can settle it: FALSE & NA is FALSE, and TRUE | NA is TRUE.
    settled = (a == 0) | (b == 0) if operator == "&" else (np.abs(a) > 0) | (np.abs(b) > 0)
    return logical(settled == (operator == "|"), missing & ~settled)


def _compare(operator: str, left: Any, right: Any) -> Levels:
    if operator in ("==", "!=") and (_is_text(left) or _is_text(right)) and not _is_dated(left, right):
        a, b = as_levels(left), as_levels(right)
        same = a.codes == b.with_labels(a.labels).codes
        return logical(same == (operator == "=="), is_missing(a) | is_missing(b))
    x, y = (_days(side) if isinstance(side, str) else as_numbers(side) for side in (left, right))
    return logical(_COMPARISONS[operator](x, y), np.isnan(x) | np.isnan(y))


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Levels) and not set(value.labels) <= {"False", "True"})


def _is_dated(left: Any, right: Any) -> bool:
    return isinstance(left, np.ndarray) and isinstance(right, str) and right.count("-") == 2


def _days(text: str) -> np.ndarray:
    try:
        return np.asarray(pd.to_datetime(text, format="ISO8601", utc=True).timestamp() / 86_400)
    except ValueError:
        raise StatselectError(f"{text!r} is neither a number nor a date written like '2020-12-31'.") from None
