"""Compiled pricing of every piece of an axis, alone or times a parent, from sums over the axis's bins.

A piece is linear within each bin. So one pass over the rows, which sums the parent times each vector of the model's
basis by bin, gives the exact gain of every line, hinge, ramp, step and group of levels, and none is ever built.

In a `basis`, each row has the weighted orthonormal vectors of the model and last the score. A `dropped` direction has
the coordinates of what one term alone contributes, and last its coefficient. With it, gains are those of a replacement.
"""

import math

import numpy as np

from statselect.methods.discovery.pieces import AT_CENTRE, AT_HIGH, AT_LOW, GROUP, HINGE, LINE, RAMP, STEP
from statselect.methods.subsets.kernel import compiled

# The columns of `moments`: the parent's weighted square times 1, x and x², and the cases where it is not zero.
_WEIGHT, _FIRST, _SECOND, _CASES = range(4)
# A piece must have this share of its square outside the model. Single precision can resolve no less.
_LEAST_NEW = 2e-4
_NONE = -1e30


@compiled
def scan(jobs, grid, parents, weights, counts, basis, dropped, charges, group_charge, support):  # type: ignore[no-untyped-def]
    """Each job is a parent (0 for none), an axis and a dropped direction.

    Returns the net gain of each job's best piece, that piece as shape, low, high and zero, and its levels.
    """
    codes, values, bins, edges = grid
    gains = np.full(len(jobs), _NONE)
    pieces = np.zeros((len(jobs), 4), dtype=np.int64)
    levels = np.zeros((len(jobs), bins.max()), dtype=np.bool_)
    flat, sloped, moments = np.zeros((1, 1)), np.zeros((1, 1)), np.zeros((1, 1))
    for job in range(len(jobs)):
        parent, axis, direction = jobs[job, 0], jobs[job, 1], dropped[jobs[job, 2]]
        is_number = not math.isnan(edges[axis, 0])
        if job == 0 or parent != jobs[job - 1, 0] or axis != jobs[job - 1, 1]:
            flat, sloped, moments = _sums(
                codes[axis], values[axis], bins[axis], is_number, parents[parent], weights, counts, basis
            )
            if is_number:
                _accumulate(flat, sloped, moments, edges[axis])
        in_product = parent > 0
        charge = charges[int(in_product)]
        if is_number:
            gains[job] = _best_ramp(
                flat, sloped, moments, edges[axis], direction, charge, in_product, support, pieces[job]
            )
        else:
            gain = _best_group(flat, moments, direction, group_charge, in_product, support, pieces[job], levels[job])
            gains[job] = gain - charge[GROUP]
    return gains, pieces, levels


@compiled
def _sums(codes, values, bins, is_number, parent, weights, counts, basis):  # type: ignore[no-untyped-def]
    """By bin, the basis times the parent, and times the parent and x. A last, empty bin follows."""
    width = basis.shape[1]
    flat = np.zeros((bins + 1, width), dtype=np.float32)
    sloped = np.zeros((bins + 1, width), dtype=np.float32)
    moments = np.zeros((bins + 1, 4))
    for row in range(len(codes)):
        factor = parent[row]
        if factor == 0:
            continue
        code, x = codes[row], values[row]
        weight = np.float64(weights[row]) * factor * factor
        moments[code, _WEIGHT] += weight
        moments[code, _CASES] += counts[row]
        if is_number:
            moments[code, _FIRST] += weight * x
            moments[code, _SECOND] += weight * x * x
            for vector in range(width):
                sloped[code, vector] += factor * x * basis[row, vector]
        for vector in range(width):
            flat[code, vector] += factor * basis[row, vector]
    return flat.astype(np.float64), sloped.astype(np.float64), moments


@compiled
def _accumulate(flat, sloped, moments, edges):  # type: ignore[no-untyped-def]
    """Turn the sums of each bin into those of the step, and of the hinge, that starts at its lower edge."""
    for edge in range(len(flat) - 2, -1, -1):
        for vector in range(flat.shape[1]):
            sloped[edge, vector] += sloped[edge + 1, vector] - edges[edge] * flat[edge, vector]
            sloped[edge, vector] += (edges[edge + 1] - edges[edge]) * flat[edge + 1, vector]
            flat[edge, vector] += flat[edge + 1, vector]
        for moment in range(4):
            moments[edge, moment] += moments[edge + 1, moment]


@compiled
def _gain(upper, lower, whole, shift, square, dropped):  # type: ignore[no-untyped-def]
    """The gain of the column whose sums are `upper` − `lower` − `shift` × `whole`."""
    explained, along, last = 0.0, 0.0, len(upper) - 1
    for vector in range(last):
        coordinate = upper[vector] - lower[vector] - shift * whole[vector]
        explained += coordinate * coordinate
        along += coordinate * dropped[vector]
    new = square - explained + along * along
    score = upper[last] - lower[last] - shift * whole[last] + along * dropped[last]
    return score * score / new if new > _LEAST_NEW * square else _NONE


