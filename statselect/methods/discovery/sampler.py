"""The compiled sweep of the ensemble's Gibbs sampler.

A member is a ramp, or the product of two, and has a row of `ramps` for each: its axis (−1 for none), the quantiles
where it starts and stops rising, and whether it is zero at the top. The sweep offers each member a change, and accepts
it by the ratio of their marginal likelihoods. Weights have a mean of 1 per case.
"""

import math

import numpy as np

from statselect.methods.subsets.kernel import compiled

_AXIS, _START, _STOP, _ZERO_AT_TOP = range(4)
# The shares of offers that move a knot and that change a member's second ramp. The rest are wholly new.
_MOVED, _REPAIRED = 0.3, 0.3
_KNOT_STEP = 0.15
# How often a new ramp reaches an end of its axis, and how often it takes an axis that another member uses.
_TO_THE_END = 0.4
_BORROWED = 0.5
# The coefficients' prior is Student's t, so that a few can be large.
_PRIOR_DF = 3.0
_SINGLE = np.float32


@compiled
def sweep_members(axes, quantiles, weights, residual, ramps, columns, slopes, scales, prior, noise, paired, rng):  # type: ignore[no-untyped-def]
    """`prior` is the coefficients' common variance, and `paired` the chance that a new member is a product."""
    total = weights.sum()
    offered = np.empty_like(ramps[0])
    new = np.empty_like(residual)
    for member in range(len(ramps)):
        old, slope = columns[member], _SINGLE(slopes[member])
        variance = prior * scales[member]
        mean, precision, score = _evidence(old, old, _SINGLE(0), _SINGLE(0), weights, residual, total)
        score += slope * precision
        _offer(offered, ramps, member, len(axes), paired, rng)
        _evaluate(offered, axes, quantiles, new)
        new_mean, new_precision, new_score = _evidence(new, old, mean, slope, weights, residual, total)
        odds = _log_marginal(new_precision, new_score, variance, noise) - _log_marginal(
            precision, score, variance, noise
        )
        accepted = math.log(rng.random()) < odds
        if accepted:
            precision, score = new_precision, new_score
        posterior = precision / noise + 1 / variance
        drawn = _SINGLE(score / noise / posterior + rng.standard_normal() / math.sqrt(posterior))
        if accepted:
            _copy(offered, ramps[member])
            for row in range(len(new)):
                residual[row] += slope * (old[row] - mean) - drawn * (new[row] - new_mean)
                old[row] = new[row]
        else:
            for row in range(len(new)):
                residual[row] += (slope - drawn) * (old[row] - mean)
        slopes[member] = drawn
        scales[member] = (_PRIOR_DF + drawn * drawn / prior) / rng.chisquare(_PRIOR_DF + 1)


@compiled
def sweep_factor(codes, information, weights, residual, effects, variance, noise, rng):  # type: ignore[no-untyped-def]
    """Draw a random effect for each level, and return the sum of their squares."""
    change = np.zeros(len(effects), dtype=_SINGLE)
    for row in range(len(codes)):
        change[codes[row]] += weights[row] * residual[row]
    squares = 0.0
    for level in range(len(effects)):
        posterior = information[level] / noise + 1 / variance
        score = (change[level] + information[level] * effects[level]) / noise
        drawn = score / posterior + rng.standard_normal() / math.sqrt(posterior)
        change[level] = drawn - effects[level]
        effects[level] = drawn
        squares += drawn * drawn
    for row in range(len(codes)):
        residual[row] -= change[codes[row]]
    return squares


