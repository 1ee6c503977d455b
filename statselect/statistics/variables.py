"""The columns of the data as a reader knows them: their values, how common each is, and their quantiles."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import DATE, ColumnRule, read_columns
from statselect.design.terms.encoder import MISSING_LEVEL, Encoder
from statselect.errors import StatselectError, listing, nearest_name
from statselect.fitting.analysis import Analysis, kept
from statselect.formula.factors import FACTOR_FUNCTIONS
from statselect.formula.syntax import Call, Chain, Name, Node, children, quote, walk
from statselect.formula.terms import Expression
from statselect.formula.transforms import quantiles
from statselect.formula.values import Levels, Vector, as_numbers, is_missing, label

_FACTOR_MAKERS = {*FACTOR_FUNCTIONS, "relevel"}
_CALENDAR = {"weekdays": "day of the week", "months": "month"}


@dataclass(frozen=True)
class Variable:
    """A value is held as a point: a number, a date in days, or the code of a level. A gap is NaN."""

    name: str
    # "number", "date" or "levels". Numbers that the formula only uses as labels are levels.
    kind: str
    column: Vector
    # The cases that each row stands for.
    cases: np.ndarray
    counted: bool
    # The values of a number that the formula picks out with `==` or `%in%`. Each has an effect of its own.
    singled_out: tuple[float, ...] = ()
    # What the formula takes from a date besides its place in time, such as "day of the week".
    calendar: tuple[str, ...] = ()

    @cached_property
    def points(self) -> np.ndarray:
        column = self.column
        return np.where(column.codes < 0, np.nan, column.codes) if isinstance(column, Levels) else column

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct points in order, and the cases at each."""
        known = ~is_missing(self.column)
        distinct, codes = np.unique(self.points[known], return_inverse=True)
        return distinct, np.bincount(codes, self.cases[known], len(distinct))

    @property
    def gap_cases(self) -> float:
        return float(self.cases[is_missing(self.column)].sum())

    @cached_property
    def level_tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, with the gaps as a last level."""
        distinct, cases = self.tally
        return (np.append(distinct, np.nan), np.append(cases, self.gap_cases)) if self.gap_cases else (distinct, cases)

    @property
    def typical(self) -> float:
        """The commonest level or the median. Of levels that are equally common, the first in the data: names differ."""
        distinct, cases = self.tally
        if not len(distinct):
            return np.nan
        if self.kind != "levels":
            return float(self.quantiles([0.5])[0])
        commonest = distinct[cases >= cases.max() * (1 - 1e-12)]
        return float(self.points[np.isin(self.points, commonest).argmax()])

    def quantiles(self, shares: Iterable[float]) -> np.ndarray:
        distinct, cases = self.tally
        found = weighted_quantiles(distinct, cases, np.fromiter(shares, float), self.counted)
        return np.round(found) if self.has_whole_days else found

    @cached_property
    def has_whole_days(self) -> bool:
        return self.kind == "date" and not (self.tally[0] % 1).any()

    def spread_pair(self) -> tuple[float, float]:
        """The quartiles or, where most rows have one value, that value and the median of the others."""
        low, high = self.quantiles([0.25, 0.75])
        distinct, cases = self.tally
        if low == high and len(distinct) > 1:
            side = max(distinct > low, distinct < low, key=lambda rows: cases[rows].sum())
            other = weighted_quantiles(distinct[side], cases[side], np.array([0.5]), self.counted)[0]
            return float(min(low, other)), float(max(low, other))
        return float(low), float(high)

    def vector(self, points: np.ndarray) -> Vector:
        """Points as the formula reads them."""
        if isinstance(self.column, Levels):
            return Levels(np.nan_to_num(points, nan=-1).astype(np.int32), self.column.labels, self.column.contrast)
        return points

    def shown(self, points: np.ndarray) -> Any:
        """Points as a reader knows them."""
        gaps = np.isnan(points)
        if isinstance(vector := self.vector(points), Levels):
            return vector.mapped(vector.labels, np.array(MISSING_LEVEL, dtype=object))
        values = pd.to_datetime(np.round(points * 86_400), unit="s") if self.kind == "date" else pd.Index(points)
        return values.astype(object).where(~gaps, MISSING_LEVEL) if gaps.any() else values

    def read(self, given: Any, rule: ColumnRule) -> np.ndarray:
        """The user's values as points."""
        if isinstance(given, dict | set | pd.DataFrame) or np.ndim(given) > 1 or not np.size(given):
            raise StatselectError(f"at takes a list of values of {quote(self.name)}; got {given!r}.")
        values = pd.Series(given) if np.ndim(given) else pd.Series([given])
        raw = read_columns(values.to_frame("at"))
        vector = rule.apply(raw.vectors["at"])
        if isinstance(self.column, Levels) and isinstance(vector, Levels):
            points = vector.with_labels(self.column.labels).mapped(range(len(self.column.labels)), np.nan)
        else:
            points = np.asarray(vector, dtype=float)
        allowed = np.isin(points, self.tally[0]) if self.kind == "levels" else np.isfinite(points)
        if self.kind == "date" and "at" not in raw.kinds:
            allowed[:] = False
        allowed |= np.array([value == MISSING_LEVEL for value in values.astype(str)]) & (self.gap_cases > 0)
        if not allowed.all():
            levels = listing(repr(label(each)) for each in self.shown(self.tally[0][:9]))
            wanted = {"levels": f"its levels, such as {levels}", "date": "dates", "number": "finite numbers"}
            raise StatselectError(
                f"at has {values.tolist()[allowed.argmin()]!r}, and {quote(self.name)} takes {wanted[self.kind]}."
            )
        return points


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, shares: np.ndarray, counted: bool) -> np.ndarray:
    """R's usual ones of the cases that whole weights stand for, and otherwise the inverse of the distribution."""
    if not len(values):
        return np.full(len(shares), np.nan)
    if counted:
        return np.asarray(quantiles((values, weights), shares))
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def factors_using(analysis: Analysis, name: str) -> list[Expression]:
    """The model's expressions that make levels of a variable."""
    encoder = _encoder_using(analysis, name)
    return [encoder.expressions[index] for index in encoder.level_sets if name in encoder.expressions[index].columns]