@compiled
def _best_ramp(steps, hinges, moments, edges, dropped, charges, in_product, support, piece):  # type: ignore[no-untyped-def]
    """The axis is centred on 0. An axis of two bins has only its line."""
    bins, best = len(steps) - 1, _NONE
    whole, nothing = steps[0], steps[bins]
    for low in range(bins):
        for high in range(low, bins + 1):
            if min(moments[low, _CASES], moments[0, _CASES] - moments[high, _CASES]) < support:
                continue
            shape = STEP if low == high else RAMP - int(low == 0) - int(high == bins)
            # Where many values tie at the minimum, the first bin holds only them, and has no width.
            repeated = shape != STEP and low == 1 and edges[1] == edges[0]
            if repeated or (bins == 2 and shape != LINE) or (shape != STEP and edges[high] <= edges[low]):
                continue
            rise, first, second = _ramp_moments(moments, edges, low, high)
            upper, lower = (steps[low], nothing) if shape == STEP else (hinges[low], hinges[high])
            charge = charges[shape] + (charges[STEP] - charges[RAMP]) / (high - low) if shape == RAMP else charges[shape]
            for zero in range(3):
                if not _may_be_zero(shape, zero, low, bins, in_product):
                    continue
                shift = 0.0 if zero == AT_LOW else rise if zero == AT_HIGH else -edges[low]
                square = second - 2 * shift * first + shift * shift * moments[0, _WEIGHT]
                gain = _gain(upper, lower, whole, shift, square, dropped) - charge
                if gain > best + 1e-3:
                    best = gain
                    piece[0], piece[1], piece[2], piece[3] = shape, low, high, zero
    return best


@compiled
def _ramp_moments(moments, edges, low, high):  # type: ignore[no-untyped-def]
    """The rise of a ramp from 0, and its weighted sum and sum of squares."""
    above = moments[high, _WEIGHT]
    if low == high:
        return 1.0, above, above
    start, rise = edges[low], edges[high] - edges[low]
    weight = moments[low, _WEIGHT] - above
    first = moments[low, _FIRST] - moments[high, _FIRST]
    second = moments[low, _SECOND] - moments[high, _SECOND]
    return rise, first - start * weight + rise * above, second - 2 * start * first + start**2 * weight + rise**2 * above


@compiled
def _may_be_zero(shape, zero, low, bins, in_product):  # type: ignore[no-untyped-def]
    """In a product, a line is centred and a hinge is zero where it is flat."""
    if not in_product:
        return zero == AT_LOW
    if shape == LINE and bins > 2:
        return zero == AT_CENTRE
    if shape == HINGE:
        return zero == (AT_HIGH if low == 0 else AT_LOW)
    return zero != AT_CENTRE


@compiled
def _best_group(sums, moments, dropped, group_charge, in_product, support, piece, levels):  # type: ignore[no-untyped-def]
    """The best single level, or the best split of the levels in the order of their shrunken effects."""
    whole, nothing = np.zeros(sums.shape[1]), sums[-1]
    weight, cases, present = 0.0, 0.0, 0
    for level in range(len(sums) - 1):
        for vector in range(len(whole)):
            whole[vector] += sums[level, vector]
        weight += moments[level, _WEIGHT]
        cases += moments[level, _CASES]
        present += moments[level, _CASES] > 0
    order = _by_effect(sums, moments, dropped, weight, cases)
    group, best = np.zeros(len(whole)), _NONE
    group_weight, group_cases, log_choices = 0.0, 0.0, -math.log(2)
    for size in range(1, present + 1):
        level = order[size - 1]
        for vector in range(len(whole)):
            group[vector] += sums[level, vector]
        group_weight += moments[level, _WEIGHT]
        group_cases += moments[level, _CASES]
        log_choices += math.log((present - size + 1) / size)
        for single in (True, False):
            inside = moments[level, _CASES] if single else group_cases
            square = moments[level, _WEIGHT] if single else group_weight
            charge = group_charge * (math.log(present / 2) if single else log_choices)
            for zero in range(1 + int(in_product) if min(inside, cases - inside) >= support else 0):
                own = weight - square if zero else square
                gain = _gain(sums[level] if single else group, nothing, whole, float(zero), own, dropped) - charge
                if gain > best + 1e-3:
                    best = gain
                    piece[0], piece[1], piece[2], piece[3] = GROUP, size - 1 if single else 0, size, zero
    for position in range(piece[1], piece[2]):
        levels[order[position]] = True
    return best


@compiled
def _by_effect(sums, moments, dropped, weight, cases):  # type: ignore[no-untyped-def]
    """Levels that the parent never meets come last."""
    count, last = len(sums) - 1, len(dropped) - 1
    effects, total = np.empty(count), 0.0
    for level in range(count):
        effects[level] = sums[level, last]
        for vector in range(last):
            effects[level] += dropped[last] * dropped[vector] * sums[level, vector]
        total += effects[level]
    for level in range(count):
        own = moments[level, _WEIGHT]
        effects[level] = (effects[level] - total * own / weight) / (own + 3 * weight / cases) if own else np.inf
    return np.argsort(effects)
