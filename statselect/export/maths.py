"""The mathematical functions, from the few that every database has.

An argument outside a primitive's domain is made null before the call, since most databases would stop the query.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from statselect.export import arithmetic
from statselect.export.arithmetic import EXP_LIMIT, Number, mapped, sign
from statselect.export.tree import NULL, Expr, call, case, compare, lifted, named, node
from statselect.families.generalised import LARGEST_PREDICTOR

# Below this, two terms of a series are more exact than adding 1 and taking it away again.
_SMALL = 1e-5


def _ln(x: Expr) -> Expr:
    return lifted(math.log(x.core.value)) if x.is_constant and x.core.value > 0 else call("ln", _above(x, 0))


def _above(x: Expr, bound: float) -> Expr:
    return case((compare(x, ">", bound), x))


def _log_to(base: float) -> Callable[[Expr], Expr]:
    """Exact at the powers of the base, so that floor(log10(1000)) is 3."""

    def logarithm(x: Expr) -> Expr:
        ratio = _ln(x) / math.log(base)
        nearest = call("floor", ratio + 0.5)
        return case((compare(call("power", base, nearest), "==", x), nearest), otherwise=ratio)

    return logarithm


def _exp(x: Expr) -> Expr:
    return case((compare(x, "<", -EXP_LIMIT), 0), otherwise=call("exp", case((compare(x, "<=", EXP_LIMIT), x))))


def _near_zero(x: Expr, series: Expr, elsewhere: Expr) -> Expr:
    return case((compare(call("abs", x), "<", _SMALL), series), otherwise=elsewhere)


def _within(x: Expr, limit: float) -> Expr:
    return case((compare(x, ">", limit), limit), (compare(x, "<", -limit), -limit), otherwise=x)


def _tanh(x: Expr) -> Expr:
    return _near_zero(x, x, lifted(1) - lifted(2) / (call("exp", _within(x, 20) * 2) + 1))


def _asinh(x: Expr) -> Expr:
    return _near_zero(x, x, sign(x) * call("ln", call("abs", x) + call("sqrt", x * x + 1)))


def _in_unit_range(name: str) -> Callable[[Expr], Expr]:
    return lambda x: call(name, case((compare(call("abs", x), "<=", 1), x)))


def _plain(name: str) -> Callable[[Expr], Expr]:
    return lambda x: call(name, x)


def _function(
    name: str, finite: Callable[[Expr], Expr], poles: Callable[[Expr], Expr] = lambda x: NULL
) -> Callable[[Number], Number]:
    spelling = "ceiling" if name == "ceil" else name
    return lambda x: mapped(x, finite(x.finite), getattr(np, name), poles(x.finite)).called(spelling, x)


def _falls_at(edge: float) -> Callable[[Expr], Expr]:
    return lambda x: case((compare(x, "==", edge), -1))


def _overflows(x: Expr) -> Expr:
    return case((compare(x, ">", EXP_LIMIT), 1))


OF_ONE_NUMBER = {
    name: _function(name, *parts)
    for name, parts in {
        "log": (_ln, _falls_at(0)),
        "log2": (_log_to(2), _falls_at(0)),
        "log10": (_log_to(10), _falls_at(0)),
        "log1p": (lambda x: _near_zero(x, x - x * x / 2, _ln(x + 1)), _falls_at(-1)),
        "exp": (_exp, _overflows),
        "expm1": (lambda x: _near_zero(x, x + x * x / 2, _exp(x) - 1), _overflows),
        "sqrt": (lambda x: call("sqrt", case((compare(x, ">=", 0), x))),),
        "sign": (sign,),
        "ceil": (lambda x: -call("floor", -x),),
        "trunc": (lambda x: sign(x) * call("floor", call("abs", x)),),
        "tanh": (_tanh,),
        "asinh": (_asinh,),
        **{name: (_in_unit_range(name),) for name in ("asin", "acos")},
        **{name: (_plain(name),) for name in ("abs", "floor", "sin", "cos", "tan", "atan")},
    }.items()
}


def log(x: Number, base: Number | None = None) -> Number:
    natural = OF_ONE_NUMBER["log"]
    return natural(x) if base is None else arithmetic.divide(natural(x), natural(base)).called("log", x, base)


def rounded(x: Number, digits: Number | None = None) -> Number:
    """A half goes to the even neighbour, as in R. A database's ROUND takes it away from zero."""
    places = 0 if digits is None else int(digits.finite.value)
    unit = 10.0 ** abs(places)
    scaled = x.finite * unit if places >= 0 else x.finite / unit
    nearest = call("floor", scaled + 0.5)
    whole = case((compare(nearest - 0.5, "==", scaled), call("floor", nearest / 2) * 2), otherwise=nearest)
    result = Number(whole / unit if places >= 0 else whole * unit, x.infinity)
    return result.called("round", x, *([digits] if digits else []))


def parallel(name: str, op: str) -> Callable[..., Number]:
    def extreme(*numbers: Number, na_rm: Number | None = None) -> Number:
        skipping = na_rm is not None and bool(na_rm.finite.core.value)
        result = reduce(lambda a, b: arithmetic.extreme(a, op, b, skipping), numbers)
        shown = [each.finite for each in numbers]
        if skipping:
            shown.append(node("named", value="na.rm = TRUE", body=NULL))
        return Number(named(name, shown, result.finite), result.infinity)

    return extreme


def clipped(x: Number, low: Number | None, high: Number | None) -> Number:
    raised = x if low is None else parallel("pmax", ">")(x, low)
    return raised if high is None else parallel("pmin", "<")(raised, high)


def logistic(x: Expr) -> Expr:
    return lifted(1) / (lifted(1) + named("exp", [-x], call("exp", -_within(x, EXP_LIMIT))))


INVERSE_LINKS: dict[str, Callable[[Expr], Expr]] = {
    "identity": lambda x: x,
    "logit": logistic,
    "log": lambda x: named("exp", [x], call("exp", _within(x, LARGEST_PREDICTOR))),
}
