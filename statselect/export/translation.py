"""A formula's syntax tree as an expression tree. It follows `Evaluator`, with symbols in place of columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from statselect.errors import StatselectError
from statselect.export import functions
from statselect.export.arithmetic import Number
from statselect.export.bases import Basis, ColumnSet
from statselect.export.categories import Category
from statselect.formula import operators
from statselect.formula.evaluation import Evaluator
from statselect.formula.functions import FUNCTIONS
from statselect.formula.syntax import Call, Chain, Group, Literal, Name, Node, Unary, canonical


@dataclass(frozen=True)
class Translator:
    evaluator: Evaluator
    columns: Mapping[str, Number | Category]

    def value(self, node: Node) -> Any:
        match node:
            case Name():
                return self.columns[node.name]
            case Literal():
                return node.value
            case Group():
                return self.value(node.inner)
            case Unary():
                return _applied(functions.unary, operators.unary, node.operator, self.value(node.operand))
            case Chain():
                value = self.value(node.operands[0])
                for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                    value = _applied(functions.binary, operators.binary, operator, value, self.value(operand))
                return value
        assert isinstance(node, Call)
        return self._call(node)

    def _call(self, call: Call) -> Any:
        name = call.function
        if name in self.evaluator.functions:
            raise call.error(
                f"{name} is your own function, which only Python can run. "
                "Compute it as a column of the data, and fit the model to that."
            )
        if not self.evaluator.transform(call):
            arguments = [self.value(argument) for argument in call.arguments]
            keywords = {key.replace(".", "_"): self.value(value) for key, value in call.keywords.items()}
        elif name in functions.LEARNT:
            return self._learnt(call)
        else:
            # What a factor learns is the arguments that it was not given.
            arguments = [self.value(call.arguments[0])]
            keywords = self.evaluator.states[canonical(call)]
        if not any(map(functions.varies, [*arguments, *keywords.values()])):
            with np.errstate(all="ignore"):
                return FUNCTIONS[name](*arguments, **keywords)
        if name == "I":
            return functions.FUNCTIONS[name](*arguments, **keywords)
        try:
            return _by_column(partial(functions.FUNCTIONS[name], **keywords), *arguments)
        except StatselectError as error:
            raise call.error(str(error)) from None

    def _learnt(self, call: Call) -> Any:
        learnt = functions.LEARNT[call.function]
        state = self.evaluator.states[canonical(call)]
        result = _by_column(lambda x: learnt(functions.number(x), state), self.value(call.arguments[0]))
        return Number(result.columns[0]) if isinstance(result, Basis) and result.width == 1 else result


def _applied(on_symbols: Callable[..., Any], on_constants: Callable[..., Any], operator: str, *operands: Any) -> Any:
    if any(map(functions.varies, operands)):
        return _by_column(partial(on_symbols, operator), *operands)
    with np.errstate(all="ignore"):
        return on_constants(operator, *operands)


def _by_column(function: Callable[..., Any], *arguments: Any) -> Any:
    """A function of a basis, as in abs(poly(x, 2)), applies to each of its columns."""
    split = {at: each.columns for at, each in enumerate(arguments) if isinstance(each, Basis)}
    if not split:
        return function(*arguments)
    results = [
        function(*(Number(split[at][column]) if at in split else each for at, each in enumerate(arguments)))
        for column in range(min(map(len, split.values())))
    ]
    return ColumnSet([functions.number(result).finite for result in results])
