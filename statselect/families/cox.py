"""Cox's proportional hazards model. A row's `y` is 1 if it ends in an event, and its times are among its extras."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, counted, listing
from statselect.families.base import Contributions, Model, Words
from statselect.families.estimates import Estimates
from statselect.families.generalised import LARGEST_PREDICTOR
from statselect.families.likelihood import Likelihood
from statselect.families.survival import risk_sets
from statselect.formula.values import LOGICAL
from statselect.numerics.cox import PartialLikelihood
from statselect.numerics.cross_products import CrossProducts
from statselect.numerics.fitter import DirectFitter
from statselect.numerics.glm import GeneralisedLinear
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.matrix import Dense
from statselect.numerics.survival import Baseline

# The censored and the event, in the codings that R reads.
_STATUSES = (LOGICAL, ("0", "1"), ("1", "2"))


class Cox(Likelihood):
    name = "cox"
    words = Words(
        "Cox regression",
        "relative hazard",
        "hazard ratio",
        "hazard",
        loss="mean partial-likelihood deviance",
    )
    link_name = "log"
    responses = ("Surv",)
    automatic_for = ("Surv",)
    weight_types = ("count", "count")
    # The intercept only centres the predictor, so it is taken back out of the count.
    extra_parameters = (-1, 0)
    metrics = ("concordance",)
    has_intercept = False
    has_times = True
    has_events = True

    def check_response(self, design: Design) -> None:
        rows = design.partitions.parts[0]
        status = design.roles.outcome.label
        if design.outcomes not in _STATUSES:
            last = design.outcomes[-1]
            event = last if last.lstrip("-").isdigit() else repr(last)
            raise StatselectError(
                f"The status {status} holds {listing(map(repr, design.outcomes), 5)}, and Surv needs 0 and 1, 1 and 2, "
                f"or False and True. Name the event, as in Surv(time, {status} == {event})."
            )
        if not rows.y[rows.used].any():
            raise StatselectError(f"{design.formula.response.label} has no event in the rows used: all are censored.")
        if "start" in rows.extras and len(wrong := rows.used[(rows.extras["start"] >= rows.extras["stop"])[rows.used]]):
            start, stop = (rows.extras[name][wrong[0]] for name in ("start", "stop"))
            raise StatselectError(
                f"{design.formula.response.label} must stop after it starts, but row {rows.index[wrong[0]]} runs from "
                f"{start:g} to {stop:g}. Correct or drop the {counted(len(wrong), 'such row')}."
            )
        if not design.formula.intercept:
            raise StatselectError("A Cox model has a baseline hazard and no intercept to remove. Drop the 0 or the -1.")

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(predictor, LARGEST_PREDICTOR))

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def mean_slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def objective(self, sample: RowSample) -> PartialLikelihood:
        return PartialLikelihood(risk_sets([sample]), sample.offset)

    def empty_model(self, sample: RowSample) -> GeneralisedLinear:
        """Only differences among rows that are at risk together tell anything, so only they count towards the rank."""
        objective = self.objective(sample)
        columns = np.ascontiguousarray(sample.columns())
        mean = columns @ sample.weights / sample.total_weight
        objective.sets.centre_together(columns)
        products = replace(CrossProducts.of(columns.copy(), sample.weights), mean=mean, coarse=sample.layout.coarse)
        return GeneralisedLinear(partial(_fitter, objective, columns), products, sample.layout.blocks, True)

    def null_model(self, sample: RowSample) -> LinearModel:
        return LinearModel.of(0.0, np.zeros(sample.width))

    def working(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        expansion = self.objective(sample).at(predictor)
        return expansion.score, np.maximum(expansion.working, 1e-12 * sample.weights)

    def unit_deviance(self, y: np.ndarray, predictor: np.ndarray) -> np.ndarray:
        raise NotImplementedError("A partial likelihood is not a sum over rows. Use `losses`.")

    def expected(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        """The events expected in each row's time at risk. What is left of `y` is the martingale residual."""
        return self.working(sample, predictor, model)[1] / sample.weights

    def deviance_residuals(self, sample: RowSample, predictor: np.ndarray, model: LinearModel) -> np.ndarray:
        expected = self.expected(sample, predictor, model)
        return np.sign(sample.y - expected) * np.sqrt(2 * sample.weights * special.kl_div(sample.y, expected))

    def losses(self, held_out: RowSample, models: LinearModel) -> np.ndarray:
        """What the held-out rows add to the deviance of the training rows, as Verweij and van Houwelingen proposed."""
        if (training := held_out.training) is None:
            return self.objective(held_out).deviances(held_out.predictor(models))
        known = training.predictor(models)
        both = np.concatenate([known, held_out.predictor(models)], axis=-1)
        together = PartialLikelihood(risk_sets([training, held_out]), np.zeros(both.shape[-1]))
        return together.deviances(both) - self.objective(training).deviances(known)

    def contributions(self, sample: RowSample, estimates: Estimates) -> Iterator[Contributions]:
        """A row's coordinates point along its score residual, and their squared length is its leverage."""
        objective = self.objective(sample)
        predictor = sample.predictor(estimates.model)
        whitened = estimates.unscaled().standardised(sample.some_columns(estimates.columns)).T
        scores = objective.score_residuals(predictor, whitened)
        martingale, information = self.working(sample, predictor, estimates.model)
        lengths = np.linalg.norm(scores, axis=1)
        leverage = objective.leverage(predictor, whitened)
        pearson = np.copysign(lengths / np.sqrt(np.maximum(leverage, 1e-100)), martingale)
        pearson = np.where(lengths > 0, pearson, martingale / np.sqrt(information))
        yield Contributions(sample, predictor, pearson, scores / np.where(lengths > 0, pearson, 1.0)[:, None])

    def baseline(self, sample: RowSample, model: LinearModel) -> Baseline:
        return Baseline.of(self.objective(sample), sample.predictor(model), sample.extras["stop"])

    def likelihood_constant(self, sample: RowSample, log_weight: float) -> float:
        return self.objective(sample).constant

    def dispersion(self, sample: RowSample, model: Model) -> float:
        return 1.0

    def information_size(self, sample: RowSample, cases: float) -> float:
        """The events. With fewer than three, BIC would charge nothing for a term."""
        return max(float(sample.weights @ sample.y), 3.0)

    def describe(self, deviance: float, explained: float, estimates: Estimates, design: Design) -> list[str]:
        rows = design.partitions.parts[0]
        counts = rows.weights[rows.used] if rows.weights is not None and design.weight_type == "count" else 1
        events = counted(round((counts * rows.y[rows.used]).sum()), "event")
        return [*super().describe(deviance, explained, estimates, design), events]

    def statsmodels_result(
        self, sample: RowSample, endog: Any, exog: Any, params: np.ndarray, root: np.ndarray, scale: float
    ) -> Any:
        from statselect.families.phreg import phreg_result

        return phreg_result(sample, endog.name, exog, params, root @ root.T)


def _fitter(objective: PartialLikelihood, centred: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> DirectFitter:
    return DirectFitter(objective, Dense.standardised(centred, 0 * centre, spread), len(centred))
