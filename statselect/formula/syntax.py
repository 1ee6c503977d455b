"""The syntax tree of a formula, and how names are written in one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from statselect.errors import StatselectError

NAME_PATTERN = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
CONSTANTS: dict[str, bool | float | None] = {
    **dict.fromkeys(["TRUE", "True"], True),
    **dict.fromkeys(["FALSE", "False"], False),
    **dict.fromkeys(["NULL", "None"], None),
    **dict.fromkeys(["NA", "np.nan"], float("nan")),
    **dict.fromkeys(["Inf", "np.inf"], float("inf")),
}
_is_plain_name = re.compile(NAME_PATTERN).fullmatch
_RESERVED = frozenset({".", "Intercept", "and", "or", "not", *CONSTANTS})


@dataclass(slots=True)
class Node:
    """A stretch of `source`, the whole text that it was parsed from."""

    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def error(self, message: str) -> StatselectError:
        """Return an error that underlines this stretch."""
        left = max(0, self.start - 35)
        stop = min(self.end, self.start + 60)
        before = ("..." if left else "") + self.source[left : self.start]
        after = self.source[self.start : stop + 25] + ("..." if stop + 25 < len(self.source) else "")
        line = re.sub(r"\s", " ", before + after)
        return StatselectError(f"{message}\n    {line}\n    {' ' * len(before)}{'^' * max(1, stop - self.start)}")


@dataclass(slots=True)
class Name(Node):
    name: str


@dataclass(slots=True)
class Dot(Node):
    pass


@dataclass(slots=True)
class Literal(Node):
    value: bool | float | str | None


@dataclass(slots=True)
class Group(Node):
    inner: Node


@dataclass(slots=True)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(slots=True)
class Chain(Node):
    """Operators of one precedence, applied left to right. Flat, so that a long sum is not a deep tree."""

    operators: list[str]
    operands: list[Node]


@dataclass(slots=True)
class Call(Node):
    function: str
    arguments: list[Node]
    keywords: dict[str, Node]


def children(node: Node) -> list[Node]:
    match node:
        case Group(inner=only) | Unary(operand=only):
            return [only]
        case Chain():
            return node.operands
        case Call():
            return [*node.arguments, *node.keywords.values()]
    return []


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in children(node):
        yield from walk(child)


def ungrouped(node: Node) -> Node:
    while isinstance(node, Group):
        node = node.inner
    return node


def canonical(node: Node) -> str:
    """Spell an expression in one way, so that `I(x ** 2)` and `I(x^2)` are the same variable."""
    match node:
        case Name():
            return quote(node.name)
        case Literal():
            return repr(node.value)
        case Group():
            return canonical(node.inner)
        case Unary():
            return f"({node.operator}{canonical(node.operand)})"
        case Chain():
            pairs = zip(["", *node.operators], node.operands, strict=True)
            return "(" + "".join(operator + canonical(operand) for operator, operand in pairs) + ")"
        case Call():
            named = [f"{key}={canonical(value)}" for key, value in sorted(node.keywords.items())]
            return f"{node.function}({','.join([*map(canonical, node.arguments), *named])})"
    return "."


def quote(name: str) -> str:
    """Write a column's name so that a formula reads it back as that name."""
    if _is_plain_name(name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def quote_all(names: list[str]) -> list[str]:
    """Among thousands of names, it is quicker to see first that none needs it."""
    are_plain = all(map(str.isidentifier, names)) and "".join(names).isascii() and _RESERVED.isdisjoint(names)
    return names if are_plain else list(map(quote, names))
