"""Expanding a formula into its terms, by R's rules."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from math import comb

from statselect.errors import StatselectError
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression, parse_formula
from statselect.formula.syntax import (
    Call,
    Chain,
    Dot,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    canonical,
    quote,
    quote_all,
    walk,
)

MAX_TERMS = 200_000
MAX_ORDER = 10
# A term of k variables has 3^k pairs of a margin and a margin of that, and the hierarchy visits each.
_MAX_MARGIN_PAIRS = 20_000_000
_SPECIAL = ("offset", "strata")


@dataclass(slots=True, eq=False)
class Expression:
    """A column, or an expression in columns. `label` is the user's spelling and `key` the canonical one."""

    label: str
    key: str
    columns: tuple[str, ...]
    # Whether it is just its one column.
    is_column: bool = True
    # `.` may bring in thousands of columns, so theirs is made only if it is asked for.
    _node: Node | None = None

    @classmethod
    def of(cls, node: Node) -> "Expression":
        used = dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name))
        text = node.text
        key = canonical(node)
        return cls(key if text == "Intercept" else text, key, tuple(used), isinstance(node, Name), node)

    @property
    def node(self) -> Node:
        if self._node is None:
            self._node = Name(self.key, 0, len(self.key), self.columns[0])
        return self._node


class Term(tuple[Expression, ...]):
    """A product of expressions, which enters and leaves a model whole."""

    __slots__ = ()

    @property
    def label(self) -> str:
        return self[0].label if len(self) == 1 else ":".join(expression.label for expression in self)

    @property
    def variables(self) -> tuple[str, ...]:
        """The columns of the data that it uses."""
        return tuple(dict.fromkeys(name for expression in self for name in expression.columns))


# Terms in formula order, under a key that ignores the order inside an interaction.
_Terms = dict[Expression | frozenset[Expression], Term]


@dataclass
class Formula:
    response: Expression
    terms: list[Term]
    offsets: list[Expression]
    intercept: bool
    # Columns that only `.` brought in. These may be left out; what the user named may not.
    implicit: set[str] = field(default_factory=set)
    response_was_a_term: bool = False
    # Each combination of these has a baseline hazard of its own.
    strata: list[Expression] = field(default_factory=list)

    def spelled(self, labels: Iterable[str]) -> str:
        """Write the formula that has only these terms."""
        parts = [*([] if self.intercept else ["0"]), *labels]
        parts += [f"strata({each.label})" for each in self.strata]
        parts += [f"offset({each.label})" for each in self.offsets]
        return f"{self.response.label} ~ {' + '.join(parts) or '1'}"


def expand_formula(source: str, names: ColumnNames, reserved: Collection[str] = ()) -> Formula:
    """`.` stands for every column but the response's, the offsets', the strata's and the `reserved` ones."""
    left, right = (names.resolve(side) for side in parse_formula(source))
    response = Expression.of(left)
    if not response.columns:
        raise left.error("The response must use a column. A name that is a number goes in backticks: `0`.")
    special_calls = [part for part in walk(right) if isinstance(part, Call) and part.function in _SPECIAL]
    excluded = {*reserved, *response.columns, *(name for call in special_calls for name in Expression.of(call).columns)}
    expander = _Expander([name for name in names.positions if name not in excluded])
    terms = expander.expand(right, top=True)
    on_both_sides = terms.pop(expander.expressions.get(response.key, response), None) is not None
    if sum(3 ** len(term) for term in terms.values() if len(term) > 1) > _MAX_MARGIN_PAIRS:
        raise right.error(f"These {len(terms):,} terms have too many margins to track. Use a lower order.")
    alone = {each.columns[0] for term in terms.values() for each in term if each.is_column}
    implicit = alone - expander.written
    offsets = list(expander.offsets.values())
    strata = list(expander.strata.values())
    return Formula(response, list(terms.values()), offsets, expander.intercept, implicit, on_both_sides, strata)


def expand_terms(texts: Iterable[str], names: ColumnNames) -> list[Term]:
    """Read texts that are one term each. An expression that several share is one object."""
    expander = _Expander([])
    return [term for text in texts for term in expander.expand(names.resolve(parse_expression(text))).values()]


