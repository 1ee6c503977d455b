"""The compiled sweep of the ensemble's Gibbs sampler.

A member is a ramp, or the product of two, and has a row of `ramps` for each: its axis (−1 for none), the quantiles
where it starts and stops rising, and whether it falls instead. The sweep offers each member a change, and accepts it
by the ratio of their marginal likelihoods. Weights have a mean of 1 per case.

The time goes on moving rows through the processor's cache. So an axis has whole values from 0 to 255, a member's
column is of 16-bit integers, and the rows are padded with weightless ones to whole blocks.
"""

import math
from typing import NamedTuple

import numpy as np

from statselect.numerics.compiling import OPTIONS, aligned, compiled, step

_TOP = 255
_BLOCK = 64
_QUANTILES = 65
_AXIS, _START, _STOP, _FALLS = range(4)
# The shares of offers that move a knot and that change a member's second ramp. The rest are wholly new.
_MOVED = 0.3
_REPAIRED = 0.3
_KNOT_STEP = 0.15
# How often a new ramp reaches an end of its axis, and how often it takes an axis that another member uses.
_TO_THE_END = 0.4
_BORROWED = 0.5
# The coefficients' prior is Student's t, so that a few can be large.
_PRIOR_DF = 3.0
# The other priors: a factor's variance beside a member's, and imagined members, alone and in pairs.
_FACTOR_PRIOR = 0.3
_PRIOR_MEMBERS = 5
_PRIOR_PAIRS = 10
# A factor is slow to redraw, since its rows cannot be summed in vectors.
_SWEEPS_PER_FACTOR = 3
_SINGLE = np.float32
# A spread is a difference of sums in single precision. Were it too small, a nearly exact fit would diverge.
_ROUNDING = 1e-5
_STOCK = 4096


class Inputs(NamedTuple):
    # A row for each scale that ramps are cut from.
    axes: np.ndarray
    quantiles: np.ndarray
    # A row for each factor, and where its levels start among those of all.
    codes: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, scales: np.ndarray, factors: list[np.ndarray]) -> "Inputs":
        rows = scales.shape[1]
        scales = scales - scales.min(axis=1, keepdims=True)
        axes = np.rint(scales * (_TOP / np.maximum(scales.max(axis=1, keepdims=True), 1e-300))).astype(np.uint8)
        # A stable sort of bytes is a radix sort.
        quantiles = np.sort(axes, axis=1, kind="stable")[:, np.linspace(0, rows - 1, _QUANTILES).astype(int)]
        codes = np.array(factors, dtype=np.uint32).reshape(len(factors), rows)
        starts = np.cumsum([0, *(each.max() + 1 for each in factors)])
        return cls(_padded(axes, np.uint8), np.ascontiguousarray(quantiles), codes, starts)


class _State(NamedTuple):
    ramps: np.ndarray
    # Those of the members' columns, each scaled to a range of 1.
    slopes: np.ndarray
    # Each member's own multiple of the members' prior variance.
    scales: np.ndarray
    # The random effects of every factor's levels; then each factor's variance, and last the members'.
    effects: np.ndarray
    variances: np.ndarray


