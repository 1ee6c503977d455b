"""A rough, compiled score of the interaction between each axis and each parent, to choose which to scan exactly."""

import math

import numpy as np

from statselect.methods.discovery.axes import Grid
from statselect.numerics.compiling import OPTIONS, compiled, step

_MOST_LEVELS_AT_FULL_WEIGHT = 12


class Screen:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        # Where the rows of each bin of a number lie, on average.
        self._means = grid.edges.copy()
        for axis in np.flatnonzero(~np.isnan(grid.edges[:, 0])):
            sizes = np.bincount(grid.codes[axis])
            totals = np.bincount(grid.codes[axis], grid.values[axis])
            np.divide(totals, sizes, out=self._means[axis, : len(sizes)], where=sizes > 0)

    def scores(self, parents: np.ndarray, score: np.ndarray) -> np.ndarray:
        """A row for each axis, and a column for each of the whitened parents."""
        count = len(parents)
        # Whole vectors of the processor's are the faster.
        by_row = np.zeros((len(score), 16 * math.ceil(count / 8)), dtype=np.float32)
        by_row[:, :count] = (parents * score).T
        by_row[:, count : 2 * count] = (parents * parents).T
        bins = self._grid.bins
        result = np.empty((len(bins), count))
        sums = np.empty((bins.max(), by_row.shape[1]), dtype=np.float32)
        _score_axes(self._grid.codes, bins, self._means, by_row, sums, result)
        return result


@compiled("search for terms", **OPTIONS)
def _score_axes(codes, bins, all_means, by_row, sums, result):  # type: ignore[no-untyped-def]
    """`by_row` has each parent's score, and then each one's information."""
    parents = result.shape[1]
    width = by_row.shape[1]
    for axis in range(len(codes)):
        for code in range(bins[axis]):
            for column in range(width):
                sums[code, column] = 0
        for row in range(codes.shape[1]):
            code = codes[axis, row]
            for column in range(width):
                sums[code, column] += by_row[row, column]
        score = sums[: bins[axis], :parents]
        weight = sums[: bins[axis], parents:]
        means = all_means[axis]
        for parent in range(parents):
            total_score = 0.0
            total = 1e-30
            for code in range(bins[axis]):
                total_score += score[code, parent]
                total += weight[code, parent]
            if math.isnan(means[0]):
                result[axis, parent] = _among_levels(score[:, parent], weight[:, parent], total_score / total, total)
            else:
                result[axis, parent] = _along_bins(
                    score[:, parent], weight[:, parent], total_score / total, total, means
                )


@step
def _among_levels(score, weight, slope, total):  # type: ignore[no-untyped-def]
    """The best level's gain, or about what the best group would gain."""
    best = 0.0
    together = 0.0
    for level in range(len(score)):
        square = (score[level] - slope * weight[level]) ** 2
        best = max(best, square / (weight[level] * (1 - weight[level] / total) + 1e-3 * total))
        together += square / (weight[level] + 1e-4 * total)
    return max(best, together / 2 * min(1, _MOST_LEVELS_AT_FULL_WEIGHT / len(score)))


@step
def _along_bins(score, weight, slope, total, means):  # type: ignore[no-untyped-def]
    """The best gain of a step or a hinge, from either end, with each bin's rows put at their mean."""
    best = 0.0
    for direction in (1, -1):
        step_score = 0.0
        step_weight = 0.0
        hinge_score = 0.0
        hinge_sum = 0.0
        hinge_square = 0.0
        for passed in range(len(score) - 1):
            code = passed if direction == 1 else len(score) - 1 - passed
            gap = abs(means[code + direction] - means[code])
            step_score += score[code] - slope * weight[code]
            step_weight += weight[code]
            hinge_score += gap * step_score
            hinge_square += 2 * gap * hinge_sum + gap * gap * step_weight
            hinge_sum += gap * step_weight
            jump = step_score**2 / (step_weight * (1 - step_weight / total) + 1e-2 * total)
            hinge = hinge_score**2 / (hinge_square - hinge_sum**2 / total + 1e-3 * total * gap * gap + 1e-30)
            best = max(best, jump, hinge)
    return best
