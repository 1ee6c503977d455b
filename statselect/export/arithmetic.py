"""Operators on numbers, with R's rules for gaps and infinities.

A database stops at a division by zero, where Python carries on: `x / 0 > 1` is true, and `pmax(log(0), 1)` is 1. So
each number comes with a second expression that says where it is infinite. It is printed only if something asks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from statselect.export.tree import (
    HUGE,
    NULL,
    Expr,
    call,
    case,
    coalesce,
    compare,
    every,
    is_null,
    lifted,
    named,
    not_null,
    shown_as,
    some,
)

# exp of more than this is taken as infinite, and of less than its negative as zero.
EXP_LIMIT = 706.0
_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Number:
    # Null where the number is missing or infinite.
    finite: Expr
    # 1 or -1 where it is infinite, and null elsewhere.
    infinity: Expr = NULL
    # Of a logical: the conditions under which it is true, and false.
    logic: tuple[Expr, Expr] | None = None

    @classmethod
    def constant(cls, value: float) -> "Number":
        if math.isinf(value):
            return cls(shown_as(lifted(value), NULL), lifted(math.copysign(1, value)))
        return cls(lifted(value))

    @classmethod
    def logical(cls, holds: Expr, fails: Expr) -> "Number":
        return cls(case((holds, 1), (fails, 0)), logic=(holds, fails))

    @property
    def extended(self) -> Expr:
        """With infinities as huge numbers: fit for comparing, and not for arithmetic."""
        return shown_as(self.finite, coalesce(self.finite, self.infinity * HUGE))

    @property
    def truth(self) -> tuple[Expr, Expr]:
        return self.logic or (compare(self.extended, "!=", 0), compare(self.extended, "==", 0))

    def called(self, name: str, *operands: "Number") -> "Number":
        return Number(named(name, [each.finite for each in operands], self.finite), self.infinity, self.logic)


def sign(x: Expr) -> Expr:
    return case((compare(x, ">", 0), 1), (compare(x, "<", 0), -1), (compare(x, "==", 0), 0))


def nonzero(x: Expr) -> Expr:
    return case((compare(x, "!=", 0), x))


def mapped(x: Number, finite: Expr, function: Callable[[float], float], poles: Expr = NULL) -> Number:
    """A function of `x` that is `finite` for finite values, and what Python's `function` gives for infinite ones."""
    with np.errstate(all="ignore"):
        limits = [(compare(x.infinity, "==", side), float(function(side * np.inf))) for side in (1, -1)]
    return Number(
        case(*((where, limit) for where, limit in limits if math.isfinite(limit)), otherwise=finite),
        case(*((where, math.copysign(1, limit)) for where, limit in limits if math.isinf(limit)), otherwise=poles),
    )


def negative(x: Number) -> Number:
    return Number(-x.finite, -x.infinity)


def add(a: Number, b: Number) -> Number:
    opposed = compare(a.infinity * b.infinity, "<", 0)
    known = every(not_null(a.extended), not_null(b.extended))
    return Number(a.finite + b.finite, case((opposed, NULL), (known, coalesce(a.infinity, b.infinity))))


def multiply(a: Number, b: Number) -> Number:
    infinite = some(not_null(a.infinity), not_null(b.infinity))
    return Number(a.finite * b.finite, case((infinite, nonzero(sign(a.extended) * sign(b.extended)))))


def divide(a: Number, b: Number) -> Number:
    vanishes = every(not_null(b.infinity), not_null(a.finite))
    return Number(
        case((vanishes, 0), otherwise=a.finite / nonzero(b.finite)),
        case((compare(b.finite, "==", 0), nonzero(sign(a.extended))), otherwise=a.infinity * sign(b.finite)),
    )


