"""Compiled pricing of every piece of an axis, alone or times a parent, from sums over the axis's bins.

A piece is linear within each bin. So one pass over the rows, which sums the parent times each vector of the model's
basis by bin, gives the exact gain of every line, hinge, ramp, step and group of levels, and none is ever built.

In a `basis`, each row has the whitened, orthonormal vectors of the model and last the score. A `dropped` direction has
the coordinates of what one term alone contributes, and last its coefficient. With it, gains are those of a replacement.
"""

import math

import numpy as np

from statselect.methods.discovery.pieces import AT_CENTRE, AT_HIGH, AT_LOW, GROUP, HINGE, LINE, RAMP, STEP
from statselect.numerics.compiling import OPTIONS, compiled, step

# The columns of `moments`: the parent's weighted square times 1, x and x², and the cases where it is not zero.
# The last is for a level's effect.
_WEIGHT, _FIRST, _SECOND, _CASES, _EFFECT = range(5)
# A piece must have this share of its square outside the model. Single precision can resolve no less.
_LEAST_NEW = 2e-4
_SHAPE, _LOW, _HIGH, _ZERO = range(4)
_NONE = -1e30
# From this many bins on, a new ramp's knots lie on every second edge, which quarters the pairs. They can move later.
_COARSE = 24


@compiled("search for terms", **OPTIONS)
def scan(jobs, grid, parents, rows, basis, dropped, charges, least_cases, space, results):  # type: ignore[no-untyped-def]
    """Each job is a parent (0 for none), an axis and a dropped direction. Those of one parent and axis are adjacent.

    `results` get the net gain of each job's best piece, that piece as shape, low, high and zero, and its levels.
    """
    codes, values, bins, edges = grid
    gains, pieces, levels = results
    by_shape, per_log_choice = charges
    support = least_cases[0]
    all_flat, all_sloped, all_moments, order, row_list = space
    reached = row_list
    for job in range(len(jobs)):
        parent = jobs[job, 0]
        axis = jobs[job, 1]
        direction = dropped[jobs[job, 2]]
        is_number = not math.isnan(edges[axis, 0])
        # A last, empty bin follows the axis's own.
        flat = all_flat[: bins[axis] + 1]
        sloped = all_sloped[: bins[axis] + 1]
        moments = all_moments[: bins[axis] + 1]
        is_new = job == 0 or parent != jobs[job - 1, 0]
        if is_new:
            reached = row_list[: _not_zero(parents[parent], row_list)]
        if is_new or axis != jobs[job - 1, 1]:
            _sum_by_bin(codes[axis], values[axis], parents[parent], reached, rows, basis, flat, sloped, moments)
            if is_number:
                _accumulate(flat, sloped, moments, edges[axis])
        in_product = parent > 0
        charge = by_shape[1 if in_product else 0]
        piece = pieces[job]
        if is_number:
            stride = 2 if jobs[job, 2] < 0 and bins[axis] >= _COARSE else 1
            sums = (flat, sloped, moments)
            gains[job] = _best_ramp(sums, edges[axis], direction, charge, in_product, support, stride, piece)
        else:
            gain = _best_group(flat, sloped, moments, direction, per_log_choice, in_product, least_cases, piece, order)
            gains[job] = gain - charge[GROUP]
            for position in range(piece[_LOW], piece[_HIGH]):
                levels[job, order[position]] = True


