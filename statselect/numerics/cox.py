"""Cox's partial likelihood, with Efron's treatment of ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.numerics.matrix import Matrix
from statselect.numerics.objective import Expansion, Objective
from statselect.numerics.risk_sets import RiskSets

# Risks are kept within exp of this of the greatest in their stratum, so that no risk set sums to zero.
_WIDEST_RANGE = 300


@dataclass
class CoxExpansion(Expansion):
    """`working` is each row's expected number of events, and `score` its martingale residual."""

    sets: RiskSets
    # Each row's weight times its relative hazard, and the sum of those in each risk set.
    risk: np.ndarray
    totals: np.ndarray

    def means(self, columns: np.ndarray) -> np.ndarray:
        """The mean of each column in each risk set, weighted by risk: a row for each set."""
        sums = self.sets.sums(np.multiply(columns.T, self.risk[:, None], order="C"))
        sums /= self.totals[:, None]
        return sums

    def shares(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the events of a value for each, times the chance that the event was this row's."""
        per_risk = values.T * (self.sets.weights / self.totals)
        return (self.sets.exposures(per_risk.T).T * self.risk).T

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
        relative = np.maximum(predictor - sets.greatest(predictor), -_WIDEST_RANGE)
        risk = self.weights * np.exp(relative)
        totals = sets.sums(risk)
        if sets.has_late_entries:
            # Rows that have not yet entered are subtracted, which can round a small total away.
            totals = np.maximum(totals, (sets.ending @ risk)[sets.time_of] * (1 - sets.fractions))
        expected = np.maximum(risk * sets.exposures(sets.weights / totals), 0)
        deviance = 2 * float(sets.weights @ np.log(totals) - sets.observed @ relative) - self.constant
        return CoxExpansion(deviance, sets.observed - expected, expected, sets, risk, totals)

    def first_guess(self) -> np.ndarray:
        return self.offset

    def reach(self, changes: np.ndarray) -> np.ndarray:
        return np.ptp(changes, axis=-1)

    def information_slope(self, predictor: np.ndarray, nuisance: float, columns: np.ndarray) -> np.ndarray:
        """The trace is a sum of variances, and a row moves each by its squared distance from the mean, less that."""
        here = self.at(predictor)
        squares = np.einsum("ij,ij->j", columns, columns)
        means = here.means(columns)
        mean_squares = here.means(squares[None])[:, 0]
        by_event = 2 * np.einsum("ij,ij->i", means, means) - mean_squares
        return here.working * squares - 2 * np.einsum("ij,ji->j", columns, here.shares(means)) + here.shares(by_event)

    def cumulative_hazard(self, predictor: np.ndarray) -> np.ndarray:
        """At each event time of each stratum, that of a row whose predictor is 0."""
        sets = self.sets
        steps = sets.by_time(sets.weights / self.at(predictor).totals)
        greatest = np.broadcast_to(sets.greatest(predictor), len(predictor))[sets.first_to_end]
        return sets.accumulate(steps) * np.exp(-greatest)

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
