"""Log-linear regression for amounts that are often exactly zero, such as a policy's claims in a year."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.families.amounts import Amounts
from statselect.families.base import Words
from statselect.families.estimates import Estimates
from statselect.options import Options


@dataclass(frozen=True)
class Tweedie(Amounts):
    name = "tweedie"
    words = Words("Tweedie regression", "mean", "ratio of means", "mean", tests=("F", "F"))
    options = ("tweedie_power",)
    wanted = "amounts of zero or more"

    power: float = 1.5

    @classmethod
    def of(cls, options: Options) -> "Tweedie":
        return cls(float(options.tweedie_power))

    def allows(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        return mean ** (1 - self.power) * (y / (self.power - 1) + mean / (2 - self.power))

    def least_loss(self, y: np.ndarray) -> np.ndarray:
        return y ** (2 - self.power) / ((self.power - 1) * (2 - self.power))

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        factor = mean ** (1 - self.power)
        return factor * (y - mean), factor * ((self.power - 1) * y + (2 - self.power) * mean)

    def log_variances(self, rows: RowSample) -> float:
        """A zero has a probability and not a density, so it has no part in this."""
        return float(self.power * rows.case_weights @ np.log(np.where(rows.y > 0, rows.y, 1)))

    def is_overdispersed(self, sample: Any, estimates: Estimates) -> bool:
        """Always: among many zeros the mean deviance is far below the dispersion, and only Pearson's will do."""
        return True

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod.families import Tweedie

        return Tweedie(var_power=self.power)
