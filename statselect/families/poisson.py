"""Log-linear regression for counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Model, Words
from statselect.families.estimates import Estimates
from statselect.families.likelihood import Likelihood
from statselect.notices import Notice
from statselect.numerics.dispersion import LEVEL, excess_variation_p_value
from statselect.options import QUASI_CRITERIA

# exp of more than this would overflow in a sum of squares.
_LARGEST_PREDICTOR = 300


class Poisson(Likelihood):
    name = "poisson"
    words = Words("Poisson regression", "mean count", "rate ratio", "rate")
    link_name = "log"
    criteria = (*Likelihood.criteria, *QUASI_CRITERIA)

    def check_response(self, design: Design) -> None:
        rows, name = design.partitions.parts[0], design.formula.response.label
        if design.outcomes:
            raise StatselectError(f'family="poisson" needs counts, but {name} holds labels. Try family="binomial".')
        self.require(design, self.allows(rows.y[rows.used]), "counts of zero or more")
        if not rows.y[rows.used].any():
            raise StatselectError(f"{name} is zero in every row used, so there is nothing to model.")

    def allows(self, y: np.ndarray) -> np.ndarray:
        return y >= 0

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(predictor, _LARGEST_PREDICTOR))

    cumulant = mean

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def conjugate(self, mean: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return mean * np.log(mean + 1e-300) - mean

    def likelihood_constant(self, sample: RowSample, log_weight: float) -> float:
        return float(2 * sample.weights @ (special.gammaln(sample.y + 1) - self.conjugate(sample.y)))

    def estimates(self, sample: RowSample, terms: np.ndarray) -> Estimates:
        estimates = super().estimates(sample, terms)
        return self.with_pearson_dispersion(sample, estimates) if self._varies_more(sample, estimates) else estimates

    def dispersion(self, sample: RowSample, model: Model) -> float:
        return max(self.pearson_dispersion(sample, model.fitted(), model.df), 1.0)

    def is_overdispersed(self, sample: RowSample, estimates: Estimates) -> bool:
        return estimates.scale > 1

    def _varies_more(self, sample: RowSample, estimates: Estimates) -> bool:
        """Events that happen at most once, as beside the logarithm of person-time, cannot."""
        exposure = sample.weights if sample.weight_type == "precision" else np.ones(len(sample))
        if (exposure * sample.y).max() <= 1:
            return False
        parts = [(part.predictor, part.leverage) for part in self.contributions(sample, estimates)]
        predictor, leverage = np.concatenate(parts, axis=1)
        copies = np.ones(len(sample)) if sample.counts is None else sample.counts
        observed, expected = exposure * sample.y, exposure * self.mean(predictor)
        if excess_variation_p_value(observed, expected, np.inf, leverage / copies, copies) >= LEVEL:
            return False
        return self.with_pearson_dispersion(sample, estimates).scale > 1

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
