"""The compiled sweep of the ensemble's Gibbs sampler.

A member is a ramp, or the product of two, and has a row of `ramps` for each: its axis (−1 for none), the quantiles
where it starts and stops rising, and whether it is zero at the top. The sweep offers each member a change, and accepts
it by the ratio of their marginal likelihoods. Weights have a mean of 1 per case.
"""

import math
from typing import NamedTuple

import numpy as np

from statselect.numerics.compiling import OPTIONS, compiled, step

_AXIS, _START, _STOP, _ZERO_AT_TOP = range(4)
# The shares of offers that move a knot and that change a member's second ramp. The rest are wholly new.
_MOVED = 0.3
_REPAIRED = 0.3
_KNOT_STEP = 0.15
# How often a new ramp reaches an end of its axis, and how often it takes an axis that another member uses.
_TO_THE_END = 0.4
_BORROWED = 0.5
# The coefficients' prior is Student's t, so that a few can be large.
_PRIOR_DF = 3.0
_SINGLE = np.float32
# Where a member's random numbers lie: uniform ones first.
_MOVE = 0
_SIDE = 1
_PAIR = 2
_ACCEPT = 3
_FIRST_RAMP = 4
_SECOND_RAMP = 12
_UNIFORMS = 20
_KNOT_NORMAL, _SLOPE_NORMAL, _CHI_SQUARE = range(_UNIFORMS, _UNIFORMS + 3)


class State(NamedTuple):
    ramps: np.ndarray
    columns: np.ndarray
    slopes: np.ndarray
    # Each member's own multiple of the members' prior variance.
    scales: np.ndarray
    # The random effects of every factor's levels; then each factor's variance, and last the members'.
    effects: np.ndarray
    variances: np.ndarray


def sweep(
    count: int, inputs: tuple, rows: tuple, state: State, least_noise: float, products: bool, rng: np.random.Generator
) -> np.ndarray:
    """Run `count` sweeps, which change the state and the residual among `rows`. Return the mean residual."""
    levels = np.diff(inputs[-1])
    members = len(state.ramps)
    # Random numbers are drawn here, since numba takes seconds to compile its own.
    of_members = rng.random((count, members, _UNIFORMS + 3))
    of_members[..., _KNOT_NORMAL : _SLOPE_NORMAL + 1] = rng.standard_normal((count, members, 2))
    of_members[..., _CHI_SQUARE] = rng.chisquare(_PRIOR_DF + 1, (count, members))
    luck = (of_members, rng.standard_normal((count, levels.sum())), rng.chisquare(levels + 1, (count, len(levels))))
    mean_residual = np.zeros_like(rows[-1])
    space = (np.empty((2, 4)), np.empty_like(mean_residual), np.empty((2, levels.sum())))
    _sweeps(inputs, rows, tuple(state), luck, space, least_noise, float(products), mean_residual)
    return mean_residual / count


@compiled("ensemble of formulas", **OPTIONS)
def _sweeps(inputs, rows, state, luck, space, least_noise, products, residual_sum):  # type: ignore[no-untyped-def]
    axes, quantiles, codes, starts = inputs
    weights, copies, residual = rows
    ramps, _, slopes, scales, effects, variances = state
    members = len(ramps)
    total = _SINGLE(0)
    for row in range(len(weights)):
        total += weights[row]
    for turn in range(len(luck[0])):
        noise = max(_centre(weights, copies, residual, total), least_noise)
        for factor in range(len(codes)):
            own = slice(starts[factor], starts[factor + 1])
            sums = (space[2][0, own], space[2][1, own])
            squares = _redraw_factor(
                codes[factor], rows, effects[own], variances[factor], noise, luck[1][turn, own], sums
            )
            variances[factor] = (squares + 0.3 * variances[-1]) / luck[2][turn, factor]
        noise = max(_centre(weights, copies, residual, total), least_noise)
        # The share of products, and the members' variance, are learnt from the members.
        pairs = 0
        squares = 0.0
        for member in range(members):
            pairs += ramps[member, 1, _AXIS] >= 0
        for member in range(members):
            draws = luck[0][turn, member]
            _offer(space[0], ramps, member, len(axes), products * (pairs + 10) / (members + 20), draws)
            _evaluate(space[0], axes, quantiles, space[1])
            _redraw_member(member, space[0], space[1], state, weights, residual, total, noise, draws)
            squares += slopes[member] * slopes[member] / scales[member]
        variances[-1] = (squares + 5 / members) / (members + 5)
        for row in range(len(residual)):
            residual_sum[row] += residual[row]


@step
def _redraw_member(member, offered, new, state, weights, residual, total, noise, draws):  # type: ignore[no-untyped-def]
    """Accept or refuse the `offered` ramps, whose column is `new`, and draw the member's slope."""
    ramps, columns, slopes, scales, _, variances = state
    old = columns[member]
    slope = _SINGLE(slopes[member])
    variance = variances[-1] * scales[member]
    mean, precision, score = _evidence(old, old, _SINGLE(0), _SINGLE(0), weights, residual, total)
    score += slope * precision
    new_mean, new_precision, new_score = _evidence(new, old, mean, slope, weights, residual, total)
    odds = _log_marginal(new_precision, new_score, variance, noise) - _log_marginal(precision, score, variance, noise)
    accepted = math.log(draws[_ACCEPT]) < odds
    if accepted:
        precision = new_precision
        score = new_score
    posterior = precision / noise + 1 / variance
    drawn = _SINGLE(score / noise / posterior + draws[_SLOPE_NORMAL] / math.sqrt(posterior))
    if accepted:
        _copy(offered, ramps[member])
        for row in range(len(new)):
            residual[row] += slope * (old[row] - mean) - drawn * (new[row] - new_mean)
            old[row] = new[row]
    else:
        for row in range(len(new)):
            residual[row] += (slope - drawn) * (old[row] - mean)
    slopes[member] = drawn
    scales[member] = (_PRIOR_DF + drawn * drawn / variances[-1]) / draws[_CHI_SQUARE]


