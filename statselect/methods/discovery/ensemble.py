"""A smooth estimate of the linear predictor: the average of thousands of formulas, drawn from their posterior.

One formula that is picked to fit the response also fits the luck of the sample. An average of many fits far less of
it, so the search aims mostly at that average. The average also gives each row the weight that a likelihood would, and
from then on every family is weighted least squares.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.methods.discovery.axes import Axis, LevelAxis
from statselect.methods.discovery.cases import Cases
from statselect.methods.discovery.pieces import whitened
from statselect.methods.discovery.sampler import TOP, Inputs, first_state, luck_of, padded, sweep
from statselect.numerics.linear_model import LinearModel

# The second of two chains is up to this many times as long as the first, and as large.
MOST_EFFORT = 2.5
MEMBERS = 24
FIRST=.5
PER_DF=1.8
MOST_MEMBERS=200
LENGTH=.7
POWER=.3
CHAINS=1
# The sweeps in each batch of a chain: first those that are burnt, and then those that are averaged.
BURNT = [3, 3, 6, 6, 9, 12, 18, 24, 27]
AVERAGED = [42] * 6
# Between batches the likelihood is linearised afresh, at a point that moves no further than this.
_LONGEST_STEP = 0.7
# A row keeps this share of its first information, so that a fitted probability near 0 or 1 still counts.
LEAST_INFORMATION = 0.02
_MOST_LEVELS_IN_ORDER = 12
_QUANTILES = 65
# An exact fit is given this dispersion. Single precision sees no less.
_EXACT = 1e-10


@dataclass(frozen=True)
class Target:
    """The working response and its `smooth` estimate. They are scaled so that a case has variance 1 at the start."""

    response: np.ndarray
    smooth: np.ndarray
    weights: np.ndarray
    # The dispersion that the likelihood itself implies, or about 0 if it has a scale to estimate.
    least_dispersion: float
    # The weighted squared error that `smooth` can expect on new responses, by the deviance information criterion.
    risk: float

    @cached_property
    def whitened(self) -> np.ndarray:
        return whitened(np.array([self.response, self.smooth]), self.weights)


def smoothed(
    cases: Cases,
    axes: list[Axis],
    written: np.ndarray,
    start: LinearModel,
    predictor: np.ndarray,
    products: bool,
    seed: int,
) -> Target | None:
    """`predictor` is that of the model to `start` from. There is no target if that model leaves no residual."""
    likelihood = _Linearised(cases, start, predictor)
    if not likelihood.unit > 0:
        return None
    rng = np.random.default_rng(seed)
    inputs = _inputs(axes, written, *likelihood.at(np.zeros(len(cases))))
    first, first_spread = _chain(likelihood, inputs, MEMBERS, FIRST, products, rng)
    # The less noise is left, the more detail there is to find.
    response, weights = likelihood.at(first)
    left = max(((weights * (response - first)) ** 2 / likelihood.copies).sum() / weights.sum(), likelihood.least_dispersion)
    members = int(np.clip(PER_DF * first_spread / left, MEMBERS, MOST_MEMBERS))
    effort = LENGTH * np.clip(left**-POWER, 1, MOST_EFFORT)
    chains = [(first, first_spread)] + [_chain(likelihood, inputs, members, effort, products, rng) for _ in range(CHAINS)]
    shares = [MEMBERS * FIRST] + [members * effort] * CHAINS
    smooth = np.average([mean for mean, _ in chains], axis=0, weights=shares)
    response, weights = likelihood.at(smooth)
    spread = [own + weights @ (mean - smooth) ** 2 for mean, own in chains]
    risk = weights @ (response - smooth) ** 2 + 2 * np.average(spread, weights=shares)
    return Target(response, smooth, weights, likelihood.least_dispersion, float(risk))


class _Linearised:
    def __init__(self, cases: Cases, start: LinearModel, predictor: np.ndarray) -> None:
        self.cases = cases
        self.start = start
        self.predictor = predictor
        self.copies = cases.copies
        score, information = cases.working(predictor, start)
        self.per_case = information.sum() / cases.counts.sum()
        self.floor = LEAST_INFORMATION * np.maximum(information, 1e-3 * self.per_case * cases.counts)
        # The standard deviation of one case's working response.
        self.unit = float(np.sqrt((score**2 / self.copies).sum() / information.sum() / self.per_case))
        # Where a deviance is already -2 log-likelihood, a closer fit than it allows for is luck.
        has_scale = cases.family.misfit(1.0, len(cases)) != 1.0
        implied = 0.0 if has_scale else 1 / max(self.unit**2 * self.per_case, 1e-300)
        self.least_dispersion = max(min(implied, 1.0), _EXACT)

    def at(self, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The working response and weights, at some change from the first predictor."""
        score, information = self.cases.working(self.predictor + self.unit * change, self.start)
        information = np.maximum(information, self.floor)
        return change + score / information / self.unit, information / self.per_case


