"""How sentences speak of the response, of an error, and of the rows that were held out."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from statselect.families.base import Words
from statselect.fitting.analysis import Analysis
from statselect.formula.logs import Logarithm
from statselect.formula.syntax import Call, Chain, Literal, Node, ungrouped
from statselect.report.words import plain, shortened
from statselect.statistics.validation import Validation

# Beside the error of guessing the mean, a mean square this small is rounding.
_ROUNDING = 1e-20
_LONGEST = 80


@dataclass(frozen=True)
class Scale:
    words: Words
    # The left side of the formula.
    response: str
    logarithm: Logarithm | None
    # What is predicted, once any logarithm is undone.
    outcome: str
    # What a held-out miss is measured in. That undoes a logarithm even under a log link, where effects do not.
    own_units: str
    # What an effect changes, as in "3% higher price" or "twice the odds".
    changed: str
    # What `predict` gives, as in "the probability that low is 1".
    predicted: str
    loss: str
    # What importance is a share of.
    explained: str
    # The prediction that uses no term.
    guess: str

    @classmethod
    def of(cls, analysis: Analysis) -> "Scale":
        fit = analysis.fit
        design = fit.design
        words = fit.family.words
        response = fit.design.formula.response
        label = shortened(plain(response.label), _LONGEST)
        logarithm = fit.logarithm
        outcome, changed = _under_the_logarithm(response.node) if logarithm else (label, label)
        own_units = _under_the_logarithm(response.node)[0] if Logarithm.of(response.node) else label
        predicted = outcome
        if fit.event is not None:
            of_trials = design.weight_type == "trials"
            event = "of a success in each trial" if of_trials else f"that {label} is {shortened(fit.event, _LONGEST)}"
            if label.startswith("I(") and fit.event == "True":
                outcome = label[2:-1]
                event = f"that {outcome}"
            predicted = f"the {words.prediction} {event}"
        elif fit.family.has_times:
            predicted = f"the {words.prediction} of the event in {label}"
        weighted = design.roles.weights is not None and design.weight_type in ("precision", "sampling")
        variation = "variation" if design.formula.intercept else "variation about zero"
        return cls(
            words=words,
            response=label,
            logarithm=logarithm,
            outcome=outcome,
            own_units=own_units,
            changed=words.multiplied if words.multiplied and words.multiplied != words.prediction else changed,
            predicted=predicted,
            loss=f"weighted {words.loss}" if weighted else words.loss,
            explained=variation if fit.family.additive_noise else "variation (measured by deviance)",
            guess=_guess(analysis),
        )


def _under_the_logarithm(node: Node) -> tuple[str, str]:
    """Of log(days + 1), undoing gives "days", and effects multiply "days + 1"."""
    call = ungrouped(node)
    assert isinstance(call, Call)
    inner = call.arguments[0]
    if call.function == "I":
        return _under_the_logarithm(inner)
    outcome = inner
    match ungrouped(inner):
        case Chain(operators=["+" | "-"], operands=[shifted, Literal()]):
            outcome = shifted
        case Chain(operators=["+"], operands=[Literal(), shifted]):
            outcome = shifted
    multiplied = f"{inner.text} + 1" if call.function.endswith("1p") else inner.text
    return shortened(plain(outcome.text), _LONGEST), shortened(plain(multiplied), _LONGEST)


def _guess(analysis: Analysis) -> str:
    if analysis.fit.design.formula.offsets:
        return "guessing from the offset"
    return "treating all rows alike" if analysis.fit.family.has_times else "guessing the mean"


def unseen(analysis: Analysis) -> str:
    """The rows that a held-out error speaks for, after "on"."""
    scheme = analysis.scheme()
    if not isinstance(scheme.form, Real) and scheme.form != "loo":
        return "held-out rows"
    groups = analysis.frame.design.roles.groups
    if scheme.whole_groups is not None and groups is not None:
        return f"{'later rows of ' if scheme.timed else ''}new groups of {shortened(plain(groups), _LONGEST)}"
    if scheme.timed:
        return "later rows"
    return "new rows of the same groups" if scheme.within_groups else "new rows"


def without_rounding(errors: np.ndarray | pd.Series | float, validation: Validation) -> np.ndarray:
    """An exact fit's errors, as the zeros that they are."""
    return np.where(errors < _ROUNDING * validation.baseline_error, 0.0, errors)
