"""A rough, compiled score of the interaction between each axis and each parent, to choose which to scan exactly."""

import math

import numpy as np

from statselect.methods.subsets.kernel import compiled

_MOST_LEVELS_AT_FULL_WEIGHT = 12


@compiled
def interaction_scores(grid, scores, information):  # type: ignore[no-untyped-def]
    """`scores` and `information` have a column for each centred parent. The result has a row for each axis."""
    codes, values, bins, edges = grid
    parents = scores.shape[1]
    result = np.zeros((len(codes), parents))
    for axis in range(len(codes)):
        score = np.zeros((bins[axis], parents), dtype=np.float32)
        weight = np.zeros((bins[axis], parents), dtype=np.float32)
        means, sizes = np.zeros(bins[axis]), np.zeros(bins[axis])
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
            if math.isnan(edges[axis, 0]):
                result[axis, parent] = _among_levels(score[:, parent], weight[:, parent])
            else:
                result[axis, parent] = _along_bins(score[:, parent], weight[:, parent], means)
    return result


@compiled
def _among_levels(score, weight):  # type: ignore[no-untyped-def]
    """The best level's gain, or about what the best group would gain."""
    total = weight.sum() + 1e-30
    slope = score.sum() / total
    best, together = 0.0, 0.0
    for level in range(len(score)):
        square = (score[level] - slope * weight[level]) ** 2
        best = max(best, square / (weight[level] * (1 - weight[level] / total) + 1e-3 * total))
        together += square / (weight[level] + 1e-4 * total)
    return max(best, together / 2 * min(1, _MOST_LEVELS_AT_FULL_WEIGHT / len(score)))


@compiled
def _along_bins(score, weight, means):  # type: ignore[no-untyped-def]
    """The best gain of a step or a hinge, from either end, with each bin's rows put at their mean."""
    total = weight.sum() + 1e-30
    slope = score.sum() / total
    best = 0.0
    for direction in (1, -1):
        step_score, step_weight, hinge_score, hinge_sum, hinge_square = 0.0, 0.0, 0.0, 0.0, 0.0
        for passed in range(len(score) - 1):
            code = passed if direction == 1 else len(score) - 1 - passed
            gap = abs(means[code + direction] - means[code])
            step_score += score[code] - slope * weight[code]
            step_weight += weight[code]
            hinge_score += gap * step_score
            hinge_square += 2 * gap * hinge_sum + gap * gap * step_weight
            hinge_sum += gap * step_weight
            step = step_score**2 / (step_weight * (1 - step_weight / total) + 1e-2 * total)
            hinge = hinge_score**2 / (hinge_square - hinge_sum**2 / total + 1e-3 * total * gap * gap + 1e-30)
            best = max(best, step, hinge)
    return best
