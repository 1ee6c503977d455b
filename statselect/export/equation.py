"""A tree as text for a reader, in the spelling of a formula."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from statselect.export import steps
from statselect.export.steps import (
    AND,
    ATOM,
    BREAK,
    COMPARISON,
    NOT,
    OR,
    POWER,
    SPECIAL,
    SUM,
    Printed,
    built,
    indented,
    lines,
)
from statselect.export.tree import COMPARISONS, HUGE, Expr, estimate, lifted
from statselect.formula.syntax import quote

_BINDINGS = {"|": OR, "&": AND, **dict.fromkeys(COMPARISONS, COMPARISON), "%%": SPECIAL, "%/%": SPECIAL, "^": POWER}
_SPELLINGS = {"is_null": "is.na", "power": "^", "and": "&", "or": "|"}
# In characters. A longer sum gets a line for each term, and a longer expression that repeats gets a name.
_LONG = 70


def equation(prediction: Expr, outcome: str, columns: Sequence[str], digits: int) -> str:
    """Lines of `name = expression`, the last of which gives `outcome`."""
    printer = _Equation(set(columns), digits)
    printer.outermost = {printer.seen(prediction)}
    result = printer.print(prediction)
    stated = [*printer.steps, (outcome, result.text)]
    remarks = ["# A date counts as its days since 1970-01-01."] if printer.has_dates else []
    return "\n".join([*remarks, *(f"{name} = {indented(text)}".replace(BREAK, "\n") for name, text in stated)])


class _Equation(steps.Printer):
    def __init__(self, taken: set[str], digits: int) -> None:
        self.taken = taken
        self.digits = digits
        self.has_dates = False
        self.outermost: set[Expr] = set()
        self.steps: list[tuple[str, str]] = []

    def seen(self, expr: Expr) -> Expr:
        while expr.op == "named" and not expr.value:
            expr = expr.args[0]
        if expr.op == "step" and expr.args[0].op == "sum":
            self.outermost = set(expr.args)
        return expr

    def show(self, expr: Expr, parts: Sequence[Printed]) -> Printed:
        op = expr.value if expr.op == "named" else _SPELLINGS.get(expr.op, expr.op)
        match op:
            case "number" | "estimate" | "text" | "null":
                return steps.signed_number(self._constant(expr))
            case "read_number" | "read_text" | "read_date":
                self.has_dates |= op == "read_date"
                return Printed(quote(expr.value))
            case "step":
                return parts[0]
            case "sum":
                return _sum(parts, stacked=sum(len(part.text) for part in parts) > _LONG or expr in self.outermost)
            case "*" | "/" | "neg":
                return steps.arithmetic(op, parts)
            case "!":
                return built(f"!{parts[0].within(ATOM)}", NOT, parts)
            case "not_null":
                return built(f"!is.na({parts[0].text})", NOT, parts)
            case "case" | "ifelse":
                return _choices(parts)
            case "lookup" | "among":
                return self._lookup(expr, *parts)
        if op in _BINDINGS:
            sign = op if op == "^" else f" {op} "
            return built(sign.join(part.within(_BINDINGS[op] + 1) for part in parts), _BINDINGS[op], parts)
        return built(f"{op}({', '.join(part.text for part in parts)})" if parts else op, ATOM, parts)

    def _constant(self, expr: Expr) -> str:
        if expr.op == "null":
            return "NA"
        if expr.op == "text":
            return json.dumps(expr.value, ensure_ascii=False)
        if abs(expr.value) == HUGE:
            return "Inf" if expr.value > 0 else "-Inf"
        digits = self.digits if expr.op == "estimate" else 15
        return repr(float(f"{expr.value:.{digits}g}")).removesuffix(".0")

    def _lookup(self, expr: Expr, key: Printed, otherwise: Printed) -> Printed:
        """As a sum of indicators, with the levels that share a value together."""
        by_value = defaultdict(list)
        for level, value in expr.value:
            by_value[value.core].append(self._constant(lifted(level)))
        other = expr.args[1].core
        if other.value == 1 and [value.value for value in by_value] == [0]:
            return _absence(key, *by_value.values(), keeping_gaps=expr.op == "lookup")
        base = other.value if other.is_constant else 0.0
        summands = [otherwise] if base else []
        for value, levels in by_value.items():
            test = _membership(key, levels, keeping_gaps=expr.op == "lookup")
            if not value.is_constant:
                summands.append(Printed(f"ifelse({test.text}, NA, 0)"))
            elif value.value != base:
                weight = self.show(estimate(value.value - base), [])
                summands.append(test if weight.text == "1" else steps.arithmetic("*", [weight, test]))
        return _sum(summands, stacked=True) if len(summands) > 1 else summands[0] if summands else Printed("0")

    def load(self, printed: Printed) -> float:
        return 0

    def deserves_step(self, expr: Expr, printed: Printed, uses: int) -> bool:
        return expr.op == "step" or (uses > 1 and printed.depth > 0 and len(printed.text) > _LONG)

    def step(self, expr: Expr, printed: Printed) -> Printed:
        stem = expr.value if expr.op == "step" else "part"
        names = (f"{stem}{number or ''}" for number in count(0 if expr.op == "step" else 1))
        name = next(each for each in names if each not in self.taken)
        self.taken.add(name)
        self.steps.append((quote(name), printed.text))
        return Printed(quote(name))


def _membership(key: Printed, levels: Sequence[str], *, keeping_gaps: bool) -> Printed:
    if len(levels) == 1 and keeping_gaps:
        return built(f"{key.within(SUM)} == {levels[0]}", COMPARISON, [key])
    return built(f"{key.within(POWER)} %in% c({', '.join(levels)})", COMPARISON, [key])


def _absence(key: Printed, levels: Sequence[str], *, keeping_gaps: bool) -> Printed:
    if len(levels) == 1 and keeping_gaps:
        return built(f"{key.within(SUM)} != {levels[0]}", COMPARISON, [key])
    return built(f"!({_membership(key, levels, keeping_gaps=False).text})", NOT, [key])


def _sum(parts: Sequence[Printed], *, stacked: bool) -> Printed:
    """A sum inside a sum needs no brackets. `stacked` gives each term a line."""
    texts = [part.within(SUM) for part in parts]
    signed = [f"- {text[1:]}" if text.startswith("-") else f"+ {text}" for text in texts[1:]]
    separator = BREAK if stacked or any(BREAK in text for text in texts) else " "
    return built(separator.join([texts[0], *signed]), SUM, parts)


def _choices(parts: Sequence[Printed]) -> Printed:
    texts = [part.text for part in parts]
    opened = [f"ifelse({when}, {indented(then)}," for when, then in zip(texts[:-1:2], texts[1::2], strict=True)]
    pieces = [*opened, indented(texts[-1]) + ")" * len(opened)]
    return built(indented(lines(pieces) if len(opened) > 1 else " ".join(pieces)), ATOM, parts)
