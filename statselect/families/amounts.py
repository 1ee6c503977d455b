"""What the families for skewed amounts share: a log link, and a variance of φ μ^power whose φ is estimated."""

from abc import abstractmethod
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.passes import remembered_sum
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import ProfiledDispersion
from statselect.families.estimates import Estimates
from statselect.families.generalised import LogLinear
from statselect.families.responses import require_amounts
from statselect.numerics.observations import ScaledObservations
from statselect.options import QUASI_CRITERIA


class Amounts(LogLinear, ProfiledDispersion):
    """The criteria take Nelder and Pregibon's extended quasi-likelihood."""

    weight_types = ("precision", "precision")
    criteria = (*LogLinear.criteria, *QUASI_CRITERIA)
    extra_parameters = (1, 0)
    has_dispersion = True
    observations = ScaledObservations
    # The values that the response may take, in words.
    wanted: str

    @abstractmethod
    def log_variances(self, rows: RowSample) -> float:
        """The sum, over the cases, of the logarithm of the variance function at their own response."""

    def check_response(self, design: Design) -> None:
        found = require_amounts(design, self.name, self.wanted, self.allows)
        if found.least == found.most and not design.formula.offsets:
            label = design.formula.response.label
            raise StatselectError(f"The response {label} does not vary, so there is nothing to model.")

    def estimates(self, sample: Any, terms: np.ndarray) -> Estimates:
        return self.with_pearson_dispersion(sample, super().estimates(sample, terms))

    def likelihood_constant(self, sample: Any, log_weight: float) -> float:
        return super().likelihood_constant(sample, log_weight) + remembered_sum(sample, self.log_variances)

    def describe(self, deviance: float, explained: float, estimates: Estimates, design: Design) -> list[str]:
        figures = super().describe(deviance, explained, estimates, design)
        return figures if estimates.shrunk else [*figures, f"dispersion {estimates.scale:.4g}"]
