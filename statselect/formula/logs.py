"""Recognising a response that is a logarithm, so that it can be undone."""

from dataclasses import dataclass
from math import e, log

import numpy as np
from scipy.special import logsumexp

from statselect.formula.syntax import Call, Chain, Literal, Node, ungrouped

_BASES = {"log": e, "log1p": e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Logarithm:
    """log(x + shift) / `log_of_base`."""

    log_of_base: float
    shift: float
    # What undoing it is multiplied by. 1 gives a median, and `smearing_of` gives the factor for a mean.
    smearing: float = 1.0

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
            return self.smearing * np.exp(values * self.log_of_base) - self.shift

    def smearing_of(self, actual: np.ndarray, fitted: np.ndarray, counts: np.ndarray | None = None) -> float:
        """The factor that makes the fitted values add up to the actual ones, once both are out of the logarithm.

        It is Duan's smearing estimate with each row weighted by its prediction, which keeps totals right when the
        spread changes with the level.
        """
        totals = [logsumexp(values * self.log_of_base, b=counts) for values in (actual, fitted)]
        return float(np.exp(totals[0] - totals[1]))
