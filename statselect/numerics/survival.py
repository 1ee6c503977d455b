"""Describing survival times and a Cox model of them: Kaplan-Meier curves, concordance, and proportional hazards."""

from dataclasses import dataclass

import numpy as np

from statselect.numerics.cox import PartialLikelihood
from statselect.numerics.newton import inverse_root
from statselect.numerics.risk_sets import RiskSets


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard of a row whose predictor is 0, at each event time, in order of stratum and then time."""

    strata: np.ndarray
    times: np.ndarray
    hazards: np.ndarray
    # The last time at which any row was followed.
    end: float

    @classmethod
    def of(cls, likelihood: PartialLikelihood, predictor: np.ndarray, stop: np.ndarray) -> "Baseline":
        sets = likelihood.sets
        return cls(sets.time_strata, sets.times, likelihood.cumulative_hazard(predictor), float(stop.max()))

    def survival(self, predictor: np.ndarray, strata: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The chance of outliving each time: a row for each predictor, with the code of its stratum."""
        distinct, rows = np.unique(strata, return_inverse=True)
        hazards = np.zeros((len(distinct), len(times)))
        for row, (low, high) in enumerate(np.searchsorted(self.strata, np.column_stack([distinct, distinct + 1]))):
            passed = np.searchsorted(self.times[low:high], times, side="right")
            hazards[row] = np.append(0, self.hazards[low:high])[passed]
        return np.exp(-np.exp(np.minimum(predictor, 300))[:, None] * hazards[rows])


def kaplan_meier(sets: RiskSets) -> np.ndarray:
    """The share that survives each of `sets.times`, within its stratum."""
    hazards = sets.ending @ sets.row_weights / sets.at_risk(sets.row_weights)
    return np.exp(sets.accumulate(np.log(np.maximum(1 - hazards, 1e-300))))


def concordant_pairs(sets: RiskSets, predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weight of its pairs that the predictor ranks rightly (ties count half), and of all its pairs.

    A pair is an event and a row that outlived it, in one stratum. Harrell's concordance is the ratio of the two sums.
    """
    ranks = np.unique(predictor, return_inverse=True)[1]
    events = np.flatnonzero(sets.event)
    time = sets.after[events] - 1
    # A row outlives the event times from `first` up to, but not including, `outlived`.
    outlived = sets.after - sets.event
    ends = np.concatenate([outlived, sets.first])
    signed = np.concatenate([sets.row_weights, -sets.row_weights])
    right, pairs = _weight_below(-ends, np.tile(ranks, 2), signed, -time, ranks[events])
    as_event = np.zeros((2, len(ranks)))
    as_event[:, events] = right, pairs
    reversed_ranks = ranks.max(initial=0) - ranks
    found = _weight_below(time, reversed_ranks[events], sets.row_weights[events], ends, np.tile(reversed_ranks, 2))
    by_outlived, by_first = np.split(np.array(found), 2, axis=1)
    right, pairs = (as_event + by_outlived - by_first) * sets.row_weights
    return right, pairs


def _weight_below(
    keys: np.ndarray, ranks: np.ndarray, weights: np.ndarray, limits: np.ndarray, own_ranks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Among the points whose key is under each limit: the weight of lower ranks and half that of equal ones, and all.

    The ranks below r are a few aligned blocks, one for each binary digit of r, and each digit costs one sort.
    """
    lowest = min(keys.min(initial=0), limits.min(initial=0))
    span = np.int64(max(keys.max(initial=0), limits.max(initial=0)) - lowest + 1)

    def in_blocks(blocks: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        places = blocks * span + keys - lowest
        order = np.argsort(places)
        totals = np.append(0, np.cumsum(weights[order]))
        low, high = np.searchsorted(places[order], [wanted * span, wanted * span + limits - lowest])
        return totals[high] - totals[low]

    below = in_blocks(ranks, own_ranks) / 2
    for digit in range(int(own_ranks.max(initial=0)).bit_length()):
        block = own_ranks >> digit
        below += (block & 1) * in_blocks(ranks >> digit, block - 1)
    return below, in_blocks(0 * ranks, 0 * own_ranks)


def drift_scores(
    likelihood: PartialLikelihood, predictor: np.ndarray, columns: np.ndarray, pooled: RiskSets
) -> tuple[np.ndarray, np.ndarray]:
    """The score for letting each coefficient drift with time, and its variance: Grambsch and Therneau's test.

    Time is measured as in R's `cox.zph`, by the share that has had the event among the `pooled` rows of all strata.
    """
    sets = likelihood.sets
    here = likelihood.at(predictor)
    clock = 1 - np.append(1, kaplan_meier(pooled))[np.searchsorted(pooled.times, sets.times)]
    clock = clock - np.average(clock, weights=sets.ending @ sets.row_weights)
    means = here.means(columns)

    def information(power: int) -> np.ndarray:
        factor = clock[sets.time_of] ** power
        return (columns * here.shares(factor)) @ columns.T - (means.T * (factor * sets.weights)) @ means

    at_event = (sets.observed * (sets.ending.T @ clock))[sets.event]
    scores = at_event @ likelihood.schoenfeld_residuals(predictor, columns)
    explained = information(1) @ inverse_root(information(0))
    return scores, information(2) - explained @ explained.T
