"""What the families for counts share. Both measure their deviance from the Poisson fit that is exact in every row."""

from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.passes import remembered_sum
from statselect.design.samples.rows import RowSample
from statselect.families.generalised import LogLinear
from statselect.families.responses import require_amounts


class Counts(LogLinear):
    def check_response(self, design: Design) -> None:
        require_amounts(design, self.name, "counts of zero or more", self.allows)

    def allows(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def least_loss(self, y: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return y - y * np.log(y + 1e-300)

    def constant_of(self, rows: RowSample) -> float:
        return float(2 * rows.weights @ (special.gammaln(rows.y + 1) + self.least_loss(rows.y)))

    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        return remembered_sum(sample, self.constant_of)
