"""Each row's share of the hazard in each risk set: a matrix of sets by rows that is applied, never formed."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from statselect.numerics.risk_sets import RiskSets

# Running totals need every risk within exp of this of the greatest in its stratum, or some would underflow.
_WIDEST_RANGE = 300
# They also subtract the rows that have not yet entered, which beyond this range would round the others away.
_WIDEST_RANGE_WITH_LATE_ENTRIES = 18


class RiskShares(Protocol):
    # The logarithm of each risk set's total of weight times exp(predictor).
    log_totals: np.ndarray

    def means(self, values: np.ndarray) -> np.ndarray:
        """From a row of values for each row, their mean in each risk set."""

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value (or a row of values) for each risk set, each row's shares of them, summed."""


def suit_running_totals(sets: RiskSets, relative: np.ndarray) -> bool:
    """`relative` is each predictor less the greatest in its stratum."""
    widest = _WIDEST_RANGE_WITH_LATE_ENTRIES if sets.has_late_entries else _WIDEST_RANGE
    return not relative.min() < -widest


class RunningShares:
    """The quick way, with one scale for a whole stratum."""

    def __init__(self, sets: RiskSets, relative: np.ndarray) -> None:
        self.sets = sets
        self.risk = sets.row_weights * np.exp(relative)
        self.totals = sets.sums(self.risk)
        self.log_totals = np.log(self.totals)

    def means(self, values: np.ndarray) -> np.ndarray:
        sums = self.sets.sums(np.multiply(values, self.risk[:, None], order="C"))
        sums /= self.totals[:, None]
        return sums

    def spread(self, values: np.ndarray) -> np.ndarray:
        return (self.sets.exposures((values.T / self.totals).T).T * self.risk).T


@dataclass(frozen=True)
class Spans:
    """A segment tree over the event times. A row's time at risk is a few whole spans, and a time lies in a few."""

    count: int
    # Each is a pair of arrays: spans and their rows, and times and their spans.
    of_rows: tuple[np.ndarray, np.ndarray]
    of_times: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, sets: RiskSets) -> "Spans":
        """Span k is made of spans 2k and 2k + 1, and the last half of the spans are the single times."""
        times = len(sets.times)
        low = sets.first + times
        high = sets.after + times
        single = np.arange(times) + times
        of_rows = []
        of_times = []
        for level in range(times.bit_length() + 1):
            rows = np.flatnonzero((low < high) & (low % 2 == 1))
            of_rows.append([low[rows], rows])
            rows = np.flatnonzero((low < high) & (high % 2 == 1))
            of_rows.append([high[rows] - 1, rows])
            low = (low + 1) // 2
            high = high // 2
            below = np.flatnonzero(single >> level)
            of_times.append([below, single[below] >> level])
        return cls(2 * times, tuple(np.hstack(of_rows)), tuple(np.hstack(of_times)))


class ScaledShares:
    """For predictors of any range. Each span and each time has a scale of its own, and no sum is a difference."""

    def __init__(self, sets: RiskSets, spans: Spans, predictor: np.ndarray) -> None:
        self.sets = sets
        self._into_spans, span_scales = _scaled(*spans.of_rows, predictor, spans.count)
        self._into_times, time_scales = _scaled(*spans.of_times, span_scales, len(sets.times))
        own_scales = np.where(sets.event, sets.ending.T @ time_scales, np.inf)
        self._ending = sets.ending @ sparse.diags_array(np.exp(predictor - own_scales))
        self._totals = self._sums(sets.row_weights)
        self.log_totals = np.log(self._totals) + time_scales[sets.time_of]

    def means(self, values: np.ndarray) -> np.ndarray:
        return self._sums(values * self.sets.row_weights[:, None]) / self._totals[:, None]

    def spread(self, values: np.ndarray) -> np.ndarray:
        sets = self.sets
        per_risk = values.T / self._totals
        whole = self._into_spans.T @ (self._into_times.T @ sets.by_time(per_risk.T))
        gone = self._ending.T @ sets.by_time((per_risk * sets.fractions).T)
        return ((whole - gone).T * sets.row_weights).T

    def _sums(self, values: np.ndarray) -> np.ndarray:
        sets = self.sets
        at_risk = self._into_times @ (self._into_spans @ values)
        return at_risk[sets.time_of] - ((self._ending @ values)[sets.time_of].T * sets.fractions).T


def _scaled(wholes: np.ndarray, parts: np.ndarray, logs: np.ndarray, count: int) -> tuple[sparse.csr_array, np.ndarray]:
    """A matrix of exp(each part's logarithm, less the greatest in its whole), and those greatest."""
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, wholes, logs[parts])
    entries = np.exp(logs[parts] - greatest[wholes])
    return sparse.csr_array((entries, (wholes, parts)), shape=(count, len(logs))), greatest
