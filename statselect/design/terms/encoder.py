"""The frozen recipe that turns columns into design columns, for training rows and new rows alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from math import prod
from typing import Any

import numpy as np

from statselect.design.columns.kinds import ColumnRule
from statselect.design.terms.coded import CodedPlan
from statselect.design.terms.products import Product, fill
from statselect.errors import StatselectError
from statselect.formula.evaluation import Columns, Evaluator
from statselect.formula.gaps import open_to_gaps
from statselect.formula.syntax import Call, Literal, walk
from statselect.formula.terms import Expression
from statselect.formula.values import LOGICAL, Contrast, Levels, Vector, as_numbers, is_missing, label
from statselect.numerics.indicators import WIDE, Indicators

MISSING_LEVEL = "(missing)"
POOLED_LEVEL = "(other)"

# A term is one or more products of pieces.
Coding = tuple[Product, ...]
Fills = Mapping[str, float | str]


@dataclass(frozen=True)
class LevelSet:
    """A factor's levels in the rows used. Those in `pooled` are too rare, and count as one."""

    labels: tuple[str, ...]
    pooled: tuple[str, ...] = ()
    contrast: Contrast = field(default_factory=Contrast)
    # The code for a level that is not one of these; -1 makes it missing.
    stand_in: int = -1

    def code(self, levels: Levels) -> Levels:
        pooled = set(self.pooled)
        named = Levels(levels.codes, tuple(POOLED_LEVEL if text in pooled else text for text in levels.labels))
        coded = named.with_labels(self.labels)
        if self.stand_in >= 0:
            coded.codes[(coded.codes < 0) & (levels.codes >= 0)] = self.stand_in
        if MISSING_LEVEL in self.labels or MISSING_LEVEL in pooled:
            coded.codes[levels.codes < 0] = self.labels.index(
                POOLED_LEVEL if MISSING_LEVEL in pooled else MISSING_LEVEL
            )
        return coded


