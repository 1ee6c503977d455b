"""A model's variables as trees, and any weighted sum of the design columns that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from statselect.design.columns.kinds import ColumnRule
from statselect.design.terms.encoder import MISSING_LEVEL, POOLED_LEVEL, Encoder, Fills, LevelSet, fills_for
from statselect.design.terms.products import Piece
from statselect.export import categories, functions, inputs
from statselect.export.bases import Basis, ColumnSet
from statselect.export.categories import Category
from statselect.export.translation import Translator
from statselect.export.tree import NULL, Expr, call, case, estimate, is_null, not_null, shown_as, total
from statselect.formula.syntax import Call, Chain, walk
from statselect.formula.terms import Expression
from statselect.numerics.indicators import as_sparse

# What can have a value although one of its columns has a gap.
_SEES_GAPS = {"is.na", "ifelse", "np.where", "mean", "sd", "median", "min", "max", "%in%", "&", "|", "na.rm", "na_rm"}


@dataclass(frozen=True)
class Factor:
    category: Category
    levels: LevelSet

    def by_level(self, values: np.ndarray, *, strict: bool) -> Expr:
        """A value for each level. Where the row cannot be scored, it is null if `strict`, and otherwise zero."""
        table = categories.constants(self.levels.labels, values)
        table |= dict.fromkeys(self.levels.pooled, table.get(POOLED_LEVEL, NULL))
        unscored = NULL if strict else estimate(0)
        other = estimate(values[self.levels.stand_in]) if self.levels.stand_in >= 0 else unscored
        gap = table.get(MISSING_LEVEL)
        return shown_as(
            self.category.lookup(table, other, gap or NULL), self.category.lookup(table, other, gap or unscored)
        )


Variable = Factor | Basis


class Variables:
    def __init__(self, encoder: Encoder, offsets: Sequence[Expression], fills: Fills | None) -> None:
        self.encoder = encoder
        self.fills = fills or {}
        self._all = [self._variable(index) for index in range(len(encoder.expressions))]
        self.offsets = [functions.number(self._translated(each, {})).finite for each in offsets]
        lenient = [each for each in offsets if _sees_gaps(each)]
        lenient += [each for each in encoder.expressions if fills is not None or _sees_gaps(each)]
        self._lenient_columns = list(dict.fromkeys(name for each in lenient for name in each.columns))

    def _rule(self, name: str) -> ColumnRule:
        return self.encoder.rules.get(name, ColumnRule())

    def _translated(self, expression: Expression, fills: Fills) -> Any:
        columns = {name: inputs.column(name, self._rule(name), fills.get(name)) for name in expression.columns}
        return Translator(self.encoder.evaluator, columns).value(expression.node)

    def _variable(self, index: int) -> Variable:
        expression = self.encoder.expressions[index]
        fills = fills_for(expression, self.fills)
        fills_are_seen = any(_sees_gaps(expression, name) for name in fills)
        if index in self.encoder.level_sets:
            return Factor(self._category(index, fills, fills_are_seen), self.encoder.level_sets[index])
        patched = _basis(self._translated(expression, fills))
        if not fills_are_seen:
            return patched
        # The fills are used only where the variable itself is missing.
        value = self._translated(expression, {})
        gaps = value.columns[:1] if isinstance(value, Basis) else [functions.number(value).extended]
        pairs = zip(_basis(value).columns, patched.columns, strict=True)
        return ColumnSet([case((is_null(gaps[0]), filled), otherwise=own) for own, filled in pairs])

    def _category(self, index: int, fills: Fills, fills_are_seen: bool) -> Category:
        expression = self.encoder.expressions[index]
        if not fills or not self.encoder.is_condition(index):
            return functions.category(self._translated(expression, {}))
        patched = self._translated(expression, fills)
        if not fills_are_seen:
            return functions.category(patched)
        own = functions.number(self._translated(expression, {})).extended
        truth = case((is_null(own), functions.number(patched).extended), otherwise=own)
        return functions.category(categories.as_logical(truth))

    def _products(self, weights: np.ndarray) -> Iterator[tuple[tuple[Piece, ...], np.ndarray]]:
        """Each product of variables that has a weight, and its weights with an axis for each variable."""
        start = 0
        for product in (product for coding in self.encoder.codings for product in coding):
            shape = [self._width(*piece) for piece in product]
            block = weights[start : start + prod(shape)]
            start += prod(shape)
            if block.any():
                yield product, block.reshape(shape, order="F")

    def _width(self, index: int, coding: Any) -> int:
        variable = self._all[index]
        return len(coding) if isinstance(variable, Factor) else variable.width

    def terms(self, weights: np.ndarray, *, strict: bool = False, absolute: bool = False) -> list[Expr]:
        """The summands of `weights @ x`, or of `weights @ |x|`, where x is the row's design columns."""
        summands = []
        for product, block in self._products(weights):
            for axis, (_, coding) in enumerate(product):
                if coding is not None:
                    block = _by_level(block, axis, coding, absolute)
            order = self._widest_last(product)
            variables = [self._all[product[axis][0]] for axis in order]
            summands.append(
                _contracted(list(map(_absolute, variables)) if absolute else variables, block.transpose(order), strict)
            )
        return summands

    def _widest_last(self, product: tuple[Piece, ...]) -> list[int]:
        return sorted(range(len(product)), key=lambda axis: self._width(*product[axis]))

    def requirements(self, slopes: np.ndarray) -> list[Expr]:
        """What a row must meet to be scored, beyond giving the strict terms a value."""
        tested = set()
        for product, _ in self._products(slopes):
            *outer, inner = (product[axis] for axis in self._widest_last(product))
            tested.update([inner[0], *(index for index, coding in outer if coding is None)])
        untested = [variable for index, variable in enumerate(self._all) if index not in tested]
        readable = [inputs.is_readable(name, self._rule(name)) for name in self._lenient_columns]
        return [*(not_null(_any_value(variable)) for variable in untested), *readable]


