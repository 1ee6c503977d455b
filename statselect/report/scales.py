"""How sentences speak of the response, of an error, and of the rows that were held out."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from statselect.families.base import Words
from statselect.fitting.analysis import Analysis
from statselect.formula.logs import Logarithm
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
    # What an effect changes, as in "3% higher price" or "twice the odds".
    changed: str
    # What `predict` gives, as in "the probability that low is 1".
    predicted: str
    loss: str
    # The prediction that uses no term.
    guess: str

    @classmethod
    def of(cls, analysis: Analysis) -> "Scale":
        fit = analysis.fit
        design, words, response = fit.design, fit.family.words, fit.design.formula.response
        label = shortened(plain(response.label), _LONGEST)
        logarithm = Logarithm.of(response.node) if fit.family.link_name == "identity" else None
        outcome, changed = _under_the_logarithm(plain(response.label), response.columns) if logarithm else (label,) * 2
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
        return cls(
            words=words,
            response=label,
            logarithm=logarithm,
            outcome=outcome,
            changed=words.multiplied if words.multiplied and words.multiplied != words.prediction else changed,
            predicted=predicted,
            loss=f"weighted {words.loss}" if weighted else words.loss,
            guess=_guess(analysis),
        )


def _under_the_logarithm(label: str, columns: tuple[str, ...]) -> tuple[str, str]:
    """Of log(days + 1), undoing gives "days", and effects multiply "days + 1"."""
    inner = label[label.rfind("(", 0, label.find(columns[0], label.find("("))) + 1 :].rstrip(") ")
    first = inner.partition(",")[0].strip()
    if len(columns) == 1 and first.removeprefix(columns[0]).strip(" +-.0123456789") == "":
        multiplied = f"{first} + 1" if "log1p(" in label else first
        return shortened(columns[0], _LONGEST), shortened(multiplied, _LONGEST)
    return (f"the value under {shortened(label, _LONGEST)}",) * 2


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