@dataclass(frozen=True)
class Encoder:
    rules: dict[str, ColumnRule]
    evaluator: Evaluator
    expressions: list[Expression]
    level_sets: dict[int, LevelSet]
    codings: list[Coding]

    @property
    def numeric_columns(self) -> list[str]:
        """The data's columns behind the expressions that are not factors."""
        numeric = (expression for index, expression in enumerate(self.expressions) if index not in self.level_sets)
        return sorted({name for expression in numeric for name in expression.columns})

    def is_condition(self, index: int) -> bool:
        """Whether an expression is like `I(x > 5)`, with no level for its gaps."""
        levels = self.level_sets.get(index)
        return levels is not None and levels.labels == LOGICAL and not self.expressions[index].is_column

    @property
    def filled_columns(self) -> list[str]:
        """Those whose gaps in new rows may need a fill."""
        conditions = (self.expressions[index] for index in self.level_sets if self.is_condition(index))
        return sorted({*self.numeric_columns, *(name for each in conditions for name in each.columns)})

    def only(self, terms: Sequence[int]) -> "Encoder":
        """The recipe for some of the terms, which needs only their columns."""
        used = sorted({index for term in terms for product in self.codings[term] for index, _ in product})
        renumbered = {old: new for new, old in enumerate(used)}
        return replace(
            self,
            expressions=[self.expressions[index] for index in used],
            level_sets={renumbered[index]: each for index, each in self.level_sets.items() if index in renumbered},
            codings=[
                tuple(tuple((renumbered[index], matrix) for index, matrix in product) for product in self.codings[term])
                for term in terms
            ],
        )

    def of_terms(self, terms: np.ndarray) -> "Encoder":
        """The recipe for some of the terms, in order, with the expressions numbered as they are."""
        if len(terms) == len(self.codings):
            return self
        return replace(self, codings=[self.codings[term] for term in terms])

    def for_new_rows(self, offsets: Sequence[Expression], fills: Fills | None) -> "Encoder":
        """Without the texts that scoring never looks for, such as the other names in `I(name == "Ann")`."""
        used = [*self.expressions, *offsets]
        columns = {name for expression in used for name in expression.columns}
        rules = {name: rule for name, rule in self.rules.items() if name in columns}
        parts = [part for expression in used for part in walk(expression.node)]
        if any(isinstance(part, Call) and part.function in self.evaluator.functions for part in parts):
            return replace(self, rules=rules)
        mentioned = {label(part.value) for part in parts if isinstance(part, Literal)}
        mentioned.update(map(label, (fills or {}).values()))
        mentioned.update(text for each in self.level_sets.values() for text in (*each.labels, *each.pooled))
        return replace(self, rules={name: rule.about(mentioned) for name, rule in rules.items()})

    def imputed(self, index: int, vector: np.ndarray, columns: Columns, fills: Fills) -> np.ndarray:
        """`patched` for training rows, which cannot be left unscored as new rows can."""
        expression = self.expressions[index]
        patched = self.patched(index, vector, columns, fills)
        gaps = np.any([is_missing(columns[name]) for name in expression.columns], axis=0)
        if not np.isfinite(patched[gaps]).all():
            raise StatselectError(
                f"{expression.label} is not finite once the gaps in its columns hold their medians. "
                'Compute it as a column of the data, so that its own median is used, or choose missing="drop".'
            )
        return patched

    def patched(self, index: int, vector: np.ndarray, columns: Columns, fills: Fills) -> np.ndarray:
        """A numeric expression, with its gaps computed from the `fills` of the columns that it uses."""
        expression = self.expressions[index]
        gaps = np.flatnonzero(is_missing(vector))
        patched = vector.copy()
        if len(gaps):
            own = fills_for(expression, fills)
            filled = {name: _filled(columns[name][gaps], own.get(name)) for name in expression.columns}
            patched[gaps] = as_numbers(self.evaluator.vector(expression.node, filled, len(gaps)))
        return patched

    def fill(self, vectors: Sequence[Vector], rows: np.ndarray | slice, out: np.ndarray) -> None:
        """Write the design columns of some rows into the rows of `out`."""
        fill(chain.from_iterable(self.codings), vectors, rows, out)

    def columns(self, vectors: Sequence[Vector], rows: np.ndarray | slice, count: int, width: int) -> Any:
        """A row for each design column of `count` rows: an array, or a sparse one if a factor is wide."""
        if not self.is_wide:
            out = np.empty((width, count))
            self.fill(vectors, rows, out)
            return out
        return self.plan(vectors).matrix(vectors, rows, np.zeros(count)).sparse()[:width]

    def plan(self, vectors: Sequence[Vector], without: int | None = None) -> CodedPlan:
        """How every term, or all but one, keeps its factors as codes."""
        if without not in self._plans:
            self._plans[without] = CodedPlan.of(self.products(without), vectors)
        return self._plans[without]

    def products(self, without: int | None = None) -> list[Product]:
        return [product for term, coding in enumerate(self.codings) if term != without for product in coding]

    @cached_property
    def widest_factor(self) -> tuple[int, int, Indicators] | None:
        """Of the terms that are a wide factor alone, the widest: its position, its expression's, and its coding."""
        alone = []
        for term, products in enumerate(self.codings if self.is_wide else []):
            match products:
                case (((index, Indicators() as coding),),):
                    alone.append((term, index, coding))
        return max(alone, key=lambda each: len(each[2]), default=None)

    @cached_property
    def _plans(self) -> dict[int | None, CodedPlan]:
        return {}

    @cached_property
    def most_dummies(self) -> int:
        """The most columns that the factors of one product give."""
        products = chain.from_iterable(self.codings) if self.level_sets else ()
        return max((prod(len(coding) for _, coding in each if coding is not None) for each in products), default=0)

    @property
    def is_wide(self) -> bool:
        return self.most_dummies > WIDE


def fills_for(expression: Expression, fills: Fills) -> Fills:
    """A column whose gaps the expression itself deals with is left as it is."""
    return {name: fills[name] for name in open_to_gaps(expression.node) if name in fills}


def _filled(column: Vector, value: float | str | None) -> Vector:
    if value is None:
        return column
    if isinstance(column, np.ndarray):
        return np.where(np.isnan(column), value, column)
    return replace(column, codes=np.where(column.codes < 0, column.labels.index(str(value)), column.codes))
