"""Evaluating a syntax tree against columns, with a fixed table of functions and no `eval`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from statselect.errors import StatselectError, suggestion
from statselect.formula import operators
from statselect.formula.factors import learnt_form
from statselect.formula.functions import ALTERNATIVES, FUNCTIONS
from statselect.formula.learning import Points, State, Transform
from statselect.formula.syntax import Call, Chain, Group, Literal, Name, Node, Unary, canonical, children, walk
from statselect.formula.transforms import TRANSFORMS
from statselect.formula.values import LOGICAL, Levels, Vector, as_levels, as_numbers, levels_from, logical

Columns = Mapping[str, Vector]
UserFunctions = Mapping[str, Callable[..., Any]]


@dataclass(frozen=True)
class Evaluator:
    """The user's functions, and what each transform has learnt, by its canonical spelling.

    A transform that has learnt nothing yet gives a stand-in, which is enough to see what is missing.
    """

    functions: UserFunctions = field(default_factory=dict)
    states: dict[str, State] = field(default_factory=dict)

    def vector(self, node: Node, columns: Columns, rows: int) -> Vector:
        """Evaluate a variable, which has a value for each row."""
        if type(node) is Name:
            return columns[node.name]
        with np.errstate(all="ignore"):
            value = self._value(node, columns)
        if not isinstance(value, Levels | np.ndarray) or (isinstance(value, np.ndarray) and not value.ndim):
            raise node.error("This does not give a value for each row. Use a column in it.")
        if (value.codes.ndim if isinstance(value, Levels) else value.ndim - 1) > 1:
            raise node.error("This gives several values for each row, and a factor has one. Use a single column.")
        if len(value) != rows:
            raise node.error(f"This gives {len(value):,} values for {rows:,} rows.")
        return value

    def check_functions(self, node: Node) -> None:
        known = {**FUNCTIONS, **TRANSFORMS, **self.functions}
        for part in walk(node):
            if isinstance(part, Call) and part.function not in known:
                advice = ALTERNATIVES.get(part.function) or (
                    f"{suggestion(part.function, known)} Pass your own functions with functions={{'name': function}}."
                )
                raise part.error(f"A formula cannot call {part.function!r}. {advice.strip()}")

    def transforms(self, node: Node) -> list[Call]:
        return [part for part in walk(node) if isinstance(part, Call) and self.transform(part)]

    def transform(self, call: Call) -> Transform | None:
        """How a call learns from the rows, if it does."""
        return None if call.function in self.functions else TRANSFORMS.get(call.function) or learnt_form(call)

    def ready_to_learn(self, node: Node) -> list[Call]:
        """The transforms that have not learnt yet, and hold no other such transform."""
        waiting = [call for call in self.transforms(node) if canonical(call) not in self.states]
        return [
            call
            for call in waiting
            if all(canonical(inner) in self.states for child in children(call) for inner in self.transforms(child))
        ]

    def points(self, call: Call, columns: Columns, rows: int, condensed: bool) -> Points:
        """The values that a transform learns from."""
        with _blaming(call), np.errstate(all="ignore"):
            transform = self.transform(call)
            assert transform is not None
            x = self.vector(call.arguments[0], columns, rows)
            if transform.takes_levels and isinstance(x, Levels):
                return _level_points(x)
            x = as_numbers(x)
            if x.ndim != 1:
                raise StatselectError("This takes a single column.")
            x = x[np.isfinite(x)]
            if not condensed or not len(x):
                return x, np.ones(len(x))
            arguments, keywords = self._settings(call)
            return transform.condense(x, *arguments, **keywords)

    def learn(self, call: Call, points: Points) -> None:
        with _blaming(call), np.errstate(all="ignore"):
            if not len(points[0]):
                raise StatselectError("This has no finite value to learn from.")
            arguments, keywords = self._settings(call)
            transform = self.transform(call)
            assert transform is not None
            self.states[canonical(call)] = transform.learn(points, *arguments, **keywords)

    def _settings(self, call: Call) -> tuple[list[Any], dict[str, Any]]:
        settings = children(call)[1:]
        if any(isinstance(part, Name) for setting in settings for part in walk(setting)):
            advice = f" Row by row, use p{call.function}." if call.function in ("min", "max") else ""
            raise StatselectError(f"{call.function} takes one column, and then only constants.{advice}")
        values = [self._value(setting, {}) for setting in settings]
        values = [value.item() if isinstance(value, np.ndarray | np.generic) else value for value in values]
        split = len(call.arguments) - 1
        return values[:split], _python_names(dict(zip(call.keywords, values[split:], strict=True)))

    def _value(self, node: Node, columns: Columns) -> Any:
        match node:
            case Name():
                return columns[node.name]
            case Literal():
                return node.value
            case Group():
                return self._value(node.inner, columns)
            case Unary():
                with _blaming(node):
                    return operators.unary(node.operator, self._value(node.operand, columns))
            case Chain():
                with _blaming(node):
                    value = self._value(node.operands[0], columns)
                    for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                        value = operators.binary(operator, value, self._value(operand, columns))
                    return value
            case Call():
                with _blaming(node):
                    return self._call(node, columns)
        raise node.error("`.` stands for the other columns, and cannot be used inside a function or as the response.")

    def _call(self, call: Call, columns: Columns) -> Any:
        if transform := self.transform(call):
            if not call.arguments:
                raise StatselectError(f"Give the column first, without a keyword: {call.function}(x).")
            x = self._value(call.arguments[0], columns)
            x = x if transform.takes_levels else as_numbers(x)
            state = self.states.get(canonical(call))
            return transform.unlearnt(x) if state is None else _squeezed(transform.apply(x, state))
        arguments = [self._value(argument, columns) for argument in call.arguments]
        keywords = {name: self._value(value, columns) for name, value in call.keywords.items()}
        if call.function not in self.functions:
            return FUNCTIONS[call.function](*arguments, **_python_names(keywords))
        keywords = {name: _to_user(value) for name, value in keywords.items()}
        return _from_user(self.functions[call.function](*map(_to_user, arguments), **keywords))


def _level_points(x: Levels) -> Points:
    """The levels that occur, as records that sort in the factor's order."""
    counts = x.counts()
    records = np.array(list(enumerate(x.labels)), dtype=[("code", int), ("label", np.array(x.labels, str).dtype)])
    return records[counts > 0], counts[counts > 0]


