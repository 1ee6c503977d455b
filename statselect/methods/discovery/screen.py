"""A rough, compiled score of the interaction between each axis and each parent, to choose which to scan exactly."""

import math

import numpy as np

from statselect.numerics.compiling import OPTIONS, compiled, step

_MOST_LEVELS_AT_FULL_WEIGHT = 12


def interaction_scores(grid: tuple[np.ndarray, ...], scores: np.ndarray, information: np.ndarray) -> np.ndarray:
    """`scores` and `information` have a column for each centred parent. The result has a row for each axis."""
    bins = grid[2]
    parents = scores.shape[1]
    result = np.empty((len(bins), parents))
    sums = np.empty((2, bins.max(), parents), dtype=np.float32)
    _score_axes(grid, scores, information, sums, np.empty((2, bins.max())), result)
    return result


@compiled("screen of products", **OPTIONS)
def _score_axes(grid, scores, information, sums, by_bin, result):  # type: ignore[no-untyped-def]
    codes, values, bins, edges = grid
    parents = scores.shape[1]
    for axis in range(len(codes)):
        score = sums[0][: bins[axis]]
        weight = sums[1][: bins[axis]]
        means = by_bin[0]
        sizes = by_bin[1]
        for code in range(bins[axis]):
            means[code] = sizes[code] = 0
            for parent in range(parents):
                score[code, parent] = weight[code, parent] = 0
        for row in range(codes.shape[1]):
            code = codes[axis, row]
            sizes[code] += 1
            means[code] += values[axis, row]
            for parent in range(parents):
                score[code, parent] += scores[row, parent]
            for parent in range(parents):
                weight[code, parent] += information[row, parent]
        for code in range(bins[axis]):
            means[code] = means[code] / sizes[code] if sizes[code] else edges[axis, code]
        for parent in range(parents):
            total_score = 0.0
            total = 1e-30
            for code in range(bins[axis]):
                total_score += score[code, parent]
                total += weight[code, parent]
            if math.isnan(edges[axis, 0]):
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
