"""A smooth estimate of the linear predictor: the average of thousands of formulas, drawn from their posterior.

One formula that is picked to fit the response also fits the luck of the sample. An average of many fits far less of
it, so the search aims mostly at that average. The average also gives each row the weight that a likelihood would, and
from then on every family is weighted least squares.
"""

from dataclasses import dataclass

import numpy as np

from statselect.methods.discovery.axes import Axis, LevelAxis
from statselect.methods.discovery.cases import Cases
from statselect.methods.discovery.pieces import Columns
from statselect.methods.discovery.sampler import State, sweep
from statselect.numerics.linear_model import LinearModel

# The second of two chains is up to this many times as long as the first, and as large.
MOST_EFFORT = 2.5
MEMBERS = 60
# A chain has this many batches of sweeps, and the first few are not averaged.
BATCHES = 72
BURNT = 0.3
_SWEEPS = 5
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


def smoothed(
    cases: Cases, columns: Columns, start: LinearModel, predictor: np.ndarray, products: bool, seed: int
) -> Target | None:
    """`predictor` is that of the model to `start` from. There is no target if that model leaves no residual."""
    likelihood = _Linearised(cases, start, predictor)
    if not likelihood.unit > 0:
        return None
    rng = np.random.default_rng(seed)
    inputs = _inputs(columns, *likelihood.at(np.zeros(len(cases))))
    first, first_draws = _chain(likelihood, inputs, 1.0, products, rng)
    # The less noise is left, the more detail there is to find.
    response, weights = likelihood.at(first)
    left = ((weights * (response - first)) ** 2 / likelihood.copies).sum() / weights.sum()
    effort = np.clip(max(left, likelihood.least_dispersion) ** -0.5, 1, MOST_EFFORT)
    second, second_draws = _chain(likelihood, inputs, effort, products, rng)
    smooth = (first + effort**2 * second) / (1 + effort**2)
    response, weights = likelihood.at(smooth)
    spread = [np.mean((draws - smooth) ** 2 @ weights) for draws in (first_draws, second_draws)]
    risk = weights @ (response - smooth) ** 2 + 2 * np.average(spread, weights=[1, effort**2])
    return Target(response, smooth, weights, likelihood.least_dispersion, float(risk))


class _Linearised:
    def __init__(self, cases: Cases, start: LinearModel, predictor: np.ndarray) -> None:
        self.cases = cases
        self.start = start
        self.predictor = predictor
        self.copies = cases.copies.astype(np.float32)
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


def _inputs(columns: Columns, response: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The scales that ramps are cut from and their quantiles, then the factors' codes and where their levels start."""
    factors = [axis for axis in columns.axes if isinstance(axis, LevelAxis) and axis.bins > 2]
    own = [scale for axis in columns.axes for scale in _scales(axis, response, weights)]
    # A constant stands in where there are only factors of many small levels.
    scales = np.array([*own, *columns.standardised(list(columns.written))] or [np.zeros(columns.rows)], dtype=float)
    scales -= scales.min(axis=1, keepdims=True)
    scales = (scales / np.maximum(scales.max(axis=1, keepdims=True), 1e-300)).astype(np.float32)
    ranks = np.linspace(0, columns.rows - 1, _QUANTILES).astype(int)
    quantiles = np.ascontiguousarray(np.sort(scales, axis=1)[:, ranks])
    codes = np.array([axis.codes for axis in factors], dtype=np.uint32).reshape(len(factors), columns.rows)
    return scales, quantiles, codes, np.cumsum([0, *(axis.bins for axis in factors)])


def _scales(axis: Axis, response: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """A factor takes part in products through its common levels, and through the order of its levels' means."""
    if not isinstance(axis, LevelAxis):
        return [axis.between(0, axis.bins)]
    if axis.bins == 2:
        return [axis.codes]
    commonest = np.argsort(-axis.sizes, kind="stable")[:3]
    scales = [axis.codes == level for level in commonest if axis.sizes[level] > axis.sizes.sum() / 10]
    if axis.bins <= _MOST_LEVELS_IN_ORDER:
        means = np.bincount(axis.codes, weights * response) / (np.bincount(axis.codes, weights) + 5)
        scales.append(means[axis.codes])
    return scales


def _chain(
    likelihood: _Linearised, inputs: tuple[np.ndarray, ...], effort: float, products: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The chain's mean, and a draw from each batch."""
    scales, _, _, starts = inputs
    members = round(MEMBERS * effort)
    batches = round(BATCHES * effort)
    # Every member starts as a straight line with no slope.
    first_axes = rng.integers(len(scales), size=members)
    ramps = np.tile([[0.0, 0, 1, 0], [-1, 0, 1, 0]], (members, 1, 1))
    ramps[:, 0, 0] = first_axes
    variances = np.full(len(starts), 1 / members)
    state = State(ramps, scales[first_axes], np.zeros(members), np.ones(members), np.zeros(starts[-1]), variances)
    current = point = np.zeros(scales.shape[1])
    reach = _LONGEST_STEP / likelihood.unit
    means = []
    draws = []
    for _ in range(batches):
        response, weights = likelihood.at(point)
        residual = (response - current).astype(np.float32)
        rows = (weights.astype(np.float32), likelihood.copies, residual)
        means.append(response - sweep(_SWEEPS, inputs, rows, state, likelihood.least_dispersion, products, rng))
        current = response - residual
        draws.append(current)
        point = point + np.clip(0.6 * (means[-1] - point), -reach, reach)
    burnt = int(BURNT * batches)
    return np.mean(means[burnt:], axis=0), np.array(draws[burnt:])