def _inputs(axes: list[Axis], written: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Inputs:
    factors = [axis for axis in axes if isinstance(axis, LevelAxis) and axis.bins > 2]
    own = [scale for axis in axes for scale in _scales(axis, response, weights)]
    # A constant stands in where there are only factors of many small levels.
    scales = np.array([*own, *written] or [np.zeros(len(response))], dtype=float)
    scales -= scales.min(axis=1, keepdims=True)
    scales = np.rint(scales * (TOP / np.maximum(scales.max(axis=1, keepdims=True), 1e-300))).astype(np.uint8)
    ranks = np.linspace(0, len(response) - 1, _QUANTILES).astype(int)
    quantiles = np.ascontiguousarray(np.sort(scales, axis=1, kind="stable")[:, ranks])
    codes = np.array([axis.codes for axis in factors], dtype=np.uint32).reshape(len(factors), len(response))
    return Inputs(padded(scales, np.uint8), quantiles, codes, np.cumsum([0, *(axis.bins for axis in factors)]))


def _scales(axis: Axis, response: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """A factor takes part in products through its common levels, and through the order of its levels' means."""
    if not isinstance(axis, LevelAxis):
        return [axis.clipped_values]
    if axis.bins == 2:
        return [axis.codes]
    commonest = np.argsort(-axis.sizes, kind="stable")[:3]
    scales = [axis.codes == level for level in commonest if axis.sizes[level] > axis.sizes.sum() / 10]
    if axis.bins <= _MOST_LEVELS_IN_ORDER:
        means = np.bincount(axis.codes, weights * response) / (np.bincount(axis.codes, weights) + 5)
        scales.append(means[axis.codes])
    return scales


def _chain(
    likelihood: _Linearised, inputs: Inputs, members: int, effort: float, products: bool, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The chain's mean, and the weighted sum of the variances of its draws."""
    state = first_state(inputs, members, rng)
    luck = luck_of(rng)
    count = len(likelihood.copies)
    copies = padded(likelihood.copies, np.float32, fill=1)
    current = point = np.zeros(count)
    reach = _LONGEST_STEP / likelihood.unit
    means = []
    spreads = []
    for sweeps in [*BURNT, *AVERAGED]:
        response, weights = likelihood.at(point)
        residual = padded(response - current, np.float32)
        rows = (padded(weights, np.float32), copies, residual)
        left, squares = sweep(round(sweeps * effort), inputs, rows, state, luck, likelihood.least_dispersion, products)
        means.append(response - left[:count])
        spreads.append(squares - weights @ left[:count] ** 2)
        current = response - residual[:count]
        point = point + np.clip(means[-1] - point, -reach, reach) * DAMP
    mean = np.mean(means[len(BURNT) :], axis=0)
    between = (means[len(BURNT) :] - mean) ** 2 @ weights
    return mean, float(np.mean(between + spreads[len(BURNT) :]))


DAMP = 0.8
