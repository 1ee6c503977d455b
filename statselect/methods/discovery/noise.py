"""How much a term would gain by chance, which is what its charge is counted in.

For well-behaved rows that is the dispersion. It is more for a term that rests on few rows, on rows with large
leave-one-out errors, or on rows that move together: so one rule guards against outliers, unequal variances, sampling
weights, overdispersion, groups and time order.
"""

import numpy as np

from statselect.methods.discovery.cases import Cases
from statselect.methods.discovery.current import Current
from statselect.numerics.compiling import OPTIONS, compiled

# A term's own estimate of its noise is pooled with the dispersion, which counts as this many rows.
PRIOR_ROWS = 8.0
# A term that in effect rests on m rows pays 1 + FEW_ROWS / m times its charge, and is barred below a HANDFUL.
FEW_ROWS = 5.0
HANDFUL = 3.5
_PROHIBITIVE = 1e12
# Leaving a row out inflates its error by more than a new row would show, so part of that is taken back.
TAKEN_BACK = 0.5
_BLOCKS_OF_TIME = 20


class Noise:
    def __init__(self, cases: Cases) -> None:
        self.copies = cases.copies
        self.scarcity = (self.copies / cases.counts).astype(np.float32)
        self.handful = min(HANDFUL, cases.counts.sum() / 10)
        groups = cases.sample.groups
        times = cases.sample.times
        self.clusterings = [] if groups is None else [np.unique(groups[cases.first], return_inverse=True)[1]]
        self.periods = None if times is None else np.unique(times[cases.first], return_inverse=True)[1]
        if self.periods is not None:
            self.clusterings.append(self.periods * _BLOCKS_OF_TIME // (self.periods.max() + 1))

    @property
    def independent(self) -> bool:
        return not self.clusterings

    def of(self, columns: np.ndarray, kept: int, inside: int, current: Current) -> np.ndarray:
        """Each column's noise over the dispersion. The first few columns are `inside` the model, or even `kept`."""
        basis = current.basis.astype(np.float32)
        weights = current.weights.astype(np.float32)
        # What each column adds to the rest of the model.
        own = np.empty_like(columns)
        own[:inside] = current.own_directions.astype(np.float32) @ basis
        own[inside:] = columns[inside:] - (columns[inside:] @ (basis * weights).T) @ basis
        residual = (current.residual / np.sqrt(current.dispersion)).astype(np.float32)
        single = (current.leverage.astype(np.float32), (1 / self.copies).astype(np.float32))
        sandwich, classical, rows = result = np.empty((3, len(own)))
        _row_by_row(own, inside, weights, residual, *single, self.scarcity, result)
        noise = np.maximum((rows * sandwich + PRIOR_ROWS * classical) / (rows + PRIOR_ROWS), 1)
        noise *= (1 + FEW_ROWS / rows) / classical**TAKEN_BACK
        if self.clusterings:
            own /= np.sqrt(own**2 @ weights + 1e-20)[:, None]
            for clusters in self.clusterings:
                noise = np.maximum(noise, _by_cluster(own, inside, weights, residual, clusters))
        if self.periods is not None:
            noise = np.maximum(noise, _in_series(own, weights, residual, self.periods))
        barred = rows < self.handful
        # Two terms of the model can rest on the few rows where they differ. Only one need leave.
        barred[kept:inside] &= rows[kept:inside] == rows[kept:inside].min(initial=np.inf)
        return np.where(barred | ~np.isfinite(noise), _PROHIBITIVE, noise)


@compiled("jackknife of terms", **OPTIONS)
def _row_by_row(own, inside, weights, residual, leverage, per_copy, scarcity, result):  # type: ignore[no-untyped-def]
    """Each column's jackknife variance, what that would be under equal variances, and its effective number of rows."""
    one = np.float32(1)
    least = np.float32(0.01)
    for index in range(len(own)):
        column = own[index]
        square = np.float32(1e-20)
        score = np.float32(0)
        for row in range(len(column)):
            square += weights[row] * column[row] * column[row]
            score += weights[row] * column[row] * residual[row]
        outside = np.float32(index >= inside)
        slope = outside * score / square
        per_square = one / square
        sandwich = np.float32(0)
        classical = np.float32(0)
        concentration = np.float32(1e-20)
        for row in range(len(column)):
            share = weights[row] * column[row] * column[row] * per_square
            left_out = one / max(one - leverage[row] - outside * share * per_copy[row], least)
            error = (residual[row] - slope * column[row]) * left_out
            sandwich += share * weights[row] * per_copy[row] * error * error
            classical += share * left_out * left_out
            concentration += share * share * per_copy[row] * scarcity[row]
        result[0, index] = sandwich
        result[1, index] = max(classical, one)
        result[2, index] = 1 / concentration


def _totals(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(codes, each) for each in values])


def _by_cluster(
    own: np.ndarray, inside: int, weights: np.ndarray, residual: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """The larger of the clustered jackknife, and what a random effect for each cluster would give."""
    shares = _totals(own**2 * weights, clusters)
    scores = _totals(own * (weights * residual), clusters)
    scores[inside:] -= shares[inside:] * scores[inside:].sum(axis=1, keepdims=True)
    jackknife = ((scores / np.maximum(1 - shares, 0.01)) ** 2).sum(axis=1)
    sizes = np.bincount(clusters, weights)
    sums = np.bincount(clusters, weights * residual)
    between = max((sums**2 / np.maximum(sizes, 1e-30) - 1).sum() / sizes.sum(), 0)
    random_effect = 1 + between * (_totals(own * weights, clusters) ** 2).sum(axis=1)
    return np.maximum(jackknife, random_effect) * (1 + FEW_ROWS * (shares**2).sum(axis=1))


def _in_series(own: np.ndarray, weights: np.ndarray, residual: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The inflation of a slope's variance where both the column and the errors are first-order autoregressions."""
    series = _totals(np.vstack([own, residual]) * weights, periods)
    correlations = (series[:, 1:] * series[:, :-1]).sum(axis=1) / ((series**2).sum(axis=1) + 1e-30)
    joint = np.clip(correlations[:-1] * correlations[-1], 0, 1 - 1 / series.shape[1])
    return (1 + joint) / (1 - joint)
