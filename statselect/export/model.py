"""A fitted model's whole calculation, from the data's columns to the prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from statselect.design.terms.encoder import Encoder, Fills
from statselect.export import equation, sql
from statselect.export.arithmetic import Number
from statselect.export.maths import INVERSE_LINKS, OF_ONE_NUMBER
from statselect.export.tree import Expr, call, case, compare, estimate, every, node, shown_as, total
from statselect.export.variables import Variables
from statselect.families.estimates import ALIAS_TOLERANCE, Estimates
from statselect.formula.logs import Logarithm
from statselect.formula.syntax import Call, ungrouped
from statselect.formula.terms import Expression
from statselect.options import require_whole


@dataclass(frozen=True)
class Exported:
    encoder: Encoder
    offsets: Sequence[Expression]
    fills: Fills | None
    estimates: Estimates
    # For each alias, how far the training rows themselves stray from its relation.
    slack: np.ndarray
    link: str
    response: Expression
    event: str | None
    # The response's logarithm, if it is to be undone.
    logarithm: Logarithm | None = None

    @property
    def columns(self) -> list[str]:
        """Those of the data that it reads."""
        return list(dict.fromkeys(name for each in (*self.encoder.expressions, *self.offsets) for name in each.columns))

    @property
    def outcome(self) -> str:
        """What it predicts."""
        response = ungrouped(self.response.node)
        form = response.function if isinstance(response, Call) else ""
        if self.logarithm:
            return self.logarithm.of_what
        if form == "Surv":
            return "relative hazard"
        if self.link != "logit":
            return self.response.label
        return "probability" if form == "cbind" or not self.event else f"P({self.response.label} is {self.event})"

    def to_sql(self, table: str | Sequence[str], dialect: str) -> str:
        return sql.query(self.prediction(), table, dialect)

    def equation(self, digits: int) -> str:
        require_whole("digits", digits, 1, most=17)
        return equation.equation(self.prediction(), self.outcome, self.columns, int(digits))

    def prediction(self) -> Expr:
        """Null in each row that `predict` leaves unscored."""
        variables = Variables(self.encoder, self.offsets, self.fills)
        fitted = self.estimates.model
        terms = variables.terms(fitted.slopes, strict=True)
        value = total([estimate(float(fitted.intercept)), *terms, *variables.offsets])
        if self.link != "identity" or self.logarithm:
            value = INVERSE_LINKS[self.link](node("step", value, value="score"))
        if self.logarithm:
            value = unlogged(value, self.logarithm)
        required = every(*variables.requirements(fitted.slopes), *self._relations_obeyed(variables))
        return shown_as(value, case((required, value)))

    def _relations_obeyed(self, variables: Variables) -> Iterator[Expr]:
        """The training rows say nothing about a row that breaks a relation which they all obey."""
        estimates = self.estimates
        for alias, relation, slack in zip(estimates.aliases, estimates.relations, self.slack, strict=True):
            constant = relation[0]
            weights = np.zeros_like(estimates.model.slopes)
            weights[estimates.columns] = -relation[1:]
            sizes = variables.terms(ALIAS_TOLERANCE * np.abs(weights), absolute=True)
            typical = abs(constant) + np.abs(relation[1:]) @ np.abs(estimates.centre)
            weights[alias] = 1
            miss = total([*variables.terms(weights), -constant])
            yield compare(call("abs", miss), "<=", total([slack + ALIAS_TOLERANCE * typical, *sizes]))


def unlogged(value: Expr, logarithm: Logarithm) -> Expr:
    median = OF_ONE_NUMBER["exp"](Number(value * logarithm.log_of_base)).finite
    return estimate(logarithm.smearing) * median - logarithm.shift
