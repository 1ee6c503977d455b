"""Printing a tree in steps, so that nothing is computed twice and no one expression is too much for its reader."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from statselect.export.tree import CONDITIONS, Expr, case, compare

# How tightly each kind of expression binds.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, SPECIAL, POWER, ATOM = range(9)
# Stands for a line break until the end, so that indenting never touches one inside a user's text.
BREAK = "\ud800"
_WIDTH = 100


@dataclass(frozen=True)
class Printed:
    text: str
    binding: int = ATOM
    # How deeply its brackets and functions nest, and how many rounds of steps come before it.
    depth: int = 0
    layer: int = 0

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else bracketed("(", [self.text], ")")


def built(text: str, binding: int, parts: Sequence[Printed], depth: int = 1) -> Printed:
    deepest = max((part.depth for part in parts), default=0)
    return Printed(text, binding, deepest + depth, max((part.layer for part in parts), default=0))


def indented(text: str) -> str:
    return text.replace(BREAK, f"{BREAK}  ")


def lines(pieces: Sequence[str]) -> str:
    """On one line if they fit, and otherwise on one each."""
    joined = " ".join(pieces)
    return joined if len(joined) <= _WIDTH and BREAK not in joined else BREAK.join(pieces)


def bracketed(opening: str, pieces: Sequence[str], closing: str, space: str = "") -> str:
    inside = lines(pieces)
    if BREAK not in inside:
        return f"{opening}{space}{inside}{space}{closing}"
    return f"{opening}{indented(BREAK + inside)}{BREAK}{closing}"


def arithmetic(op: str, parts: Sequence[Printed]) -> Printed:
    """Sums, products and signs, which every printer writes alike. A minus sign in front binds as a product does."""
    if op == "neg":
        operand = parts[0].within(PRODUCT)
        return built(f"-({operand})" if operand.startswith("-") else f"-{operand}", PRODUCT, parts, 0)
    if op != "sum":
        right = parts[1].within(SPECIAL)
        return built(f"{parts[0].within(PRODUCT)} {op} {right}", PRODUCT, parts)
    first, *others = (part.within(PRODUCT) for part in parts)
    signed = [f"- {text[1:]}" if text.startswith("-") else f"+ {text}" for text in others]
    return built(lines([parts[0].text if parts[0].binding == SUM else first, *signed]), SUM, parts)


def signed_number(text: str) -> Printed:
    return Printed(text, PRODUCT if text.startswith("-") else ATOM)


class Printer(ABC):
    @abstractmethod
    def show(self, expr: Expr, parts: Sequence[Printed]) -> Printed:
        """One node, given its operands."""

    @abstractmethod
    def step(self, expr: Expr, printed: Printed) -> Printed:
        """Compute something apart, and return how to refer to it."""

    @abstractmethod
    def load(self, printed: Printed) -> float:
        """How much of the limit on one expression this takes. Above 1, some of its operands become steps."""

    @abstractmethod
    def deserves_step(self, expr: Expr, printed: Printed, uses: int) -> bool: ...

    def seen(self, expr: Expr) -> Expr:
        """The node that this printer takes in place of `expr`."""
        return expr.core

    def hidden_uses(self, expr: Expr) -> dict[Expr, int]:
        """How often the reader will repeat an operand that is printed once."""
        return {}

    def print(self, root: Expr) -> Printed:
        order = _operands_first(self.seen(root), self._operands)
        uses = Counter(operand for expr in order for operand in self._operands(expr))
        for expr in order:
            uses.update(self.hidden_uses(expr))
        done: dict[Expr, Printed] = {}
        for expr in order:
            printed = self._within_limit(expr, done)
            worth_it = expr.op not in CONDITIONS and self.deserves_step(expr, printed, uses[expr])
            done[expr] = self.step(expr, printed) if worth_it else printed
        return done[order[-1]]

    def _operands(self, expr: Expr) -> list[Expr]:
        return [self.seen(operand) for operand in expr.args]

    def _within_limit(self, expr: Expr, done: dict[Expr, Printed]) -> Printed:
        operands = self._operands(expr)
        movable = [operand for operand in dict.fromkeys(operands) if done[operand].depth]
        heaviest_last = sorted(movable, key=lambda operand: self.load(done[operand]))
        while self.load(printed := self.show(expr, [done[operand] for operand in operands])) > 1 and heaviest_last:
            operand = heaviest_last.pop()
            done[operand] = self._apart(operand, done[operand])
        return printed

    def _apart(self, expr: Expr, printed: Printed) -> Printed:
        if expr.op not in CONDITIONS:
            return self.step(expr, printed)
        # Not every database has a column of booleans.
        flag = case((expr, 1), otherwise=0)
        one, zero = (self.show(each, []) for each in flag.args[1:])
        reference = self.step(flag, self.show(flag, [printed, one, zero]))
        return self.show(compare(flag, "==", 1), [reference, one])


def _operands_first(root: Expr, operands: Callable[[Expr], Sequence[Expr]]) -> list[Expr]:
    """Without recursion, since a tree can be deeper than Python's stack."""
    order: dict[Expr, None] = {}
    stack = [(root, False)]
    while stack:
        expr, ready = stack.pop()
        if ready:
            order[expr] = None
        elif expr not in order:
            stack.append((expr, True))
            stack.extend((operand, False) for operand in reversed(operands(expr)))
    return list(order)


def column_behind(expr: Expr) -> str:
    """The first column that a step reads, to name it by."""
    queue = [expr.core]
    for each in queue:
        if each.op.startswith(("read_", "is_blank")):
            return each.value
        if len(queue) < 200:
            queue.extend(operand.core for operand in each.args)
    return ""
