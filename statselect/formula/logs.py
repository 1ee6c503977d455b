"""Recognising a response that is a logarithm, so that it can be undone."""

from dataclasses import dataclass
from math import e, log

import numpy as np

from statselect.formula.syntax import Call, Chain, Literal, Node, ungrouped

_BASES = {"log": e, "log1p": e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Logarithm:
    """log(x + shift) / `log_of_base`."""

    log_of_base: float
    shift: float

    @classmethod
    def of(cls, node: Node) -> "Logarithm | None":
        match ungrouped(node):
            case Call(function="I", arguments=[inner]):
                return cls.of(inner)
            case Call(function=name, arguments=[inner, *more], keywords=named) if name.removeprefix("np.") in _BASES:
                base, shift = _BASES[name.removeprefix("np.")], float(name.endswith("1p"))
            case _:
                return None
        match [*more, *named.values()]:
            case [Literal(value=float(given))] if given > 1:
                base = given
            case [_, *_]:
                return None
        match ungrouped(inner):
            case Chain(operators=["+"], operands=[_, Literal(value=float(added))] | [Literal(value=float(added)), _]):
                shift += added
            case Chain(operators=["-"], operands=[_, Literal(value=float(taken))]):
                shift -= taken
        return cls(log(base), shift)

    def undo(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(values * self.log_of_base) - self.shift
