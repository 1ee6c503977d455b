"""Cox's partial likelihood, with Efron's treatment of ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.numerics.matrix import Matrix
from statselect.numerics.objective import Expansion, Objective
from statselect.numerics.risk_sets import RiskSets
from statselect.numerics.risk_shares import RiskShares, RunningShares, ScaledShares, Spans, suit_running_totals

# Hazards stay finite, so that they can be saved and multiplied by zero.
_LARGEST_LOG_HAZARD = 600


@dataclass
class CoxExpansion(Expansion):
    """`working` is each row's expected number of events, and `score` its martingale residual."""

    sets: RiskSets
    risks: RiskShares

    def means(self, columns: np.ndarray) -> np.ndarray:
        """The mean of each column in each risk set, weighted by risk: a row for each set."""
        return self.risks.means(columns.T)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the events of a value for each, times the chance that the event was this row's."""
        return self.risks.spread((values.T * self.sets.weights).T)

    def squared_distances(self, columns: np.ndarray, means: np.ndarray) -> np.ndarray:
        """`shares` of each row's own squared distance from the `means` of the risk sets."""
        across = np.einsum("ij,ji->j", columns, self.shares(means))
        return self.working * _squared_lengths(columns) - 2 * across + self.shares(_squared_lengths(means.T))

    def information(self, matrix: Matrix) -> np.ndarray:
        means = self.means(matrix.dense())
        means *= np.sqrt(self.sets.weights)[:, None]
        return matrix.gram(self.working) - means.T @ means


class PartialLikelihood(Objective):
    """The deviance is −2 log partial likelihood, less `constant`, which is its value for a perfect ranking."""

    has_intercept = False

    def __init__(self, sets: RiskSets, offset: np.ndarray) -> None:
        self.sets = sets
        self.weights = sets.row_weights
        self.offset = offset

    @cached_property
    def constant(self) -> float:
        sets = self.sets
        tied_weight = (sets.ending @ self.weights)[sets.time_of]
        return float(2 * sets.weights @ np.log(tied_weight * (1 - sets.fractions)))

    def at(self, predictor: np.ndarray, nuisance: float = np.nan) -> CoxExpansion:
        sets = self.sets
        relative = predictor - sets.greatest(predictor)
        risks = self._risks(relative)
        deviance = float(self._deviance(relative, risks.log_totals))
        expected = np.maximum(risks.spread(sets.weights), 0)
        return CoxExpansion(deviance, sets.observed - expected, expected, sets, risks)

    def deviance(self, predictor: np.ndarray, nuisance: float = np.nan) -> float:
        return float(self.deviances(predictor))

    def deviances(self, predictors: np.ndarray) -> np.ndarray:
        """That of each row of `predictors`."""
        sets = self.sets
        relative = predictors - sets.greatest(predictors)
        if suit_running_totals(sets, relative):
            log_totals = np.log(sets.sums(np.ascontiguousarray((self.weights * np.exp(relative)).T)))
        else:
            log_totals = np.apply_along_axis(lambda each: self._risks(each).log_totals, 0, relative.T)
        return self._deviance(relative, log_totals)

    def _deviance(self, relative: np.ndarray, log_totals: np.ndarray) -> np.ndarray:
        return 2 * (self.sets.weights @ log_totals - relative @ self.sets.observed) - self.constant

    def _risks(self, relative: np.ndarray) -> RiskShares:
        if suit_running_totals(self.sets, relative):
            return RunningShares(self.sets, relative)
        return ScaledShares(self.sets, self._spans, relative)

    @cached_property
    def _spans(self) -> Spans:
        return Spans.of(self.sets)

    def first_guess(self) -> np.ndarray:
        return self.offset

    def reach(self, changes: np.ndarray) -> np.ndarray:
        return np.ptp(changes, axis=-1)

    def information_slope(self, predictor: np.ndarray, nuisance: float, columns: np.ndarray) -> np.ndarray:
        """The trace is a sum of variances, and a row moves each by its squared distance from the mean, less that."""
        here = self.at(predictor)
        means = here.means(columns)
        variances = here.means(_squared_lengths(columns)[None])[:, 0] - _squared_lengths(means.T)
        return here.squared_distances(columns, means) - here.shares(variances)

    def leverage(self, predictor: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each row's part of the trace of the information."""
        here = self.at(predictor)
        return np.maximum(here.squared_distances(columns, here.means(columns)), 0)

    def cumulative_hazard(self, predictor: np.ndarray) -> np.ndarray:
        """At each event time of each stratum, that of a row whose predictor is 0."""
        sets = self.sets
        greatest = np.broadcast_to(sets.greatest(predictor), len(predictor))
        log_totals = self._risks(predictor - greatest).log_totals + greatest[sets.first_to_end][sets.time_of]
        return sets.accumulate(sets.by_time(sets.weights * np.exp(np.minimum(-log_totals, _LARGEST_LOG_HAZARD))))

    def schoenfeld_residuals(self, predictor: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A row for each row with an event: its columns, less their means among those at risk."""
        sets = self.sets
        means = self.at(predictor).means(columns)
        at_time = sets.by_time(means) / sets.by_time(np.ones(len(means)))[:, None]
        return (columns.T - sets.ending.T @ at_time)[sets.event]

    def score_residuals(self, predictor: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each row's part of the gradient, with its weight: a row for each row."""
        here = self.at(predictor)
        residuals = here.shares(here.means(columns)) - (columns * here.working).T
        event = self.sets.event
        residuals[event] += self.schoenfeld_residuals(predictor, columns) * self.weights[event, None]
        return residuals


def _squared_lengths(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)