@compiled
def sweeps(count, axes, quantiles, codes, starts, weights, copies, residual, state, least_noise, paired, rng):  # type: ignore[no-untyped-def]
    """Run `count` sweeps, and return the mean residual. `variances` has each factor's, and last the members'."""
    ramps, columns, slopes, scales, effects, variances = state
    members, total = len(ramps), weights.sum()
    information = np.zeros(len(effects))
    for factor in range(len(codes)):
        for row in range(len(residual)):
            information[starts[factor] + codes[factor, row]] += weights[row]
    mean_residual = np.zeros_like(residual)
    for _ in range(count):
        noise = max(_centre(weights, copies, residual, total), least_noise)
        for factor in range(len(codes)):
            own = slice(starts[factor], starts[factor + 1])
            squares = sweep_factor(
                codes[factor], information[own], weights, residual, effects[own], variances[factor], noise, rng
            )
            variances[factor] = (squares + 0.3 * variances[-1]) / rng.chisquare(len(effects[own]) + 1.0)
        noise = max(_centre(weights, copies, residual, total), least_noise)
        products, squares = 0, 0.0
        for member in range(members):
            products += ramps[member, 1, _AXIS] >= 0
        share = paired * (products + 10) / (members + 20)
        sweep_members(
            axes, quantiles, weights, residual, ramps, columns, slopes, scales, variances[-1], noise, share, rng
        )
        for member in range(members):
            squares += slopes[member] ** 2 / scales[member]
        variances[-1] = (squares + 5 / members) / (members + 5)
        for row in range(len(residual)):
            mean_residual[row] += residual[row] / count
    return mean_residual


@compiled
def _centre(weights, copies, residual, total):  # type: ignore[no-untyped-def]
    """Refit the intercept, and return the dispersion."""
    mean, squares = _SINGLE(0), _SINGLE(0)
    for row in range(len(residual)):
        mean += weights[row] * residual[row]
    mean /= total
    for row in range(len(residual)):
        residual[row] -= mean
        squares += (weights[row] * residual[row]) ** 2 / copies[row]
    return max(squares / total, 1e-6)


@compiled
def _evidence(column, old, old_mean, old_slope, weights, residual, total):  # type: ignore[no-untyped-def]
    """A column's mean, its centred sum of squares, and its product with the residual once `old` is taken out."""
    first, second, score = _SINGLE(0), _SINGLE(0), _SINGLE(0)
    for row in range(len(column)):
        weighted = weights[row] * column[row]
        first += weighted
        second += weighted * column[row]
        score += weighted * (residual[row] + old_slope * (old[row] - old_mean))
    return first / total, max(second - first * first / total, _SINGLE(0)), score


@compiled
def _log_marginal(precision, score, variance, noise):  # type: ignore[no-untyped-def]
    posterior = precision / noise + 1 / variance
    return ((score / noise) ** 2 / posterior - math.log(posterior)) / 2


@compiled
def _offer(offered, ramps, member, axes, paired, rng):  # type: ignore[no-untyped-def]
    _copy(ramps[member], offered)
    move, side = rng.random(), _either(offered, rng)
    if move < _MOVED:
        knot = _START if rng.random() < 0.5 else _STOP
        offered[side, knot] = min(max(offered[side, knot] + _KNOT_STEP * rng.standard_normal(), 0), 1)
        return
    if move < _MOVED + _REPAIRED:
        for field in range(4):
            offered[0, field] = offered[side, field]
    else:
        _draw(offered[0], ramps, axes, rng)
    offered[1, _AXIS] = -1
    if rng.random() < paired:
        _draw(offered[1], ramps, axes, rng)


@compiled
def _draw(ramp, ramps, axes, rng):  # type: ignore[no-untyped-def]
    other = ramps[int(rng.random() * len(ramps))]
    ramp[_AXIS] = other[_either(other, rng), _AXIS] if rng.random() < _BORROWED else int(rng.random() * axes)
    first, second = rng.random(), rng.random()
    ramp[_START] = 0 if rng.random() < _TO_THE_END else min(first, second)
    ramp[_STOP] = 1 if rng.random() < _TO_THE_END else max(first, second)
    ramp[_ZERO_AT_TOP] = rng.random() < 0.5


@compiled
def _either(member, rng):  # type: ignore[no-untyped-def]
    return int(member[1, _AXIS] >= 0 and rng.random() < 0.5)


@compiled
def _copy(source, target):  # type: ignore[no-untyped-def]
    for side in range(2):
        for field in range(4):
            target[side, field] = source[side, field]


@compiled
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
        values, slope = axes[axis], _SINGLE(1) / (high - low)
        if side == 0:
            for row in range(len(out)):
                out[row] = (min(max(values[row], low), high) - zero) * slope
        else:
            for row in range(len(out)):
                out[row] *= (min(max(values[row], low), high) - zero) * slope