def scanning_space(bins: int, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """`shape` is that of the basis."""
    sums = np.empty((2, bins + 1, shape[1]), dtype=np.float32)
    return sums[0], sums[1], np.empty((bins + 1, 5)), np.empty(bins, dtype=np.intp), np.empty(shape[0], dtype=np.uint32)


@step
def _not_zero(values, room):  # type: ignore[no-untyped-def]
    """List and count those rows. A test within the sums would cost more, since the processor cannot foresee it."""
    count = 0
    for row in range(len(values)):
        room[count] = row
        count += values[row] != 0
    return count


@step
def _sum_by_bin(codes, values, parent, reached, rows, basis, flat, sloped, moments):  # type: ignore[no-untyped-def]
    """`flat` gets the basis times the parent, and `sloped` that times x."""
    roots, counts = rows
    width = basis.shape[1]
    for code in range(len(flat)):
        for vector in range(width):
            flat[code, vector] = sloped[code, vector] = 0
        for moment in range(4):
            moments[code, moment] = 0
    for row in reached:
        factor = parent[row] * roots[row]
        code = codes[row]
        x = values[row]
        weight = np.float64(factor) * factor
        moments[code, _WEIGHT] += weight
        moments[code, _FIRST] += weight * x
        moments[code, _SECOND] += weight * x * x
        moments[code, _CASES] += counts[row]
        for vector in range(width):
            product = factor * basis[row, vector]
            flat[code, vector] += product
            sloped[code, vector] += x * product


@step
def _accumulate(flat, sloped, moments, edges):  # type: ignore[no-untyped-def]
    """Turn the sums of each bin into those of the step, and of the hinge, that starts at its lower edge."""
    for edge in range(len(flat) - 2, -1, -1):
        for vector in range(flat.shape[1]):
            sloped[edge, vector] += sloped[edge + 1, vector] - edges[edge] * flat[edge, vector]
            sloped[edge, vector] += (edges[edge + 1] - edges[edge]) * flat[edge + 1, vector]
            flat[edge, vector] += flat[edge + 1, vector]
        for moment in range(4):
            moments[edge, moment] += moments[edge + 1, moment]


@step
def _gain(upper, lower, whole, shift, square, dropped):  # type: ignore[no-untyped-def]
    """The gain of the column whose sums are `upper` − `lower` − `shift` × `whole`."""
    explained = np.float32(0)
    along = np.float32(0)
    last = len(upper) - 1
    for vector in range(last):
        coordinate = upper[vector] - lower[vector] - np.float32(shift) * whole[vector]
        explained += coordinate * coordinate
        along += coordinate * dropped[vector]
    new = square - explained + along * along
    score = upper[last] - lower[last] - shift * whole[last] + along * dropped[last]
    return score * score / new if new > _LEAST_NEW * square else _NONE


@step
def _best_ramp(sums, edges, dropped, charges, in_product, support, stride, piece):  # type: ignore[no-untyped-def]
    """The axis is centred on 0. An axis of two bins has only its line."""
    steps, hinges, moments = sums
    bins = len(steps) - 1
    best = _NONE
    whole = steps[0]
    nothing = steps[bins]
    for low in range(bins):
        for high in range(low, bins + 1):
            if 0 < low < high < bins and (low % stride or high % stride):
                continue
            if min(moments[low, _CASES], moments[0, _CASES] - moments[high, _CASES]) < support:
                continue
            shape = STEP if low == high else RAMP - (low == 0) - (high == bins)
            # Where many values tie at the minimum, the first bin holds only them, and has no width.
            repeated = shape != STEP and low == 1 and edges[1] == edges[0]
            if repeated or (bins == 2 and shape != LINE) or (shape != STEP and edges[high] <= edges[low]):
                continue
            rise, first, second = _ramp_moments(moments, edges, low, high)
            upper, lower = (steps[low], nothing) if shape == STEP else (hinges[low], hinges[high])
            charge = (
                charges[shape] + (charges[STEP] - charges[RAMP]) / (high - low) if shape == RAMP else charges[shape]
            )
            for zero in range(3):
                if not _may_be_zero(shape, zero, low, bins, in_product):
                    continue
                shift = 0.0 if zero == AT_LOW else rise if zero == AT_HIGH else -edges[low]
                square = second - 2 * shift * first + shift * shift * moments[0, _WEIGHT]
                gain = _gain(upper, lower, whole, shift, square, dropped) - charge
                if gain > best + 1e-3:
                    best = gain
                    piece[_SHAPE] = shape
                    piece[_LOW] = low
                    piece[_HIGH] = high
                    piece[_ZERO] = zero
    return best


@step
def _ramp_moments(moments, edges, low, high):  # type: ignore[no-untyped-def]
    """The rise of a ramp from 0, and its weighted sum and sum of squares."""
    above = moments[high, _WEIGHT]
    if low == high:
        return 1.0, above, above
    start = edges[low]
    rise = edges[high] - edges[low]
    weight = moments[low, _WEIGHT] - above
    first = moments[low, _FIRST] - moments[high, _FIRST]
    second = moments[low, _SECOND] - moments[high, _SECOND]
    return (
        rise,
        first - start * weight + rise * above,
        second - 2 * start * first + start * start * weight + rise * rise * above,
    )


@step
def _may_be_zero(shape, zero, low, bins, in_product):  # type: ignore[no-untyped-def]
    """In a product, a line is centred and a hinge is zero where it is flat."""
    if not in_product:
        return zero == AT_LOW
    if shape == LINE and bins > 2:
        return zero == AT_CENTRE
    if shape == HINGE:
        return zero == (AT_HIGH if low == 0 else AT_LOW)
    return zero != AT_CENTRE


@step
def _best_group(sums, zeros, moments, dropped, group_charge, in_product, least_cases, piece, order):  # type: ignore[no-untyped-def]
    """The best single level, or the best split of the levels in order of their effects, as a stretch of `order`."""
    support, least_named = least_cases
    whole = zeros[0]
    group = zeros[1]
    nothing = zeros[2]
    for vector in range(len(whole)):
        whole[vector] = group[vector] = 0
    weight = 0.0
    cases = 0.0
    present = 0
    for level in range(len(sums) - 1):
        for vector in range(len(whole)):
            whole[vector] += sums[level, vector]
        weight += moments[level, _WEIGHT]
        cases += moments[level, _CASES]
        present += moments[level, _CASES] >= least_named
    _order_by_effect(sums, moments, dropped, weight, cases, least_named, order)
    best = _NONE
    group_weight = 0.0
    group_cases = 0.0
    log_choices = -math.log(2)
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
            if inside < support or cases - inside < support:
                continue
            for zero in range(2 if in_product else 1):
                own = weight - square if zero else square
                gain = _gain(sums[level] if single else group, nothing, whole, float(zero), own, dropped) - charge
                if gain > best + 1e-3:
                    best = gain
                    piece[_SHAPE] = GROUP
                    piece[_LOW] = size - 1 if single else 0
                    piece[_HIGH] = size
                    piece[_ZERO] = zero
    return best


@step
def _order_by_effect(sums, moments, dropped, weight, cases, least_named, order):  # type: ignore[no-untyped-def]
    """Effects are shrunk as if by three more cases. Levels that are too rare to be named come last."""
    count = len(sums) - 1
    last = len(dropped) - 1
    effects = moments[:, _EFFECT]
    total = 0.0
    for level in range(count):
        effects[level] = sums[level, last]
        for vector in range(last):
            effects[level] += dropped[last] * dropped[vector] * sums[level, vector]
        total += effects[level]
    for level in range(count):
        own = moments[level, _WEIGHT]
        shrunk = (effects[level] - total * own / weight) / (own + 3 * weight / cases)
        effects[level] = shrunk if moments[level, _CASES] >= least_named else np.inf
    _argsort(effects[:count], order)


@step
def _argsort(values, order):  # type: ignore[no-untyped-def]
    """Shell's sort. numba's own takes seconds to compile."""
    for position in range(len(values)):
        order[position] = position
    gap = len(values)
    while gap > 1:
        gap = (gap + 1) // 3
        for position in range(gap, len(values)):
            moving = order[position]
            place = position
            while place >= gap and values[order[place - gap]] > values[moving]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moving
