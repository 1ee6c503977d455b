"""A smooth estimate of the linear predictor: the average of thousands of formulas, drawn from their posterior.

One formula that is picked to fit the response also fits the luck of the sample. An average of many fits far less of
it, so the search aims mostly at that average. The average also gives each row the weight that a likelihood would, and
from then on every family is weighted least squares.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from statselect.methods.discovery.axes import Axis, LevelAxis
from statselect.methods.discovery.linearised import EXACT, Linearised
from statselect.methods.discovery.pieces import whitened
from statselect.methods.discovery.sampler import Inputs, Sampler

PILOT_MEMBERS = 24
PILOT_LENGTH = 0.3
# The less variance the pilot leaves, the more detail there is and the slower a chain mixes. So the main chain's members
# and length grow as a power of it. It also has members for each degree of freedom that the pilot used.
MEMBERS = 28
LENGTH = 0.62
EFFORT_POWER = 0.7
_LEAST_LEFT = 0.1
MEMBERS_PER_DF = 1.3
MOST_MEMBERS = 200
# The sweeps in each batch of a chain of length 1: first those that are burnt, and then those that are averaged.
_BURNT = [3, 3, 6, 6, 9, 12, 18, 24, 27]
_AVERAGED = [42] * 6
# The ensemble of the residuals' sizes: its members, the sweeps that it burns and averages, and the least size.
_SPREAD_MEMBERS = 20
_SPREAD_SWEEPS = (25, 45)
_LEAST_SIZE = 0.65
# Between batches the likelihood is linearised afresh, at a point that moves no further than this.
_LONGEST_STEP = 0.7
_DAMPING = 0.8
_MOST_LEVELS_IN_ORDER = 12
# A level's mean is shrunk as if by so many more cases.
_PRIOR_CASES = 5


@dataclass(frozen=True)
class Target:
    """The working response and its `smooth` estimate. They are scaled so that a case has variance 1 at the start."""

    response: np.ndarray
    smooth: np.ndarray
    weights: np.ndarray
    # The dispersion that the likelihood itself implies, or about 0 if it has a scale to estimate.
    least_dispersion: float
    # The weighted sum of the variances of the draws.
    uncertainty: float

    @property
    def risk(self) -> float:
        """The weighted squared error to expect on new responses, as in the deviance information criterion."""
        return float(self.weights @ (self.response - self.smooth) ** 2 + 2 * self.uncertainty)

    @cached_property
    def whitened(self) -> np.ndarray:
        return whitened(np.array([self.response, self.smooth]), self.weights)

    @property
    def scores(self) -> np.ndarray:
        return self.weights * (self.response - self.smooth)

    def variance_left(self, copies: np.ndarray) -> float:
        return float((self.scores**2 / copies).sum() / self.weights.sum())


class Ensemble:
    def __init__(self, likelihood: Linearised, written: np.ndarray, products: bool, seed: int) -> None:
        self._likelihood = likelihood
        self._written = written
        self._products = products
        self._rng = np.random.default_rng(seed)

    def pilot(self, axes: list[Axis]) -> Target:
        alike = np.ones(len(self._likelihood.copies))
        return self._chain(self._inputs(axes), PILOT_MEMBERS, PILOT_LENGTH, alike)

    def refined(self, axes: list[Axis], pilot: Target) -> Target:
        inputs = self._inputs(axes)
        left = max(pilot.variance_left(self._likelihood.copies), pilot.least_dispersion)
        effort = np.clip(left, _LEAST_LEFT, 1) ** -EFFORT_POWER
        members = min(max(MEMBERS_PER_DF * pilot.uncertainty / left, MEMBERS * effort), MOST_MEMBERS)
        return self._chain(inputs, int(members), LENGTH * effort, self._precision(inputs, pilot))

    def _inputs(self, axes: list[Axis]) -> Inputs:
        return _inputs(axes, self._written, *self._likelihood.at_start)

    def _precision(self, inputs: Inputs, pilot: Target) -> np.ndarray:
        """Each row's precision over the average, from a small additive ensemble of the sizes of the residuals."""
        copies = self._likelihood.copies
        sizes = np.abs(pilot.scores) / np.sqrt(pilot.weights * copies)
        if not self._likelihood.has_scale or not sizes.any():
            return np.ones(len(copies))
        sizes /= np.average(sizes, weights=copies)
        sampler = Sampler(inputs, copies, _SPREAD_MEMBERS, False, EXACT, self._rng)
        for sweeps in _SPREAD_SWEEPS:
            mean, _ = sampler.sweep(sweeps, sizes, copies)
        precision = np.maximum(mean, _LEAST_SIZE) ** -2
        return precision / np.average(precision, weights=copies)

    def _chain(self, inputs: Inputs, members: int, length: float, precision: np.ndarray) -> Target:
        likelihood = self._likelihood
        sampler = Sampler(inputs, likelihood.copies, members, self._products, likelihood.least_dispersion, self._rng)
        point = np.zeros(len(likelihood.copies))
        reach = _LONGEST_STEP / likelihood.unit
        batches = []
        for sweeps in [*_BURNT, *_AVERAGED]:
            response, weights = likelihood.at(point)
            batches.append(sampler.sweep(round(sweeps * length), response, weights * precision))
            point = point + _DAMPING * np.clip(batches[-1][0] - point, -reach, reach)
        means, within = np.stack(batches[len(_BURNT) :], axis=1)
        smooth = means.mean(axis=0)
        response, weights = likelihood.at(smooth)
        uncertainty = float(weights @ (means.var(axis=0) + within.mean(axis=0)))
        return Target(response, smooth, weights, likelihood.least_dispersion, uncertainty)


def _inputs(axes: list[Axis], written: np.ndarray, response: np.ndarray, weights: np.ndarray) -> Inputs:
    factors = [axis for axis in axes if isinstance(axis, LevelAxis) and axis.bins > 2]
    own = [scale for axis in axes for scale in _scales(axis, response, weights)]
    # A constant stands in where there are only factors of many small levels.
    scales = [*own, *written] or [np.zeros(len(response))]
    return Inputs.of(np.array(scales, dtype=float), [_by_first_case(axis.codes) for axis in factors])


def _by_first_case(codes: np.ndarray) -> np.ndarray:
    """Codes that do not depend on what the levels are called."""
    return pd.factorize(codes)[0]


def _scales(axis: Axis, response: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """A factor takes part in products through its common levels, and through the order of its levels' means."""
    if not isinstance(axis, LevelAxis):
        return [axis.clipped_values]
    if axis.bins == 2:
        return [axis.codes]
    commonest = np.argsort(-axis.sizes, kind="stable")[:3]
    scales = [axis.codes == level for level in commonest if axis.sizes[level] > axis.sizes.sum() / 10]
    if axis.bins <= _MOST_LEVELS_IN_ORDER:
        means = np.bincount(axis.codes, weights * response) / (np.bincount(axis.codes, weights) + _PRIOR_CASES)
        scales.append(means[axis.codes])
    return scales
