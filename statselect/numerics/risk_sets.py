"""Who is at risk at each event, as two linear maps: sums over the rows at risk, and sums over a row's time at risk.

Event times are numbered by stratum and then by time, so a row is at risk for a run of consecutive numbers, and either
sum is a running total. Each event has a risk set. Of d events at one time, the j-th counts the tied rows 1 − j/d
times, as Efron proposed.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

# Times this close, relative to their size, differ by rounding alone. R's survival package ties them too.
_SAME_TIME = 1.5e-8


class RiskSets:
    def __init__(
        self,
        stop: np.ndarray,
        event: np.ndarray,
        weights: np.ndarray,
        start: np.ndarray | None = None,
        strata: np.ndarray | None = None,
        counted: bool = False,
    ) -> None:
        """A row is at risk after `start`, up to and at `stop`. If `counted`, a weight is a number of like rows."""
        rows = len(stop)
        self.event = event.astype(bool)
        self.row_weights = weights
        self.observed = weights * self.event
        self.strata = np.zeros(rows, dtype=np.intp) if strata is None else strata.astype(np.intp)
        distinct, ranks = _tied_ranks(stop if start is None else np.concatenate([stop, start]))
        base = self.strata * np.int64(len(distinct) + 1)
        keys, first_rows = np.unique((base + ranks[:rows] + 1)[self.event], return_index=True)
        # For each event time: a row that ends then, the time, and its stratum.
        self.first_to_end = np.flatnonzero(self.event)[first_rows]
        self.times = distinct[ranks[self.first_to_end]]
        self.time_strata = self.strata[self.first_to_end]
        # A row is at risk at the event times from `first` up to, but not including, `after`.
        opening = np.searchsorted(keys, base)
        self.after = np.searchsorted(keys, base + ranks[:rows] + 1, side="right")
        self.first = opening if start is None else np.searchsorted(keys, base + ranks[rows:] + 1, side="right")
        self.first = np.minimum(self.first, self.after - self.event)
        late = (self.first > opening) & (self.after > self.first)
        self.has_late_entries = bool(late.any())
        self.ending = self._marks(self.event, self.after)
        self._changes = self._marks(self.after > self.first, self.after) - self._marks(late, self.first)
        self._changes_by_row = self._changes.T.tocsr()

        ties = np.rint(self.ending @ (weights if counted else np.ones(rows))).astype(np.intp)
        self._first_sets = np.cumsum(ties) - ties
        # For each risk set: the number of its time, the share of the tied rows that has gone, and its weight.
        self.time_of = np.repeat(np.arange(len(ties)), ties)
        self.fractions = (np.arange(ties.sum()) - self._first_sets[self.time_of]) / ties[self.time_of]
        self.weights = (self.ending @ weights / ties)[self.time_of]
        self._has_ties = len(self.time_of) > len(ties)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From a value (or a row of values) for each row, their sum in each risk set."""
        at_risk = self.at_risk(values)
        if not self._has_ties:
            return at_risk
        sums = at_risk[self.time_of]
        later, times, ending = self._later_ties
        sums[later] -= ((ending @ values)[times].T * self.fractions[later]).T
        return sums

    @cached_property
    def _later_ties(self) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        """The sets that some tied rows have left; each one's place among the tied times; and `ending` for those."""
        later = np.flatnonzero(self.fractions)
        tied, places = np.unique(self.time_of[later], return_inverse=True)
        return later, places, sparse.csr_array(self.ending)[tied]

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """As `sums`, for each event time."""
        return self.accumulate(self._changes @ values, backwards=True)

    def exposures(self, values: np.ndarray) -> np.ndarray:
        """From a value (or a row of values) for each risk set, the sum over those that each row is in."""
        exposed = self._changes_by_row @ self.accumulate(self.by_time(values))
        if not self._has_ties:
            return exposed
        return exposed - self._ending_by_row @ self.by_time((values.T * self.fractions).T)

    def by_time(self, values: np.ndarray) -> np.ndarray:
        """Sum over the risk sets of each event time."""
        return np.add.reduceat(values, self._first_sets) if self._has_ties else values

    def accumulate(self, values: np.ndarray, backwards: bool = False) -> np.ndarray:
        """Running totals over the event times, begun afresh in each stratum so that none rounds another away."""
        way = slice(None, None, -1 if backwards else 1)
        totals = np.empty_like(values)
        if not self.stratified:
            np.cumsum(values[way], axis=0, out=totals[way])
            return totals
        for times in self._times_by_stratum:
            totals[times[:, way]] = np.cumsum(values[times[:, way]], axis=1)
        return totals

    def greatest(self, values: np.ndarray) -> np.ndarray:
        """For each row, the greatest value in its stratum. The rows lie along the last axis."""
        if not self.stratified:
            return values.max(axis=-1, keepdims=True)
        order, starts, place = self._rows_by_stratum
        return np.maximum.reduceat(values.take(order, axis=-1), starts, axis=-1).take(place, axis=-1)

    def centre_together(self, columns: np.ndarray) -> None:
        """Centre each column, in place, within the sets of rows that risk sets link. Rows in none become 0."""
        rows = np.flatnonzero(self.after > self.first)
        times = len(self.times) + 1
        spanning = np.bincount(self.first[rows] + 1, minlength=times) - np.bincount(self.after[rows], minlength=times)
        linked = np.unique(np.cumsum(np.cumsum(spanning) == 0)[self.first[rows]], return_inverse=True)[1]
        sizes = np.bincount(linked)
        for column in columns:
            inside = column[rows]
            # The second pass removes the rounding of the first, which would pass for variation.
            for _ in range(2):
                inside -= (np.bincount(linked, inside) / sizes)[linked] if len(sizes) != 1 else inside.mean()
            column[:] = 0
            column[rows] = inside

    @cached_property
    def stratified(self) -> bool:
        return bool(self.strata.any())

    @cached_property
    def _rows_by_stratum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows in order of stratum, where each stratum starts, and the place of each row's among those present."""
        _, place, sizes = np.unique(self.strata, return_inverse=True, return_counts=True)
        return np.argsort(place, kind="stable"), np.cumsum(sizes) - sizes, place

    @cached_property
    def _ending_by_row(self) -> sparse.csr_array:
        return self.ending.T.tocsr()

    @cached_property
    def _times_by_stratum(self) -> list[np.ndarray]:
        """A row of event times for each stratum, with the strata that have equally many in one array."""
        _, starts, lengths = np.unique(self.time_strata, return_index=True, return_counts=True)
        return [starts[lengths == length, None] + np.arange(length) for length in np.unique(lengths)]

    def _marks(self, marked: np.ndarray, after: np.ndarray) -> sparse.csr_array:
        """A matrix of event times by rows, with a 1 for each marked row at the time before its `after`."""
        rows = np.flatnonzero(marked)
        return sparse.csr_array((np.ones(len(rows)), (after[rows] - 1, rows)), shape=(len(self.times), len(marked)))


def _tied_ranks(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the position of each time among them."""
    distinct, ranks = np.unique(times, return_inverse=True)
    typical = np.abs(distinct - distinct[:1]).mean() if len(distinct) else 0.0
    new = np.diff(distinct, prepend=-np.inf) > _SAME_TIME * typical
    return distinct[new], (np.cumsum(new) - 1)[ranks]