class Sampler:
    """One chain. Every member starts as a straight line with no slope."""

    def __init__(
        self,
        inputs: Inputs,
        copies: np.ndarray,
        members: int,
        products: bool,
        least_noise: float,
        rng: np.random.Generator,
    ) -> None:
        ramps = np.tile([[0.0, 0, 1, 0], [-1, 0, 1, 0]], (members, 1, 1))
        ramps[:, 0, _AXIS] = rng.integers(len(inputs.axes), size=members)
        effects = np.zeros(inputs.starts[-1])
        state = _State(ramps, np.zeros(members), np.ones(members), effects, np.full(len(inputs.starts), 1 / members))
        # A generator's state, and stocks of deviates to pick from. numba takes seconds to compile its own.
        normals = rng.standard_normal(_STOCK // 2)
        seed = rng.integers(2**63, size=1, dtype=np.uint64)
        dice = (seed, np.concatenate([normals, -normals]), rng.chisquare(_PRIOR_DF + 1, _STOCK))
        space = (np.empty((2, 4)), _padded(np.zeros((2, len(copies))), np.uint16), np.empty((2, len(effects))))
        self._arguments = (tuple(inputs), tuple(state), dice, space, least_noise, float(products))
        self._copies = _padded(copies, np.float32, fill=1)
        self._draw = np.zeros(len(copies))

    def sweep(self, count: int, response: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each row's mean and variance over so many draws."""
        residual = _padded(response - self._draw, np.float32)
        sums = np.zeros((2, len(residual)), dtype=np.float32)
        _sweeps(count, (_padded(weights, np.float32), self._copies, residual), sums, *self._arguments)
        self._draw = response - residual[: len(response)]
        left, squares = sums[:, : len(response)] / count
        return np.array([response - left, squares - left**2])


def _padded(values: np.ndarray, dtype: type, fill: int = 0) -> np.ndarray:
    """A copy in which each row is of whole blocks, and starts on a line of the cache."""
    rows = values.shape[-1]
    copy = aligned((*values.shape[:-1], rows + -rows % _BLOCK), dtype, fill)
    copy[..., :rows] = values
    return copy


@compiled("ensemble of formulas", **OPTIONS)
def _sweeps(count, rows, sums, inputs, state, dice, space, least_noise, products):  # type: ignore[no-untyped-def]
    """This changes the state and the residual, and adds each draw's residual and its square to the `sums`."""
    axes, quantiles, codes, starts = inputs
    weights, copies, residual = rows
    ramps, slopes, scales, effects, variances = state
    offered, columns, by_level = space
    members = len(ramps)
    total = _SINGLE(0)
    for row in range(len(weights)):
        total += weights[row]
    noise = max(_centre(weights, copies, residual, total), least_noise)
    for turn in range(count):
        for factor in range(turn % _SWEEPS_PER_FACTOR, len(codes), _SWEEPS_PER_FACTOR):
            own = slice(starts[factor], starts[factor + 1])
            room = (by_level[0, own], by_level[1, own])
            squares, chi_square = _redraw_factor(
                codes[factor], rows, effects[own], variances[factor], noise, dice, room
            )
            variances[factor] = (squares + _FACTOR_PRIOR * variances[-1]) / chi_square
        # The share of products, and the members' variance, are learnt from the members.
        pairs = 0
        squares = 0.0
        for member in range(members):
            pairs += ramps[member, 1, _AXIS] >= 0
        noise = max(_centre(weights, copies, residual, total), least_noise)
        for member in range(members):
            _offer(
                offered,
                ramps,
                member,
                len(axes),
                products * (pairs + _PRIOR_PAIRS) / (members + 2 * _PRIOR_PAIRS),
                dice,
            )
            old_unit = _evaluate(ramps[member], axes, quantiles, columns[0])
            new_unit = _evaluate(offered, axes, quantiles, columns[1])
            _redraw_member(member, offered, columns, old_unit, new_unit, state, rows, total, noise, dice)
            squares += slopes[member] * slopes[member] / scales[member]
        variances[-1] = (squares + _PRIOR_MEMBERS / members) / (members + _PRIOR_MEMBERS)
        for row in range(len(residual)):
            sums[0, row] += residual[row]
            sums[1, row] += residual[row] * residual[row]


@step
def _redraw_member(member, offered, columns, old_unit, new_unit, state, rows, total, noise, dice):  # type: ignore[no-untyped-def]
    """Accept or refuse the `offered` ramps, and draw the member's slope. A unit scales a column to a range of 1."""
    ramps, slopes, scales, _, variances = state
    weights, _, residual = rows
    old = columns[0]
    new = columns[1]
    old_sum = old_square = old_score = new_sum = new_square = new_score = cross = _SINGLE(0)
    for row in range(len(weights)):
        weighted_old = weights[row] * _SINGLE(old[row])
        weighted_new = weights[row] * _SINGLE(new[row])
        old_sum += weighted_old
        new_sum += weighted_new
        old_square += weighted_old * _SINGLE(old[row])
        new_square += weighted_new * _SINGLE(new[row])
        old_score += weighted_old * residual[row]
        new_score += weighted_new * residual[row]
        cross += weighted_old * _SINGLE(new[row])
    # The scores are with the residual that there would be without the member.
    slope = slopes[member] * old_unit
    old_spread = max(old_square - old_sum * old_sum / total, 0)
    new_spread = max(new_square - new_sum * new_sum / total, 0)
    old_score = (old_score + slope * old_spread) * old_unit / noise
    new_score = (new_score + slope * (cross - old_sum * new_sum / total)) * new_unit / noise
    prior = 1 / (variances[-1] * scales[member])
    old_precision = (old_spread + _ROUNDING * old_square) * old_unit * old_unit / noise + prior
    new_precision = (new_spread + _ROUNDING * new_square) * new_unit * new_unit / noise + prior
    twice_log_odds = new_score * new_score / new_precision - old_score * old_score / old_precision
    uniform = _uniform(dice)
    accepted = math.log(uniform * uniform * new_precision / old_precision + 1e-300) < twice_log_odds
    precision = new_precision if accepted else old_precision
    drawn = (new_score if accepted else old_score) / precision + _pick(dice[1], dice) / math.sqrt(precision)
    of_old = _SINGLE(slope if accepted else slope - drawn * old_unit)
    of_new = _SINGLE(-drawn * new_unit if accepted else 0)
    shift = (of_old * old_sum + of_new * new_sum) / total
    for row in range(len(weights)):
        residual[row] += of_old * _SINGLE(old[row]) + of_new * _SINGLE(new[row]) - shift
    if accepted:
        _copy(offered, ramps[member])
    slopes[member] = drawn
    scales[member] = (_PRIOR_DF + drawn * drawn / variances[-1]) / _pick(dice[2], dice)


@step
def _redraw_factor(codes, rows, effects, variance, noise, dice, sums):  # type: ignore[no-untyped-def]
    """Draw a random effect for each level. Return the sum of their squares, and a χ² for their variance."""
    weights, _, residual = rows
    change, information = sums
    for level in range(len(effects)):
        change[level] = information[level] = 0
    for row in range(len(codes)):
        change[codes[row]] += weights[row] * residual[row]
        information[codes[row]] += weights[row]
    squares = 0.0
    chi_square = _pick(dice[1], dice) ** 2
    for level in range(len(effects)):
        posterior = information[level] / noise + 1 / variance
        score = (change[level] + information[level] * effects[level]) / noise
        drawn = score / posterior + _pick(dice[1], dice) / math.sqrt(posterior)
        change[level] = drawn - effects[level]
        effects[level] = drawn
        squares += drawn * drawn
        chi_square += _pick(dice[1], dice) ** 2
    for row in range(len(codes)):
        residual[row] -= change[codes[row]]
    return squares, chi_square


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
def _offer(offered, ramps, member, axes, paired, dice):  # type: ignore[no-untyped-def]
    _copy(ramps[member], offered)
    side = _either(offered, dice)
    move = _uniform(dice)
    if move < _MOVED:
        knot = _START if move < _MOVED / 2 else _STOP
        offered[side, knot] = min(max(offered[side, knot] + _KNOT_STEP * _pick(dice[1], dice), 0.0), 1.0)
        return
    if move < _MOVED + _REPAIRED:
        for field in range(4):
            offered[0, field] = offered[side, field]
    else:
        _new_ramp(offered[0], ramps, axes, dice)
    offered[1, _AXIS] = -1
    if _uniform(dice) < paired:
        _new_ramp(offered[1], ramps, axes, dice)


@step
def _new_ramp(ramp, ramps, axes, dice):  # type: ignore[no-untyped-def]
    choice = _uniform(dice)
    other = ramps[int(choice * len(ramps))]
    borrowed = other[_either(other, dice), _AXIS]
    first = _uniform(dice)
    second = _uniform(dice)
    ramp[_AXIS] = borrowed if _uniform(dice) < _BORROWED else int(choice * axes)
    ramp[_START] = min(first, second) * (_uniform(dice) >= _TO_THE_END)
    ramp[_STOP] = max(first, second, 1.0 * (_uniform(dice) < _TO_THE_END))
    ramp[_FALLS] = _uniform(dice) < 0.5


@step
def _either(member, dice):  # type: ignore[no-untyped-def]
    return int(member[1, _AXIS] >= 0) & int(_uniform(dice) < 0.5)


@step
def _copy(source, target):  # type: ignore[no-untyped-def]
    for side in range(2):
        for field in range(4):
            target[side, field] = source[side, field]


@step
def _evaluate(member, axes, quantiles, out):  # type: ignore[no-untyped-def]
    """Write the member's column, and return one over its range."""
    values, flip, low, high = _ends(member[0], axes, quantiles)
    if member[1, _AXIS] < 0:
        for row in range(len(out)):
            out[row] = _ramp(values[row], flip, low, high)
        return 1 / (high - low)
    other, other_flip, other_low, other_high = _ends(member[1], axes, quantiles)
    for row in range(len(out)):
        out[row] = _ramp(values[row], flip, low, high) * _ramp(other[row], other_flip, other_low, other_high)
    return 1 / ((high - low) * (other_high - other_low))


@step
def _ends(ramp, axes, quantiles):  # type: ignore[no-untyped-def]
    """One that starts and stops at the same value is a step. A falling ramp rises along the flipped axis."""
    last = quantiles.shape[1] - 1
    axis = int(ramp[_AXIS])
    first = int(quantiles[axis, int(ramp[_START] * last + 0.5)])
    second = int(quantiles[axis, int(ramp[_STOP] * last + 0.5)])
    low = min(first, second, _TOP - 1)
    high = max(first, second, low + 1)
    falls = ramp[_FALLS] > 0
    return (
        axes[axis],
        np.uint8(_TOP * falls),
        np.uint8(_TOP - high if falls else low),
        np.uint8(_TOP - low if falls else high),
    )


@step
def _ramp(value, flip, low, high):  # type: ignore[no-untyped-def]
    return np.uint8(min(max(np.uint8(value ^ flip), low), high) - low)


@step
def _uniform(dice):  # type: ignore[no-untyped-def]
    """The top bits of Knuth's 64-bit linear congruential generator."""
    state = dice[0]
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(32)) / 2**32


@step
def _pick(stock, dice):  # type: ignore[no-untyped-def]
    return stock[int(_uniform(dice) * len(stock))]