def has_gap_effect(analysis: Analysis, variable: Variable) -> bool:
    """Whether a number's gaps have an effect of their own, and are not merely filled in."""
    if variable.kind == "levels" or not variable.gap_cases:
        return False
    expressions = _encoder_using(analysis, variable.name).expressions
    return any(_tests_for_gaps(each.node, variable.name) for each in expressions)


@kept
def variable_named(analysis: Analysis, name: str) -> Variable:
    rows = analysis.fit.rows
    column = rows.variable(name)
    rule = analysis.fit.design.encoder.rules.get(name, ColumnRule())
    variable = Variable(name, "levels", column, rows.case_weights, rows.weight_type != "sampling")
    if isinstance(column, Levels) or any(_makes_factor(each.node, name) for each in factors_using(analysis, name)):
        return variable
    encoder = _encoder_using(analysis, name)
    nodes = [each.node for each in encoder.expressions]
    if rule.kind == DATE:
        calls = (part for node in nodes for part in walk(node) if isinstance(part, Call))
        functions = {call.function for call in calls if any(_is_name(each, name) for each in call.arguments)}
        calendar = tuple(words for function, words in _CALENDAR.items() if function in functions)
        return replace(variable, kind="date", calendar=calendar)
    tests = [part for node in nodes for part in walk(node) if _tests_for_values(part, name)]
    if tests and not any(_uses_as_number(node, name) for node in nodes):
        return variable
    distinct = variable.tally[0]
    picked = np.zeros(len(distinct), dtype=bool)
    for test in tests:
        holds = as_numbers(encoder.evaluator.vector(test, {name: distinct}, len(distinct))) == 1
        picked |= ~holds if test.operators == ["!="] else holds
    return replace(variable, kind="number", singled_out=tuple(distinct[picked]))


def _encoder_using(analysis: Analysis, name: str) -> Encoder:
    return analysis.fit.design.encoder.only(analysis.fit.terms_using(name).tolist())


def _is_name(node: Node, name: str) -> bool:
    return isinstance(node, Name) and node.name == name


def _makes_factor(node: Node, name: str) -> bool:
    return (
        isinstance(node, Call)
        and node.function in _FACTOR_MAKERS
        and any(_is_name(each, name) for each in node.arguments[:1])
    )


def _tests_for_values(node: Node, name: str) -> TypeGuard[Chain]:
    """Whether it is like `name == 0` or `name %in% c(3, 18)`."""
    match node:
        case Chain(operators=["%in%" | "==" | "!="], operands=[subject, values]):
            return _is_name(subject, name) and not any(isinstance(part, Name) for part in walk(values))
    return False


def _tests_for_gaps(node: Node, name: str) -> bool:
    """Anywhere but in `ifelse(is.na(name), 120, name)`."""
    match node:
        case Call(function="ifelse", arguments=[_, _, otherwise]) if _is_name(otherwise, name):
            return False
        case Call(function="is.na", arguments=[subject]) if _is_name(subject, name):
            return True
    return any(_tests_for_gaps(child, name) for child in children(node))


def _uses_as_number(node: Node, name: str) -> bool:
    """Anywhere but in `is.na` and before `%in%`. `==` counts, since it often marks the zeros of an amount."""
    match node:
        case Call(function="is.na", arguments=[Name()]) | Chain(operators=["%in%"], operands=[Name(), _]):
            return False
    return _is_name(node, name) or any(_uses_as_number(child, name) for child in children(node))


def model_variable(analysis: Analysis, text: Any, purpose: str) -> Variable:
    """One of the model's variables, by the name that the user gave."""
    used = analysis.fit.variables
    for name in used:
        if isinstance(text, str | int) and str(text) in (name, quote(name)):
            return variable_named(analysis, name)
    if isinstance(text, str) and text in analysis.frame.design.variables():
        problem = "which was not chosen, so it has no effect in this model."
    else:
        problem = f"which is not a variable of the model.{nearest_name(text, used)}"
    raise StatselectError(f"{purpose} {text!r}, {problem} The model uses {listing(used, 12) or 'no variable'}.")
