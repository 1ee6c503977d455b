"""How an error is put into words for each kind of response."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.design.design import Design
from statselect.families.base import Family
from statselect.formula.logs import Logarithm
from statselect.report.words import number, percent, shortened
from statselect.statistics.validation import Validation

# Beside the error of guessing the mean, a mean square this small is rounding.
_ROUNDING = 1e-20


@dataclass(frozen=True)
class Scale:
    response: str
    least_squares: bool
    logarithm: Logarithm | None
    weighted: bool
    # What predictions are of, in a sentence: the column under a logarithm, or the response itself.
    outcome: str
    # The prediction that uses no term.
    guess: str

    @classmethod
    def of(cls, design: Design, family: Family) -> "Scale":
        response = design.formula.response
        logarithm = Logarithm.of(response.node) if family.from_cross_products else None
        label = outcome = shortened(response.label, 80)
        if logarithm is not None:
            inner = response.label[response.label.find("(") + 1 : -1].strip("` ")
            plain = not logarithm.shift and (inner,) == response.columns
            outcome = shortened(inner, 80) if plain else f"the value under {label}"
        guess = "guessing from the offset" if design.formula.offsets else "guessing the mean"
        return cls(label, family.from_cross_products, logarithm, bool(design.log_weight), outcome, guess)

    @property
    def loss(self) -> str:
        return "weighted " * self.weighted + ("mean squared error" if self.least_squares else "mean deviance")

    @property
    def explained(self) -> str:
        return "R²" if self.least_squares else "Deviance explained"

    def typical(self, error: float) -> str:
        """A mean squared error as the size of a miss: in the response's units, or in per cent under a logarithm."""
        if self.logarithm is None:
            return number(np.sqrt(error))
        with np.errstate(over="ignore"):
            share = np.expm1(np.sqrt(error) * self.logarithm.log_of_base)
        return f"{number(100 * share)}%" if share < 10 else f"over {percent(10)}"

    @property
    def typical_definition(self) -> str:
        if self.logarithm is None:
            return f"The typical error is the root of the {self.loss}."
        return f"The typical error is the root of the {self.loss} on the log scale, expressed as a percentage."


def without_rounding(errors: np.ndarray | pd.Series | float, validation: Validation) -> np.ndarray:
    """An exact fit's errors, as the zeros that they are."""
    return np.where(errors < _ROUNDING * validation.baseline_error, 0.0, errors)


def roc_curve(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, float]:
    """The false and true positive rates as the threshold falls, and the area under them. Ties move together."""
    _, level = np.unique(-rows["prediction"].to_numpy(), return_inverse=True)
    weight, actual = rows["weight"].to_numpy(), rows["actual"].to_numpy()
    counts = (np.append(0, np.bincount(level, weight * each).cumsum()) for each in (1 - actual, actual))
    with np.errstate(invalid="ignore"):
        false, true = (each / each[-1] for each in counts)
    return false, true, float(np.trapezoid(true, false))
