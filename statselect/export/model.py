"""A fitted model's whole calculation, from the data's columns to the prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from statselect.design.terms.encoder import Encoder, Fills
from statselect.export.maths import INVERSE_LINKS
from statselect.export.tree import Expr, call, case, compare, estimate, every, node, shown_as, total
from statselect.export.variables import Variables
from statselect.formula.logs import Logarithm
from statselect.formula.terms import Expression


@dataclass(frozen=True)
class Relation:
    """The training rows all have `weights @ x` equal to `constant`, and say nothing about a row that does not.

    A row may miss by `slack`, and by `tolerances @ |x|` more.
    """

    weights: np.ndarray
    constant: float
    slack: float
    tolerances: np.ndarray


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    offsets: Sequence[Expression]
    fills: Fills | None
    intercept: float
    # One for each of the encoder's design columns.
    slopes: np.ndarray
    link: str
    # What is predicted, in words or in the formula's spelling.
    outcome: str
    relations: Sequence[Relation] = field(default_factory=tuple)
    # The response's logarithm, if it is to be undone.
    logarithm: Logarithm | None = None

    def prediction(self) -> Expr:
        """Null in each row that `predict` leaves unscored."""
        variables = Variables(self.encoder, self.offsets, self.fills)
        value = total([estimate(self.intercept), *variables.terms(self.slopes, strict=True), *variables.offsets])
        if self.link != "identity" or self.logarithm:
            value = INVERSE_LINKS[self.link](node("step", value, value="score"))
        if self.logarithm:
            value = unlogged(value, self.logarithm)
        required = every(*variables.requirements(self.slopes), *self._obeyed(variables))
        return shown_as(value, case((required, value)))

    def _obeyed(self, variables: Variables) -> Iterator[Expr]:
        for relation in self.relations:
            miss = total([*variables.terms(relation.weights), -relation.constant])
            allowed = total([relation.slack, *variables.terms(relation.tolerances, absolute=True)])
            yield compare(call("abs", miss), "<=", allowed)


def unlogged(value: Expr, logarithm: Logarithm) -> Expr:
    return estimate(logarithm.smearing) * INVERSE_LINKS["log"](value * logarithm.log_of_base) - logarithm.shift