def _by_level(weights: np.ndarray, axis: int, coding: Any, absolute: bool) -> np.ndarray:
    """Turn an axis of a factor's design columns into one of its levels."""
    matrix = abs(as_sparse(coding)) if absolute else as_sparse(coding)
    moved = np.moveaxis(weights, axis, -1)
    by_level = moved.reshape(-1, moved.shape[-1]) @ matrix
    return np.moveaxis(by_level.reshape(*moved.shape[:-1], -1), -1, axis)


def _sees_gaps(expression: Expression, column: str | None = None) -> bool:
    """Those of one column, or of any."""
    parts = list(walk(expression.node))
    if column is not None:
        parts = [part for part in parts if column in Expression.of(part).columns]
    words = [word for part in parts if isinstance(part, Call) for word in (part.function, *part.keywords)]
    words += [operator for part in parts if isinstance(part, Chain) for operator in part.operators]
    return not _SEES_GAPS.isdisjoint(words)


def _basis(value: Any) -> Basis:
    return value if isinstance(value, Basis) else ColumnSet([functions.number(value).finite])


def _absolute(variable: Variable) -> Variable:
    return variable if isinstance(variable, Factor) else ColumnSet([call("abs", each) for each in variable.columns])


def _any_value(variable: Variable) -> Expr:
    if isinstance(variable, Factor):
        return variable.by_level(np.ones(len(variable.levels.labels)), strict=True)
    return variable.columns[0]


def _contracted(variables: Sequence[Variable], weights: np.ndarray, strict: bool) -> Expr:
    """The sum, over the columns or levels of each variable, of their product times its weight."""
    first, *others = variables
    if not others:
        return first.by_level(weights, strict=strict) if isinstance(first, Factor) else first.combined(weights)
    used = [at for at, part in enumerate(weights) if part.any()]
    if isinstance(first, Factor):
        positions = np.arange(len(weights))
        columns = [first.by_level(positions == at, strict=False) for at in used]
    else:
        every_column = first.columns
        columns = [every_column[at] for at in used]
    return total(_contracted(others, weights[at], strict) * column for at, column in zip(used, columns, strict=True))