@step
def _redraw_factor(codes, rows, effects, variance, noise, normals, sums):  # type: ignore[no-untyped-def]
    """Draw a random effect for each level, and return the sum of their squares."""
    weights, _, residual = rows
    change, information = sums
    for level in range(len(effects)):
        change[level] = information[level] = 0
    for row in range(len(codes)):
        change[codes[row]] += weights[row] * residual[row]
        information[codes[row]] += weights[row]
    squares = 0.0
    for level in range(len(effects)):
        posterior = information[level] / noise + 1 / variance
        score = (change[level] + information[level] * effects[level]) / noise
        drawn = score / posterior + normals[level] / math.sqrt(posterior)
        change[level] = drawn - effects[level]
        effects[level] = drawn
        squares += drawn * drawn
    for row in range(len(codes)):
        residual[row] -= change[codes[row]]
    return squares


@step
def _centre(weights, copies, residual, total):  # type: ignore[no-untyped-def]
    """Refit the intercept, and return the dispersion."""
    mean = _SINGLE(0)
    squares = _SINGLE(0)
    for row in range(len(residual)):
        mean += weights[row] * residual[row]
    mean /= total
    for row in range(len(residual)):
        residual[row] -= mean
        squares += weights[row] * residual[row] * weights[row] * residual[row] / copies[row]
    return max(squares / total, 1e-6)


@step
def _evidence(column, old, old_mean, old_slope, weights, residual, total):  # type: ignore[no-untyped-def]
    """A column's mean, its centred sum of squares, and its product with the residual once `old` is taken out."""
    first = _SINGLE(0)
    second = _SINGLE(0)
    score = _SINGLE(0)
    for row in range(len(column)):
        weighted = weights[row] * column[row]
        first += weighted
        second += weighted * column[row]
        score += weighted * (residual[row] + old_slope * (old[row] - old_mean))
    return first / total, max(second - first * first / total, _SINGLE(0)), score


@step
def _log_marginal(precision, score, variance, noise):  # type: ignore[no-untyped-def]
    posterior = precision / noise + 1 / variance
    return (score * score / (noise * noise * posterior) - math.log(posterior)) / 2


@step
def _offer(offered, ramps, member, axes, paired, draws):  # type: ignore[no-untyped-def]
    _copy(ramps[member], offered)
    side = _either(offered, draws[_SIDE])
    if draws[_MOVE] < _MOVED:
        knot = _START if draws[_MOVE] < _MOVED / 2 else _STOP
        offered[side, knot] = min(max(offered[side, knot] + _KNOT_STEP * draws[_KNOT_NORMAL], 0.0), 1.0)
        return
    if draws[_MOVE] < _MOVED + _REPAIRED:
        for field in range(4):
            offered[0, field] = offered[side, field]
    else:
        _new_ramp(offered[0], ramps, axes, draws[_FIRST_RAMP:])
    offered[1, _AXIS] = -1
    if draws[_PAIR] < paired:
        _new_ramp(offered[1], ramps, axes, draws[_SECOND_RAMP:])


@step
def _new_ramp(ramp, ramps, axes, draws):  # type: ignore[no-untyped-def]
    """This takes eight uniform draws."""
    other = ramps[int(draws[0] * len(ramps))]
    ramp[_AXIS] = other[_either(other, draws[1]), _AXIS] if draws[2] < _BORROWED else int(draws[0] * axes)
    ramp[_START] = 0 if draws[3] < _TO_THE_END else min(draws[4], draws[5])
    ramp[_STOP] = 1 if draws[6] < _TO_THE_END else max(draws[4], draws[5])
    ramp[_ZERO_AT_TOP] = draws[7] < 0.5


@step
def _either(member, draw):  # type: ignore[no-untyped-def]
    return 1 if member[1, _AXIS] >= 0 and draw < 0.5 else 0


@step
def _copy(source, target):  # type: ignore[no-untyped-def]
    for side in range(2):
        for field in range(4):
            target[side, field] = source[side, field]


@step
def _evaluate(member, axes, quantiles, out):  # type: ignore[no-untyped-def]
    """Each ramp has a range of 1. One that starts and stops at the same value is a step."""
    last = quantiles.shape[1] - 1
    for side in range(1 + int(member[1, _AXIS] >= 0)):
        axis = int(member[side, _AXIS])
        first = quantiles[axis, int(member[side, _START] * last + 0.5)]
        second = quantiles[axis, int(member[side, _STOP] * last + 0.5)]
        low = min(first, second, quantiles[axis, last] - _SINGLE(1e-4))
        high = max(first, second, low + _SINGLE(1e-4))
        zero = high if member[side, _ZERO_AT_TOP] else low
        values = axes[axis]
        slope = _SINGLE(1) / (high - low)
        if side == 0:
            for row in range(len(out)):
                out[row] = (min(max(values[row], low), high) - zero) * slope
        else:
            for row in range(len(out)):
                out[row] *= (min(max(values[row], low), high) - zero) * slope
