"""Arithmetic, comparison and logic inside a function call, with R's rules for missing values."""

from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.files.numbers import read_number
from statselect.formula.calendar import days_of
from statselect.formula.values import Levels, as_levels, as_numbers, is_logical, is_missing, label, levels_from, logical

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
_R_LOGICAL = {"TRUE": "True", "FALSE": "False"}


def unary(operator: str, operand: Any) -> Any:
    numbers = as_numbers(operand)
    if operator == "!":
        return logical(numbers == 0, np.isnan(numbers))
    return -numbers if operator == "-" else numbers


def binary(operator: str, left: Any, right: Any) -> Any:
    if operator == "%in%":
        return _is_among(left, right if isinstance(right, list) else [right])
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    a = as_numbers(left)
    b = as_numbers(right)
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](a, b)
    if operator == ":":
        if a.ndim or b.ndim or not abs(b - a) < _LONGEST_RANGE:
            raise StatselectError("Inside a function, `:` makes a short range such as 1:3. Multiply with `*`.")
        return [float(a + np.copysign(step, b - a)) for step in range(int(abs(b - a)) + 1)]
    missing = np.isnan(a) | np.isnan(b)
    if operator == "^":
        return np.where(missing, np.nan, a**b)
    # One known side can settle it: FALSE & NA is FALSE, and TRUE | NA is TRUE.
    settled = (a == 0) | (b == 0) if operator == "&" else (np.abs(a) > 0) | (np.abs(b) > 0)
    return logical(settled == (operator == "|"), missing & ~settled)


def _compare(operator: str, left: Any, right: Any) -> Levels:
    left, right = like(left, right), like(right, left)
    if operator in ("==", "!=") and isinstance(left, Levels) and isinstance(right, str):
        return logical(_holds(left, {_spelled(right)}, False) == (operator == "=="), is_missing(left))
    if operator in ("==", "!=") and (_is_text(left) or _is_text(right)):
        a = _comparable(left)
        b = _comparable(right)
        same = a.codes == b.with_labels(a.labels).codes
        return logical(same == (operator == "=="), is_missing(a) | is_missing(b))
    x = as_numbers(left)
    y = as_numbers(right)
    return logical(_COMPARISONS[operator](x, y), np.isnan(x) | np.isnan(y))


def _is_among(left: Any, items: list[Any]) -> Levels:
    """As in R, the answer is never missing: NA is among the items only if they list it."""
    if any(isinstance(item, Levels) or np.ndim(item) for item in items):
        raise StatselectError('Inside a function, %in% takes constants, as in g %in% c("a", "b").')
    constants = [np.asarray(like(item, left)).item() for item in items]
    wanted = {_spelled(constant) for constant in constants if constant is not None and constant == constant}
    return logical(_holds(as_levels(left), wanted, any(item != item for item in items)))


def _holds(levels: Levels, wanted: set[str], for_gaps: bool) -> np.ndarray:
    return levels.mapped([_spelled(text) in wanted for text in levels.labels], for_gaps)


def _spelled(value: Any) -> str:
    """A label in which R's TRUE and Python's True are one."""
    text = label(value)
    return _R_LOGICAL.get(text, text)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Levels) and not is_logical(value))


def _comparable(value: Any) -> Levels:
    levels = as_levels(value)
    return levels_from(levels.codes, map(_spelled, levels.labels))


def like(value: Any, other: Any) -> Any:
    """Quoted text that is compared with numbers or dates is one itself."""
    if not isinstance(value, str) or not isinstance(other, np.ndarray):
        return value
    number = read_number(value.strip())
    return float(number.digits) if number else days_of(value)