def _whole_division(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """The quotient and the remainder. 1 / 0.1 rounds to 10, though the float 0.1 goes into 1 only nine times."""
    quotient = call("floor", a / nonzero(b))
    head = float(np.float32(b.core.value)) if b.is_constant and abs(b.core.value) < 1e38 else None
    if head is None or head == b.core.value:
        return quotient, a - b * quotient
    # The divisor in two parts, so that the products are exact.
    remainder = a - quotient * head - quotient * (b.core.value - head)
    over = case((compare(remainder, "<" if head > 0 else ">", 0), 1), otherwise=0)
    return quotient - over, remainder + over * b


def quotient(a: Number, b: Number) -> Number:
    poles = case((compare(b.finite, "==", 0), nonzero(sign(a.extended))))
    return Number(_whole_division(a.finite, b.finite)[0], poles)


def remainder(a: Number, b: Number) -> Number:
    return Number(_whole_division(a.finite, b.finite)[1])


def power(a: Number, b: Number) -> Number:
    x = a.finite
    y = b.finite
    if y.is_constant:
        return _constant_power(a, y.core.value)
    size = y * call("ln", nonzero(call("abs", x)))
    real = some(compare(x, ">", 0), compare(y, "==", call("floor", y)))
    at_zero = compare(x, "==", 0)
    finite = case(
        (every(at_zero, compare(y, ">", 0)), 0),
        (every(at_zero, compare(y, "==", 0)), 1),
        (every(real, compare(size, "<", -EXP_LIMIT)), 0),
        otherwise=call("power", case((every(real, compare(size, "<=", EXP_LIMIT)), x)), y),
    )
    poles = case((every(at_zero, compare(y, "<", 0)), 1), (every(compare(x, ">", 0), compare(size, ">", EXP_LIMIT)), 1))
    if x.is_constant:
        return mapped(b, finite, lambda limit: np.power(x.core.value, limit), poles)
    return Number(finite, poles)


def _constant_power(a: Number, exponent: float) -> Number:
    x = a.finite
    if exponent == 0:
        return Number(case((not_null(a.extended), 1)))
    if exponent.is_integer():
        base = x if exponent > 0 else nonzero(x)
    else:
        base = case((compare(x, ">=" if exponent > 0 else ">", 0), x))
    poles = case((compare(x, "==", 0), 1)) if exponent < 0 else NULL
    return mapped(a, call("power", base, exponent), lambda limit: np.array(limit) ** exponent, poles)


def compared(a: Expr, op: str, b: Expr) -> Number:
    return Number.logical(compare(a, op, b), compare(a, _OPPOSITES[op], b))


def both(a: Number, b: Number) -> Number:
    return Number.logical(every(a.truth[0], b.truth[0]), some(a.truth[1], b.truth[1]))


def either(a: Number, b: Number) -> Number:
    return Number.logical(some(a.truth[0], b.truth[0]), every(a.truth[1], b.truth[1]))


def negation(x: Number) -> Number:
    return Number.logical(*reversed(x.truth)).called("!", x)


def is_missing(x: Number) -> Number:
    return Number.logical(is_null(x.extended), not_null(x.extended)).called("is.na", x)


def choice(test: Number, yes: Expr, no: Expr) -> Expr:
    holds, fails = test.truth
    return named("ifelse", [test.finite, yes, no], case((holds, yes), (fails, no)))


def chosen(test: Number, yes: Number, no: Number) -> Number:
    return Number(choice(test, yes.finite, no.finite), choice(test, yes.infinity, no.infinity).core)


def extreme(a: Number, op: str, b: Number, skipping_gaps: bool) -> Number:
    """The larger of the two if `op` is ">", and the smaller if it is "<"."""
    first, second = compared(a.extended, op, b.extended).truth
    if skipping_gaps:
        first = some(first, is_null(b.extended))
        second = some(second, is_null(a.extended))
    return chosen(Number.logical(first, second), a, b)


OPERATORS: dict[str, Callable[[Number, Number], Number]] = {
    "+": add,
    "-": lambda a, b: add(a, negative(b)),
    "*": multiply,
    "/": divide,
    "%%": remainder,
    "%/%": quotient,
    "^": power,
    "&": both,
    "|": either,
}
