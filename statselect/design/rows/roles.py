"""The part that each expression plays: predictor, response, offset, stratum or weight."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from statselect.design.columns.profiles import Profile
from statselect.formula.names import ColumnNames
from statselect.formula.parser import parse_expression
from statselect.formula.syntax import Call, Chain, Node, quote
from statselect.formula.terms import Expression, Formula, expand_formula
from statselect.options import Options

TRIALS = "cbind"
SURVIVAL = "Surv"


@dataclass(frozen=True)
class Roles:
    formula: Formula
    # What gives each row's y: the left side itself, the share of successes of `cbind`, or the status of `Surv`.
    outcome: Expression
    # Successes plus failures, under `cbind`.
    trials: Expression | None
    # "stop" and perhaps "start", under `Surv`.
    times: dict[str, Expression]
    weights_column: str | None
    groups: str | None

    @classmethod
    def of(cls, source: str, names: ColumnNames, options: Options) -> "Roles":
        weights, groups = (None if name is None else names.find(name) for name in (options.weights, options.groups))
        formula = expand_formula(source, names, [name for name in (weights, groups) if name is not None])
        plain = cls(formula, formula.response, None, {}, weights, groups)
        match formula.response.node:
            case Call(function="cbind") as call:
                return plain._with_trials(call, options)
            case Call(function="Surv") as call:
                return plain._with_survival(call)
        return plain if options.event is None else replace(plain, outcome=_as_labels(formula.response))

    def _with_trials(self, call: Call, options: Options) -> "Roles":
        counts = [*call.arguments, *call.keywords.values()]
        if len(counts) != 2:
            raise call.error("cbind takes the successes and the failures, as in cbind(s, n - s).")
        if options.event is not None:
            raise call.error("The event is what the first column counts. Swap the two columns in place of event=.")
        trials = _chained(call, "+", counts)
        share = _chained(call, "/", [counts[0], trials.node])
        return replace(self, outcome=share, trials=trials)

    def _with_survival(self, call: Call) -> "Roles":
        named = [call.keywords[name] for name in ("time", "time2", "event") if name in call.keywords]
        parts = [Expression.of(each) for each in (*call.arguments, *named)]
        if len(parts) not in (2, 3) or len(named) < len(call.keywords):
            raise call.error("Write Surv(time, event), or Surv(start, stop, event).")
        *times, status = parts
        roles = ("start", "stop")[-len(times) :]
        return replace(self, outcome=_as_labels(status), times=dict(zip(roles, times, strict=True)))

    @property
    def response_form(self) -> str | None:
        """TRIALS or SURVIVAL, for a response of several columns."""
        return TRIALS if self.trials else SURVIVAL if self.times else None

    @cached_property
    def weights(self) -> Expression | None:
        given = None if self.weights_column is None else Expression.of(parse_expression(quote(self.weights_column)))
        if given and self.trials:
            return _chained(given.node, "*", [given.node, self.trials.node])
        return given or self.trials

    @cached_property
    def predictors(self) -> list[Expression]:
        return list(dict.fromkeys(chain.from_iterable(self.formula.terms)))

    @property
    def response_parts(self) -> list[Expression]:
        return [self.outcome, *self.times.values()]

    @property
    def required(self) -> list[Expression]:
        """The offsets, the strata and the weights, which are never imputed."""
        return [*self.formula.offsets, *self.formula.strata, *([self.weights] if self.weights else [])]

    @cached_property
    def expressions(self) -> list[Expression]:
        """An expression's index is its position here."""
        return [*self.predictors, *self.response_parts, *self.required]

    @property
    def columns(self) -> list[str]:
        names = [name for expression in self.expressions for name in expression.columns]
        return names if self.groups is None else [*names, self.groups]

    def to_check(self, profile: Profile) -> dict[int, Expression]:
        """The expressions by index, without the predictors that are columns of ordinary numbers."""
        unusual = profile.gaps | profile.suspect | profile.kinds.keys()
        count = len(self.predictors)
        return {
            index: expression
            for index, expression in enumerate(self.expressions)
            if index >= count or not expression.is_column or expression.columns[0] in unusual
        }


def _chained(written: Node, operator: str, operands: list[Node]) -> Expression:
    """Arithmetic that the user did not write. An error in it underlines what they did."""
    return Expression.of(Chain(written.source, written.start, written.end, [operator], operands))


def _as_labels(expression: Expression) -> Expression:
    node = expression.node
    return Expression.of(Call(node.source, node.start, node.end, "factor", [node], {}))