def _squeezed(values: Vector) -> Vector:
    """A matrix of one column, such as poly(x, 1), would broadcast against a vector into a square."""
    return values[:, 0] if isinstance(values, np.ndarray) and values.shape[1:] == (1,) else values


def _python_names(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name.replace(".", "_"): value for name, value in keywords.items()}


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    """Turn a failure into an error that underlines the innermost part that caused it."""
    try:
        yield
    except StatselectError as error:
        if str(error).endswith("^"):
            raise
        raise node.error(str(error)) from None
    except Exception as error:
        # Python names the function that was called, and ours are private.
        reason = re.sub(r"^\S+\(\) ", "it ", str(error))
        raise node.error(f"This cannot be computed ({reason}). Check its arguments.") from error


def _to_user(value: Any) -> Any:
    """A user's function gets a Series of its own for each column, and whole numbers as ints."""
    if isinstance(value, Levels):
        if value.labels == LOGICAL and value.codes.min(initial=0) >= 0:
            return pd.Series(value.codes == 1)
        return pd.Series(value.mapped(value.labels, np.array(None)), dtype=object)
    if isinstance(value, np.ndarray) and value.ndim:
        return pd.Series(value, copy=True) if value.ndim == 1 else value.copy()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _from_user(result: Any) -> Vector:
    if isinstance(getattr(result, "dtype", None), pd.CategoricalDtype):
        categorical = pd.Categorical(result)
        return levels_from(categorical.codes, categorical.categories)
    values = np.asarray(result)
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float"):
        return np.where(pd.isna(values), np.nan, values).astype(float)
    if values.dtype.kind == "b":
        return logical(values)
    return _squeezed(values.astype(float)) if values.dtype.kind in "iuf" else as_levels(values.astype(object))
