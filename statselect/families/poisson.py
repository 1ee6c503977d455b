"""Log-linear regression for counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.passes import at_hand
from statselect.design.samples.rows import RowSample
from statselect.families.base import Model, Words
from statselect.families.counts import Counts
from statselect.families.estimates import Estimates
from statselect.notices import Notice
from statselect.numerics.dispersion import LEVEL, excess_variation_p_value
from statselect.numerics.observations import CanonicalObservations
from statselect.options import QUASI_CRITERIA


class Poisson(Counts):
    name = "poisson"
    words = Words("Poisson regression", "mean count", "rate ratio", "rate")
    criteria = (*Counts.criteria, *QUASI_CRITERIA)
    observations = CanonicalObservations

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        return mean - y * predictor

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        return y - mean, mean

    def estimates(self, sample: Any, terms: np.ndarray) -> Estimates:
        estimates = super().estimates(sample, terms)
        if not self._varies_more(at_hand(sample), estimates):
            return estimates
        widened = self.with_pearson_dispersion(sample, estimates)
        return widened if widened.scale > 1 else estimates

    def dispersion(self, sample: Any, model: Model) -> float:
        return max(self.pearson_dispersion(sample, model.fitted(), model.df), 1.0)

    def is_overdispersed(self, sample: Any, estimates: Estimates) -> bool:
        return estimates.scale > 1

    def _varies_more(self, sample: RowSample, estimates: Estimates) -> bool:
        """Events that happen at most once, as beside the logarithm of person-time, cannot."""
        exposure = sample.weights if sample.weight_type == "precision" else np.ones(len(sample))
        if (exposure * sample.y).max() <= 1:
            return False
        predictor, leverage = self.predictor_and_leverage(sample, estimates)
        copies = np.ones(len(sample)) if sample.counts is None else sample.counts
        observed = exposure * sample.y
        expected = exposure * self.mean(predictor)
        return excess_variation_p_value(observed, expected, np.inf, leverage / copies, copies) < LEVEL

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        yield from super().notices(design, estimates)
        if estimates.scale > 1 and not estimates.shrunk:
            yield Notice(
                "overdispersion",
                f"{design.formula.response.label} is overdispersed, varying {estimates.scale:.3g} times as much as a "
                'Poisson count. The standard errors allow for it, and family="negative_binomial" would model it.',
                serious=True,
            )

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod.families import Poisson

        return Poisson()
