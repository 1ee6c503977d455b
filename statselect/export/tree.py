"""The expression tree.

A value is a finite number, a text or null, and arithmetic on null gives null. A condition holds or does not: a
comparison with null does not, and there is no negation, so SQL's three-valued logic and a spreadsheet's errors agree.
Equal expressions are one object, which is how a printer finds what it needs to compute only once.
"""

import math
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

# Stands for infinity in comparisons. A spreadsheet holds nothing much larger.
HUGE = 1e307
# No node has more operands than this, so that a printer can always split one that is too long.
FAN_OUT = 20
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
CONDITIONS = frozenset({*COMPARISONS, "and", "or", "is_null", "not_null", "is_blank", "true", "false"})
# The functions that every database and spreadsheet has. They are only ever given arguments in their domain.
PRIMITIVES = (
    "ln",
    "exp",
    "sqrt",
    "abs",
    "floor",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "power",
    "lower",
    "trim",
)


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    op: str
    args: tuple["Expr", ...]
    value: Any
    # Of a "named" node: the primitives that compute it. Its `value` and `args` are what a reader is shown.
    body: "Expr | None"

    @property
    def core(self) -> "Expr":
        return self.body or self

    @property
    def is_constant(self) -> bool:
        return self.core.op in ("number", "estimate")

    @property
    def is_text(self) -> bool:
        core = self.core
        if core.op in ("case", "coalesce", "lookup"):
            return core.args[-1].is_text or (core.op == "case" and core.args[1].is_text)
        return core.op in ("text", "read_text", "lower", "trim")

    def __add__(self, other: "Operand") -> "Expr":
        extendable = self.op == "sum" and len(self.args) < FAN_OUT
        return total([*(self.args if extendable else [self]), other])

    def __sub__(self, other: "Operand") -> "Expr":
        return self + -lifted(other)

    def __neg__(self) -> "Expr":
        if self.is_constant:
            return node(self.core.op, value=-self.core.value + 0.0)
        return self.args[0] if self.op == "neg" else call("neg", self)

    def __mul__(self, other: "Operand") -> "Expr":
        left = self
        right = lifted(other)
        if left.is_constant and right.is_constant:
            return estimate(left.core.value * right.core.value)
        if right.is_constant:
            left, right = right, left
        if left.is_constant and left.core.value < 0:
            return -(-left * right)
        if left.op == "neg" or right.op == "neg":
            return -(-left * right if left.op == "neg" else left * -right)
        return right if left.is_constant and left.core.value == 1 else call("*", left, right)

    def __truediv__(self, other: "Operand") -> "Expr":
        divisor = lifted(other)
        return self if divisor.is_constant and divisor.core.value == 1 else call("/", self, divisor)


Operand = Expr | float | str
_NODES: WeakValueDictionary[Hashable, Expr] = WeakValueDictionary()


def node(op: str, *args: Expr, value: Hashable = None, body: Expr | None = None) -> Expr:
    return _NODES.setdefault((op, args, value, body), Expr(op, args, value, body))


NULL = node("null")
TRUE = node("true")
FALSE = node("false")


def lifted(value: Operand) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, str):
        return node("text", value=value)
    return NULL if math.isnan(value) else node("number", value=min(max(float(value), -HUGE), HUGE) + 0.0)


def estimate(value: float) -> Expr:
    """A number that an equation may round, as it may not a threshold."""
    return node("estimate", value=float(value) + 0.0) if math.isfinite(value) else NULL


def named(name: str, args: Iterable[Operand], body: Expr) -> Expr:
    """`body`, which a reader knows as the operator or function `name`."""
    return node("named", *map(lifted, args), value=name, body=body.core)


def shown_as(appearance: Expr, body: Expr) -> Expr:
    return body if appearance is body else named("", [appearance], body)


def call(op: str, *operands: Operand) -> Expr:
    args = list(map(lifted, operands))
    return NULL if any(arg.core is NULL for arg in args) else node(op, *args)


def total(operands: Iterable[Operand]) -> Expr:
    terms = [term for term in map(lifted, operands) if not (term.is_constant and term.core.value == 0)]
    if any(term.core is NULL for term in terms):
        return NULL
    return _joined("sum", terms) if terms else lifted(0)


def compare(left: Operand, op: str, right: Operand) -> Expr:
    a = lifted(left)
    b = lifted(right)
    if a.core is NULL or b.core is NULL:
        return FALSE
    if a.is_constant and b.is_constant:
        return TRUE if COMPARISONS[op](a.core.value, b.core.value) else FALSE
    return node(op, a, b)


def is_null(value: Expr) -> Expr:
    return TRUE if value.core is NULL else FALSE if value.is_constant else node("is_null", value)


def not_null(value: Expr) -> Expr:
    return FALSE if value.core is NULL else TRUE if value.is_constant else node("not_null", value)


def every(*conditions: Expr) -> Expr:
    open_ones = [each for each in dict.fromkeys(conditions) if each is not TRUE]
    return FALSE if FALSE in open_ones else _joined("and", open_ones) if open_ones else TRUE


def some(*conditions: Expr) -> Expr:
    open_ones = [each for each in dict.fromkeys(conditions) if each is not FALSE]
    return TRUE if TRUE in open_ones else _joined("or", open_ones) if open_ones else FALSE


def case(*branches: tuple[Expr, Operand], otherwise: Operand = NULL) -> Expr:
    """The value beside the first condition that holds."""
    result = lifted(otherwise)
    pairs = list[Expr]()
    for condition, value in reversed(branches):
        if condition is TRUE:
            result = lifted(value)
            pairs.clear()
        elif condition is not FALSE and (pairs or lifted(value) is not result):
            pairs[:0] = [condition, lifted(value)]
        if len(pairs) == FAN_OUT:
            result = node("case", *pairs, result)
            pairs.clear()
    return node("case", *pairs, result) if pairs else result


def coalesce(first: Expr, second: Operand) -> Expr:
    fallback = lifted(second)
    if first.core is NULL:
        return fallback
    return first if fallback.core is NULL or first.is_constant else node("coalesce", first, fallback)


def lookup(key: Expr, table: Mapping[Any, Expr], otherwise: Expr) -> Expr:
    """The constant that `table` has for `key`. A null key, like any other that is not there, gives `otherwise`."""
    entries = tuple((each, value) for each, value in table.items() if value is not otherwise)
    return node("lookup", key, otherwise, value=entries) if entries and key.core is not NULL else otherwise


def _joined(op: str, operands: Sequence[Expr]) -> Expr:
    if len(operands) > FAN_OUT:
        return _joined(op, [_joined(op, operands[at : at + FAN_OUT]) for at in range(0, len(operands), FAN_OUT)])
    return operands[0] if len(operands) == 1 else node(op, *operands)