class _Expander:
    def __init__(self, dot_columns: list[str]) -> None:
        self.dot_columns = dot_columns
        self.expressions: dict[str, Expression] = {}
        self.offsets: dict[str, Expression] = {}
        self.strata: dict[str, Expression] = {}
        self.written: set[str] = set()
        self.intercept = True
        self.work = 0

    def expand(self, node: Node, top: bool = False, removing: bool = False) -> _Terms:
        """`top` is true outside every interaction, which is where 0, 1 and offsets can stand."""
        match node:
            case Group():
                return self.expand(node.inner, top, removing)
            case Dot():
                self._spend(node, len(self.dot_columns))
                columns = self._dot_expressions()
                return dict(zip(columns, map(Term, zip(columns)), strict=True))
            case Literal(value=float(number)) if top and number in (0, 1):
                self.intercept = bool(number) != removing
                return {}
            case Unary(operator="+"):
                return self.expand(node.operand, top, removing)
            case Unary(operator="-") if top:
                self.expand(node.operand, top, not removing)
                return {}
            case Call(function="offset"):
                if not top or removing or len(node.arguments) != 1 or node.keywords:
                    raise node.error("An offset is added on its own, as in y ~ x + offset(log(exposure)).")
                self.offsets.setdefault(canonical(node), Expression.of(node.arguments[0]))
                return {}
            case Call(function="strata"):
                if not top or removing or not node.arguments or node.keywords:
                    raise node.error("Strata are added on their own, as in Surv(time, died) ~ x + strata(hospital).")
                self.strata |= {canonical(each): Expression.of(each) for each in node.arguments}
                return {}
            case Name() | Call():
                if isinstance(node, Name) and not removing:
                    self.written.add(node.name)
                expression = Expression.of(node)
                expression = self.expressions.setdefault(expression.key, expression)
                return {expression: Term([expression])}
            case Chain(operators=["+" | "-", *_]):
                return self._sum(node, top, removing)
            case Chain(operators=["^"]):
                return self._power(node)
            case Chain() if set(node.operators) <= {"*", "/", ":", "%in%"}:
                return self._product(node)
            case Chain(operators=["|", *_]):
                unit = node.operands[-1].text[:60]
                raise node.error(
                    f"For an effect of each {unit}, write + factor({unit}); for errors that allow for it, use "
                    f"groups={unit!r}. Random effects are not supported, and a logical 'or' is I(a | b)."
                )
            case Literal(value=str(text)):
                raise node.error(f"Quotes make text. For a column, write {quote(text)}.")
        raise node.error(f"This is not a term. For arithmetic or a comparison, write I({node.text[:60]}).")

    def _dot_expressions(self) -> list[Expression]:
        """One that was written before keeps its spelling."""
        keys = quote_all(self.dot_columns)
        return list(map(self.expressions.setdefault, keys, map(Expression, keys, keys, zip(self.dot_columns))))

    def _sum(self, node: Chain, top: bool, removing: bool) -> _Terms:
        terms: _Terms = {}
        for operator, operand in zip(["+", *node.operators], node.operands, strict=True):
            for key, term in self.expand(operand, top, removing != (operator == "-")).items():
                if operator == "-":
                    terms.pop(key, None)
                else:
                    terms.setdefault(key, term)
        return self._within_limit(node, terms)

    def _product(self, node: Chain) -> _Terms:
        if any(isinstance(operand, Literal) for operand in node.operands):
            raise node.error(f"In a formula this is not arithmetic. Write I({node.text[:60]}).")
        left = self.expand(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.expand(operand)
            firsts = [_joined(left.values())] if operator == "/" else list(left.values())
            seconds = [_joined(right.values())] if operator == "%in%" else list(right.values())
            self._spend(node, len(firsts) * len(seconds))
            terms = {"*": {**right, **left}, "/": left}.get(operator, {})
            terms = {key: terms[key] for key in [*left, *right] if key in terms}
            left = self._add(node, terms, ((first, second) for first in firsts for second in seconds))
        return left

    def _power(self, node: Chain) -> _Terms:
        base, exponent = node.operands
        terms = self.expand(base)
        if len(terms) == 1 and not any(isinstance(part, Dot) for part in walk(base)):
            raise node.error(f"In a formula ^ crosses terms, and does nothing to one. Write I({node.text[:60]}).")
        match exponent:
            case Literal(value=float(number)) if number >= 1 and number.is_integer():
                orders = range(2, min(int(number), len(terms), MAX_ORDER + 1) + 1)
            case _:
                raise exponent.error("The order of interactions must be a whole number, as in (a + b + c)^2.")
        self._spend(node, sum(comb(len(terms), order) for order in orders))
        parts = list(terms.values())
        return self._add(node, terms, (chosen for order in orders for chosen in combinations(parts, order)))

    def _add(self, node: Node, terms: _Terms, interactions: Iterable[Iterable[Term]]) -> _Terms:
        for parts in interactions:
            term = _joined(parts)
            if len(term) > MAX_ORDER:
                raise node.error(f"An interaction can have at most {MAX_ORDER} variables. Use a lower order.")
            if term:
                terms.setdefault(term[0] if len(term) == 1 else frozenset(term), term)
        return self._within_limit(node, terms)

    def _spend(self, node: Node, count: int) -> None:
        """Refuse an expansion before making it. The running total bounds many expansions that cancel."""
        self.work += count
        if count > MAX_TERMS or self.work > 5 * MAX_TERMS:
            raise _too_many(node, count if count > MAX_TERMS else self.work)

    def _within_limit(self, node: Node, terms: _Terms) -> _Terms:
        if len(terms) > MAX_TERMS:
            raise _too_many(node, len(terms))
        return terms


def _joined(terms: Iterable[Term]) -> Term:
    return Term(dict.fromkeys(expression for term in terms for expression in term))


def _too_many(node: Node, count: int) -> StatselectError:
    return node.error(f"This expands to {count:,} terms; the limit is {MAX_TERMS:,}. Cross fewer columns.")
