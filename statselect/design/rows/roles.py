"""The part that each variable plays: predictor, response, offset, weight or group."""

from dataclasses import dataclass
from functools import cached_property

from statselect.design.columns.profiles import Profile
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Name, quote
from statselect.formula.terms import Expression, Formula, expand_formula
from statselect.options import Options


@dataclass(frozen=True)
class Roles:
    formula: Formula
    weights: Expression | None
    groups: str | None

    @classmethod
    def of(cls, source: str, names: ColumnNames, options: Options) -> "Roles":
        weights, groups = (None if name is None else names.find(name) for name in (options.weights, options.groups))
        formula = expand_formula(source, names, [name for name in (weights, groups) if name is not None])
        return cls(formula, None if weights is None else Expression.of(parse_expression(quote(weights))), groups)

    @cached_property
    def predictors(self) -> list[Expression]:
        return list({expression: None for term in self.formula.terms for expression in term})

    @property
    def required(self) -> list[Expression]:
        """The offsets and the weights, which are never imputed."""
        return [*self.formula.offsets, *([self.weights] if self.weights else [])]

    @cached_property
    def expressions(self) -> list[Expression]:
        """A variable's index is its position here."""
        return [*self.predictors, self.formula.response, *self.required]

    @property
    def columns(self) -> list[str]:
        names = [name for expression in self.expressions for name in expression.columns]
        return names if self.groups is None else [*names, self.groups]

    def to_check(self, profile: Profile) -> dict[int, Expression]:
        """The variables by index, without the predictors that are columns of ordinary numbers."""
        unusual, count = profile.gaps | profile.suspect | profile.kinds.keys(), len(self.predictors)
        return {
            index: expression
            for index, expression in enumerate(self.expressions)
            if index >= count or type(expression.node) is not Name or expression.columns[0] in unusual
        }
