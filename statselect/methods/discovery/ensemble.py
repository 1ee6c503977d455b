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
from statselect.methods.discovery.sampler import Inputs, Sampler
from statselect.numerics.linear_model import LinearModel

# The pilot chain is small and short. The main one has more members for each degree of freedom that the pilot used.
PILOT_MEMBERS = 24
PILOT_LENGTH = 0.5
MEMBERS_PER_DF = 1.8
MOST_MEMBERS = 200
# The less noise is left, the slower a chain mixes. So the main one's length grows as a power of the variance explained.
LENGTH = 0.7
LENGTH_POWER = 0.3
_LEAST_LEFT = 0.05
# The sweeps in each batch of a chain of length 1: first those that are burnt, and then those that are averaged.
_BURNT = [3, 3, 6, 6, 9, 12, 18, 24, 27]
_AVERAGED = [42] * 6
# Between batches the likelihood is linearised afresh, at a point that moves no further than this.
_LONGEST_STEP = 0.7
_DAMPING = 0.8
# A row keeps this share of its first information, so that a fitted probability near 0 or 1 still counts.
LEAST_INFORMATION = 0.02
_MOST_LEVELS_IN_ORDER = 12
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

    @property
    def scores(self) -> np.ndarray:
        return self.weights * (self.response - self.smooth)

    def variance_left(self, copies: np.ndarray) -> float:
        return float((self.scores**2 / copies).sum() / self.weights.sum())


@dataclass(frozen=True)
class _Chain:
    mean: np.ndarray
    # The weighted sum of the variances of its draws.
    spread: float
    work: float


class Linearised:
    """A family's likelihood as weighted least squares. Its `unit` is 0 if the model to `start` from fits exactly."""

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


class Ensemble:
    def __init__(self, likelihood: Linearised, written: np.ndarray, products: bool, seed: int) -> None:
        self._likelihood = likelihood
        self._written = written
        self._products = products
        self._rng = np.random.default_rng(seed)
        self._chains: list[_Chain] = []

    def pilot(self, axes: list[Axis]) -> Target:
        return self._with_chain(axes, PILOT_MEMBERS, PILOT_LENGTH)

    def refined(self, axes: list[Axis], pilot: Target) -> Target:
        left = max(pilot.variance_left(self._likelihood.copies), pilot.least_dispersion)
        members = np.clip(MEMBERS_PER_DF * self._chains[0].spread / left, PILOT_MEMBERS, MOST_MEMBERS)
        return self._with_chain(axes, int(members), LENGTH * np.clip(left, _LEAST_LEFT, 1) ** -LENGTH_POWER)

    def _with_chain(self, axes: list[Axis], members: int, length: float) -> Target:
        """Run one more chain, and average them all."""
        likelihood = self._likelihood
        inputs = _inputs(axes, self._written, *likelihood.at(np.zeros(len(likelihood.copies))))
        self._chains.append(self._chain(inputs, members, length))
        shares = np.array([chain.work for chain in self._chains])
        shares /= shares.sum()
        smooth = shares @ [chain.mean for chain in self._chains]
        response, weights = likelihood.at(smooth)
        spread = shares @ [chain.spread + weights @ (chain.mean - smooth) ** 2 for chain in self._chains]
        risk = weights @ (response - smooth) ** 2 + 2 * spread
        return Target(response, smooth, weights, likelihood.least_dispersion, float(risk))

    def _chain(self, inputs: Inputs, members: int, length: float) -> _Chain:
        likelihood = self._likelihood
        sampler = Sampler(inputs, likelihood.copies, members, self._products, likelihood.least_dispersion, self._rng)
        point = np.zeros(len(likelihood.copies))
        reach = _LONGEST_STEP / likelihood.unit
        batches = []
        for sweeps in [*_BURNT, *_AVERAGED]:
            response, weights = likelihood.at(point)
            mean, spread = sampler.sweep(round(sweeps * length), response, weights)
            batches.append((mean, spread))
            point = point + _DAMPING * np.clip(mean - point, -reach, reach)
        means, within = map(np.array, zip(*batches[len(_BURNT) :], strict=True))
        mean = means.mean(axis=0)
        between = (means - mean) ** 2 @ weights
        return _Chain(mean, float(np.mean(between + within)), members * length)


def _inputs(axes: list[Axis], written: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Inputs:
    factors = [axis for axis in axes if isinstance(axis, LevelAxis) and axis.bins > 2]
    own = [scale for axis in axes for scale in _scales(axis, response, weights)]
    # A constant stands in where there are only factors of many small levels.
    scales = [*own, *written] or [np.zeros(len(response))]
    return Inputs.of(np.array(scales, dtype=float), [axis.codes for axis in factors])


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
