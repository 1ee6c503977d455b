"""What each function that a formula may call is, as a tree.

An argument is a `Number`, a `Category`, or a constant just as Python's evaluator holds it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.export import arithmetic, bases, categories, maths
from statselect.export.arithmetic import Number
from statselect.export.calendar import CALENDAR, NAMED_PARTS
from statselect.export.categories import Category
from statselect.export.tree import FALSE, NULL, TRUE, lifted, shown_as
from statselect.formula import operators
from statselect.formula.factors import FACTORS
from statselect.formula.learning import State
from statselect.formula.transforms import TRANSFORMS
from statselect.formula.values import Levels, as_levels, as_numbers, is_logical


def number(value: Any) -> Number:
    if isinstance(value, Number):
        return value
    if isinstance(value, Category):
        return categories.truth_of(value)
    constant = as_numbers(value).item()
    if isinstance(value, bool | Levels):
        return Number.logical(TRUE if constant == 1 else FALSE, TRUE if constant == 0 else FALSE)
    return Number.constant(constant)


def category(value: Any) -> Category:
    if isinstance(value, Category):
        return value
    if isinstance(value, Number):
        return categories.of_number(value)
    levels = as_levels(value)
    return categories.of_constant(levels.mapped(levels.labels, np.array(None)).item())


def varies(value: Any) -> bool:
    return isinstance(value, Number | Category | bases.Basis)


def _is_text(value: Any) -> bool:
    return isinstance(value, str | Category) or (isinstance(value, Levels) and not is_logical(value))


def _is_quantity(value: Any) -> bool:
    return isinstance(value, Number) and value.logic is None


def _like(value: Any, other: Any) -> Any:
    return operators.like(value, np.empty(0)) if _is_quantity(other) else value


def _operand(value: Any, other: Any) -> Number:
    """A date in quotes is shown as it was written."""
    x = number(_like(value, other))
    return Number(shown_as(lifted(value), x.finite)) if isinstance(value, str) else x


def unary(op: str, operand: Any) -> Number:
    x = number(operand)
    return (
        arithmetic.negation(x) if op == "!" else arithmetic.negative(x) if op == "-" else Number(x.finite, x.infinity)
    )


def binary(op: str, left: Any, right: Any) -> Number:
    if op == "%in%":
        return _is_among(left, right if isinstance(right, list) else [right])
    if op in ("==", "!=") and (_is_text(_like(left, right)) or _is_text(_like(right, left))):
        return _same_text(op, left, right)
    a = _operand(left, right)
    b = _operand(right, left)
    if op not in arithmetic.OPERATORS:
        return arithmetic.compared(a.extended, op, b.extended).called(op, a, b)
    result = arithmetic.OPERATORS[op](a, b)
    return result if op in ("+", "-", "*") else result.called(op, a, b)


def _same_text(op: str, left: Any, right: Any) -> Number:
    if varies(left) and varies(right):
        return categories.same(category(left), op, category(right))
    x, constant = (left, right) if varies(left) else (right, left)
    return categories.tested(category(x), lambda levels: operators.binary(op, levels, constant), [constant])


def _is_among(x: Any, items: list[Any]) -> Number:
    items = [_like(item, x) for item in items]
    return categories.tested(category(x), lambda levels: operators.binary("%in%", levels, items), items)


def _ifelse(test: Any, yes: Any, no: Any) -> Number | Category:
    if _is_text(yes) or _is_text(no):
        return categories.chosen(number(test), category(yes), category(no))
    return arithmetic.chosen(number(test), number(yes), number(no))


def _is_na(x: Any) -> Number:
    if not isinstance(x, Category):
        return arithmetic.is_missing(number(x))
    return categories.as_logical(x.lookup({}, lifted(0), lifted(1)))


def _relabelling(name: str) -> Callable[..., Category]:
    def relabelled(x: Any, *settings: Any, **named_settings: Any) -> Category:
        def in_python(levels: Levels) -> Levels:
            return FACTORS[name](levels, *settings, **named_settings)

        return categories.relabelled(category(x), in_python, [*settings, *named_settings.values()])

    return relabelled


def _cut(x: Any, breaks: list[float], *settings: Any, **named_settings: Any) -> Number | Category:
    def in_python(points: np.ndarray) -> Any:
        return FACTORS["cut"](points, breaks, *settings, **named_settings)

    binned = categories.binned(number(x), breaks, lambda points: as_levels(in_python(points)))
    if isinstance(in_python(np.zeros(1)), Levels):
        return binned
    return Number(binned.lookup({text: lifted(float(text)) for text in binned.labels or ()}, NULL, NULL))


def _as_date(x: Any) -> Number:
    if isinstance(x, Category):
        raise StatselectError("Dates that are a factor's levels cannot be exported. Convert the column to dates.")
    return CALENDAR["as.Date"](number(x))


def _on_numbers(function: Callable[..., Number]) -> Callable[..., Number]:
    def converted(value: Any) -> Number | None:
        return None if value is None else number(value)

    return lambda *args, **keywords: function(*map(converted, args), **{k: converted(v) for k, v in keywords.items()})


_MATHS = {**maths.OF_ONE_NUMBER, "log": maths.log, "round": maths.rounded}
_OF_NUMBERS: dict[str, Callable[..., Any]] = {
    **_MATHS,
    **{f"np.{name}": function for name, function in _MATHS.items()},
    **CALENDAR,
    **NAMED_PARTS,
    "ceiling": _MATHS["ceil"],
    "as.numeric": lambda x: Number(x.finite, x.infinity),
    "as.integer": _MATHS["trunc"],
    **dict.fromkeys(["pmin", "np.minimum"], maths.parallel("pmin", "<")),
    **dict.fromkeys(["pmax", "np.maximum"], maths.parallel("pmax", ">")),
    "np.square": lambda x: binary("^", x, 2.0),
    "np.arcsinh": _MATHS["asinh"],
    "np.power": lambda x, power: binary("^", x, power),
    "np.clip": maths.clipped,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _on_numbers(function) for name, function in _OF_NUMBERS.items()},
    **{name: _relabelling(name) for name in FACTORS},
    **dict.fromkeys(["ifelse", "np.where"], _ifelse),
    "I": lambda x: x,
    "is.na": _is_na,
    "cut": _cut,
    "as.Date": _as_date,
}


def _shifted(x: Number, state: State) -> Number:
    return binary("/", binary("-", x, state["shift"]), state["divisor"])


def _spline(name: str, *, natural: bool) -> Callable[[Number, State], bases.Basis]:
    def spline(x: Number, state: State) -> bases.Basis:
        def basis(points: np.ndarray) -> np.ndarray:
            return TRANSFORMS[name].apply(points, state)

        return bases.spline(x.finite, state["knots"], state.get("degree", 3), basis, natural=natural)

    return spline


# The functions that learnt something from the rows.
LEARNT: dict[str, Callable[[Number, State], Any]] = {
    **dict.fromkeys(["scale", "center", "standardize"], _shifted),
    **dict.fromkeys(["mean", "sd", "median", "min", "max"], lambda x, state: Number.constant(state["value"])),
    "poly": lambda x, state: bases.poly(x.finite, state),
    "bs": _spline("bs", natural=False),
    "ns": _spline("ns", natural=True),
    "rcs": _spline("rcs", natural=True),
}
