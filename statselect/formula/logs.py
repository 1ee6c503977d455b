"""Recognising a response that is a logarithm, so that it can be undone."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from math import e, log

import numpy as np

from statselect.errors import StatselectError
from statselect.formula.syntax import Call, Chain, Literal, Node, ungrouped
from statselect.formula.terms import Expression

_BASES = {"log": e, "log1p": e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Logarithm:
    """log(x + shift) / `log_of_base`."""

    log_of_base: float
    shift: float
    # What undoing it is multiplied by. 1 gives a median, and the smearing factor a mean.
    smearing: float = 1.0
    # How the formula spells x.
    of_what: str = field(default="", compare=False)

    @classmethod
    def of(cls, node: Node) -> "Logarithm | None":
        match ungrouped(node):
            case Call(function="I", arguments=[inner]):
                return cls.of(inner)
            case Call(function=name, arguments=[inner, *more], keywords=named) if name.removeprefix("np.") in _BASES:
                base = _BASES[name.removeprefix("np.")]
                shift = float(name.endswith("1p"))
            case _:
                return None
        match [*more, *named.values()]:
            case [Literal(value=float(given))] if given > 1:
                base = given
            case [_, *_]:
                return None
        match ungrouped(inner):
            case Chain(operators=["+"], operands=[x, Literal(value=float(added))] | [Literal(value=float(added)), x]):
                shift += added
            case Chain(operators=["-"], operands=[x, Literal(value=float(taken))]):
                shift -= taken
            case x:
                pass
        return cls(log(base), shift, of_what=x.text)

    def undo(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.smearing * np.exp(values * self.log_of_base) - self.shift


def undoing(response: Expression, original_scale: object, smearing: float | None) -> Logarithm | None:
    """The logarithm that the option `original_scale` asks to undo, if it asks."""
    if not isinstance(original_scale, Hashable) or original_scale not in (None, False, True, "median", "mean"):
        raise StatselectError(f'original_scale must be False, True (for the median) or "mean"; got {original_scale!r}.')
    if not original_scale:
        return None
    logarithm = Logarithm.of(response.node)
    if logarithm is None:
        raise StatselectError(f"original_scale undoes a logarithm, and the response {response.label} is not one.")
    if original_scale != "mean":
        return logarithm
    if smearing is None:
        raise StatselectError('This model lacks the factor that original_scale="mean" needs. Fit and save it again.')
    return replace(logarithm, smearing=smearing)
