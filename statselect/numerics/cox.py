"""Cox's partial likelihood, with Efron's treatment of ties."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.numerics.matrix import Matrix
from statselect.numerics.objective import Expansion, Objective
from statselect.numerics.risk_sets import RiskSets

# Risks are kept within exp of this of the greatest in their stratum, so that no risk set sums to zero.
_WIDEST_RANGE = 300
# A row whose predictor is this far below another's counts for nothing beside it.
_WIDEST_GAP = 50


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
        deviance, risk, totals, _ = self._risks(predictor)
        expected = np.maximum(risk * sets.exposures(sets.weights / totals), 0)
        return CoxExpansion(float(deviance), sets.observed - expected, expected, sets, risk, totals)

    def deviance(self, predictor: np.ndarray, nuisance: float = np.nan) -> float:
        return float(self.deviances(predictor))

    def deviances(self, predictors: np.ndarray) -> np.ndarray:
        """That of each row of `predictors`."""
        return self._risks(predictors)[0]

    def _risks(self, predictors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The deviance, each row's risk, each risk set's total, and the logarithm of the factor that the total lacks.

        Several predictors give a column of each of the last three.
        """
        sets = self.sets
        relative = predictors - sets.greatest(predictors)
        closed = _with_gaps_closed(relative) if relative.min() < -_WIDEST_RANGE else relative
        held = np.maximum(closed, -_WIDEST_RANGE)
        risk = np.ascontiguousarray((self.weights * np.exp(held)).T)
        totals = sets.sums(risk)
        if sets.has_late_entries:
            # Rows that have not yet entered are subtracted, which can round a small total away.
            totals = np.maximum(totals, ((sets.ending @ risk)[sets.time_of].T * (1 - sets.fractions)).T)
        log_totals = np.log(totals)
        lacking = np.zeros_like(totals)
        if closed is not relative:
            # The rows that count for anything in one risk set have all been moved by the same amount.
            moved = relative - closed
            lacking = np.clip(sets.sums(risk * moved.T) / totals, moved.min(), 0)
            log_totals += lacking
            held = held + moved
        return 2 * (sets.weights @ log_totals - held @ sets.observed) - self.constant, risk, totals, lacking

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
        _, _, totals, lacking = self._risks(predictor)
        greatest = np.broadcast_to(sets.greatest(predictor), len(predictor))[sets.first_to_end]
        return sets.accumulate(sets.by_time(sets.weights / totals * np.exp(-lacking - greatest[sets.time_of])))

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


def _with_gaps_closed(relative: np.ndarray) -> np.ndarray:
    """Narrow each wide gap below the greatest, 0, so that one far outlier does not leave all the rest alike."""
    order = np.argsort(-relative, axis=-1)
    falling = np.take_along_axis(relative, order, axis=-1)
    drops = np.maximum(np.diff(falling, axis=-1, prepend=0), -_WIDEST_GAP)
    closed = np.empty_like(relative)
    np.put_along_axis(closed, order, np.cumsum(drops, axis=-1), axis=-1)
    return closed


def _squared_lengths(columns: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", columns, columns)
