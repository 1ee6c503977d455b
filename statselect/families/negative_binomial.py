"""Log-linear regression for counts whose variance is μ + μ²/θ. Every model has its own θ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.families.base import Words
from statselect.families.counts import Counts
from statselect.families.estimates import Estimates
from statselect.families.generalised import LARGEST_PREDICTOR
from statselect.notices import Notice
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.newton import LARGEST_NUISANCE
from statselect.numerics.theta import OverdispersedCounts, log_rising


@dataclass(frozen=True)
class NegativeBinomial(Counts):
    name = "negative_binomial"
    words = Words("negative binomial regression", "mean count", "rate ratio", "rate")
    extra_parameters = (1, 0)
    observations = OverdispersedCounts

    # That of one fit, for whoever has the family but not the fit.
    theta: float = np.nan

    def fitted_as(self, model: LinearModel) -> "NegativeBinomial":
        return NegativeBinomial(float(model.nuisance))

    def loss(self, y: np.ndarray, predictor: np.ndarray, mean: np.ndarray, nuisance: Any) -> np.ndarray:
        """Without `log_rising`, which does not depend on the mean."""
        return (y + nuisance) * np.log1p(mean / nuisance) - y * np.minimum(predictor, LARGEST_PREDICTOR)

    def best_loss(self, y: np.ndarray, nuisance: Any) -> np.ndarray:
        return (y + nuisance) * np.log1p(y / nuisance) - special.xlogy(y, y)

    def derivatives(self, y: np.ndarray, mean: np.ndarray, nuisance: Any) -> tuple[np.ndarray, np.ndarray]:
        total = mean + nuisance
        damping = nuisance / total
        return (y - mean) * damping, damping * (y + nuisance) * (mean / total)

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray, nuisance: Any = None) -> np.ndarray:
        theta = self.theta if nuisance is None else nuisance
        counts, codes = np.unique(y, return_inverse=True)
        loss = self.loss(y, predictor, self.mean(predictor), theta) - log_rising(counts, theta)[..., codes]
        return np.maximum(2 * (loss - self.saturated(y)), 0)

    def describe(self, deviance: float, explained: float, estimates: Estimates, design: Design) -> list[str]:
        theta = "infinite" if _is_poisson(estimates) else f"{float(estimates.model.nuisance):.4g}"
        return [*super().describe(deviance, explained, estimates, design), f"θ {theta}"]

    def notices(self, design: Design, estimates: Estimates) -> Iterator[Notice]:
        yield from super().notices(design, estimates)
        if _is_poisson(estimates):
            yield Notice(
                "theta",
                f"{design.formula.response.label} varies no more than a Poisson count, so θ is infinite and "
                'family="poisson" gives the same fit.',
            )

    def statsmodels_family(self) -> Any:
        from statsmodels.genmod.families import NegativeBinomial

        return NegativeBinomial(alpha=1 / self.theta)


def _is_poisson(estimates: Estimates) -> bool:
    return bool(estimates.model.nuisance > LARGEST_NUISANCE / 100)
