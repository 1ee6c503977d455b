"""How much a term would gain by chance, which is what its charge is counted in.

For well-behaved rows that is the dispersion. It is more for a term that rests on few rows, on rows with large
leave-one-out errors, or on rows that move together: so one rule guards against outliers, unequal variances, sampling
weights, overdispersion, groups and time order.
"""

import numpy as np

from statselect.methods.discovery.cases import Cases
from statselect.methods.discovery.current import Current, Outsiders
from statselect.numerics.compiling import OPTIONS, compiled

# A term's own estimate of its noise is pooled with the dispersion, which counts as this many rows.
PRIOR_ROWS = 8.0
# A term that in effect rests on m rows pays 1 + FEW_ROWS / m times its charge, and is barred below a handful.
FEW_ROWS = 5.0
# The handful, at some numbers of cases in all.
HANDFUL = ([0, 35, 1000, 2000], [0, 3.5, 3.5, 5.5])
_PROHIBITIVE = 1e12
# Leaving a row out inflates its error by more than a new row would show, so part of that is taken back.
TAKEN_BACK = 0.5
_BLOCKS_OF_TIME = 20
_FEWEST_FOR_AN_ENSEMBLE = 60
_MOST_TIED = 0.1


class Noise:
    def __init__(self, cases: Cases) -> None:
        self.copies = cases.copies
        self._per_copy = (1 / self.copies).astype(np.float32)
        self._per_case = (1 / cases.counts).astype(np.float32)
        self.handful = np.interp(cases.counts.sum(), *HANDFUL)
        # Elsewhere ties in the response would be broken by the fitted values, and so by the variables.
        self.has_ranks = cases.family.additive_noise and cases.share_of_commonest_response < _MOST_TIED
        groups = cases.sample.groups
        times = cases.sample.times
        self.clusterings = [] if groups is None else [np.unique(groups[cases.first], return_inverse=True)[1]]
        self.periods = None if times is None else np.unique(times[cases.first], return_inverse=True)[1]
        if self.periods is not None:
            self.clusterings.append(self.periods * _BLOCKS_OF_TIME // (self.periods.max() + 1))

    @property
    def independent(self) -> bool:
        return not self.clusterings

    def suits_an_ensemble(self, variables: int) -> bool:
        """One smooths too little where rows are not independent, or are few."""
        return self.independent and bool(self.copies.sum() >= max(2 * variables, _FEWEST_FOR_AN_ENSEMBLE))

    def of(self, current: Current, outsiders: Outsiders, kept: int) -> np.ndarray:
        """Each column's noise over the dispersion: first the model's, of which some are `kept`, then the outsiders'."""
        inside = len(current.basis)
        # What each column adds to the rest of the model.
        members = current.own_directions.astype(np.float32) @ current.basis
        residual = (current.residual / np.sqrt(current.dispersion)).astype(np.float32)
        by_row = (residual, current.leverage.astype(np.float32), self._per_copy, self._per_case)
        sandwich, classical, rows = np.vstack([_jackknife(members, 0, by_row), _jackknife(outsiders.left, 1, by_row)]).T
        noise = np.maximum((rows * sandwich + PRIOR_ROWS * classical) / (rows + PRIOR_ROWS), 1)
        noise *= (1 + FEW_ROWS / rows) / classical**TAKEN_BACK
        if self.clusterings:
            roots = np.sqrt(current.weights)
            own = np.vstack([members, outsiders.left])
            own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-10
            for clusters in self.clusterings:
                noise = np.maximum(noise, _by_cluster(own, inside, roots, residual, clusters))
            if self.periods is not None:
                noise = np.maximum(noise, _in_series(own, inside, roots, residual, self.periods))
        barred = rows < self.handful
        # Two terms of the model can rest on the few rows where they differ. Only one need leave.
        barred[kept:inside] &= rows[kept:inside] == rows[kept:inside].min(initial=np.inf)
        return np.where(barred | ~np.isfinite(noise), _PROHIBITIVE, noise)


def _jackknife(own: np.ndarray, outside: int, by_row: tuple[np.ndarray, ...]) -> np.ndarray:
    """Each column's jackknife variance, what that would be under equal variances, and its effective number of rows."""
    result = np.empty((len(own), 3))
    if len(own):
        _row_by_row(own, np.float32(outside), by_row, result)
    return result


@compiled("search for terms", **OPTIONS)
def _row_by_row(own, outside, by_row, result):  # type: ignore[no-untyped-def]
    residual, leverage, per_copy, per_case = by_row
    one = np.float32(1)
    least = np.float32(0.01)
    for index in range(len(own)):
        column = own[index]
        square = np.float32(1e-20)
        score = np.float32(0)
        for row in range(len(column)):
            square += column[row] * column[row]
            score += column[row] * residual[row]
        slope = outside * score / square
        per_square = one / square
        sandwich = np.float32(0)
        classical = np.float32(0)
        concentration = np.float32(1e-20)
        for row in range(len(column)):
            share = column[row] * column[row] * per_square
            left_out = one / max(one - leverage[row] - outside * share * per_copy[row], least)
            error = (residual[row] - slope * column[row]) * left_out
            sandwich += share * per_copy[row] * error * error
            classical += share * left_out * left_out
            concentration += share * share * per_case[row]
        result[index, 0] = sandwich
        result[index, 1] = max(classical, one)
        result[index, 2] = 1 / concentration


def _totals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(codes, each) for each in values]).reshape(len(values), codes.max() + 1)


def _by_cluster(
    own: np.ndarray, inside: int, roots: np.ndarray, residual: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """The larger of the clustered jackknife, and what a random effect for each cluster would give."""
    shares = _totals(own**2, clusters)
    scores = _totals(own * residual, clusters)
    scores[inside:] -= shares[inside:] * scores[inside:].sum(axis=1, keepdims=True)
    jackknife = ((scores / np.maximum(1 - shares, 0.01)) ** 2).sum(axis=1)
    sizes = np.bincount(clusters, roots**2)
    sums = np.bincount(clusters, roots * residual)
    between = max((sums**2 / np.maximum(sizes, 1e-30) - 1).sum() / sizes.sum(), 0)
    random_effect = 1 + between * (_totals(own * roots, clusters) ** 2).sum(axis=1)
    return np.maximum(jackknife, random_effect) * (1 + FEW_ROWS * (shares**2).sum(axis=1))


def _in_series(
    own: np.ndarray, inside: int, roots: np.ndarray, residual: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """The inflation of a slope's variance where both the column and the errors are first-order autoregressions."""
    series = _totals(own * roots, periods)
    errors = np.tile(np.bincount(periods, residual * roots), (len(own), 1))
    # A step that has yet to enter is no autocorrelation.
    errors[inside:] -= (own[inside:] @ residual)[:, None] * series[inside:]
    joint = np.clip(_autocorrelations(series) * _autocorrelations(errors), 0, 1 - 1 / series.shape[1])
    return (1 + joint) / (1 - joint)


def _autocorrelations(series: np.ndarray) -> np.ndarray:
    return (series[:, 1:] * series[:, :-1]).sum(axis=1) / ((series**2).sum(axis=1) + 1e-30)
