"""Training and held-out samples. Their cross-products come from one pass over the rows wherever that is possible."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.passes import DaskSample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.numerics.cross_products import CrossProducts, Downdater

_MOST_MERGED = 30
_PIECES = 20


@dataclass(frozen=True)
class Folds:
    """Members are positions in `sample`. Without `training`, each fold trains on all that it does not hold out."""

    sample: Sample
    held_out: list[np.ndarray]
    training: list[np.ndarray] | None = None
    # A code for each row of the data, shared by the rows that belong together.
    units: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.held_out)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_downdater"}

    @property
    def leaves_one_row_out(self) -> bool:
        return self._is_partition and len(self) == len(self.sample)

    @property
    def reads_dask(self) -> bool:
        """Whether each fold reads a Dask frame again, which only this process can."""
        return isinstance(self.sample, DaskSample)

    @property
    def stands_for(self) -> float | None:
        """The number of folds that these stand for, if it is more than their own."""
        return None

    def training_members(self, fold: int) -> np.ndarray:
        if self.training is not None:
            return self.training[fold]
        return np.delete(np.arange(_members(self.sample)), self.held_out[fold])

    def sides(self, fold: int) -> tuple[Any, Any]:
        """The training sample and the held-out one, each as it is."""
        sample = self.sample
        members = self.training_members(fold)
        if not len(members) or not len(self.held_out[fold]):
            raise StatselectError("A fold has too few rows, or groups, to divide. Resampling needs at least two.")
        held_out = sample.subset(self.held_out[fold])
        if isinstance(sample, CellSample):
            return sample.subset(members), held_out
        return sample.subset(members, partial(self._training_products, sample, fold)), held_out

    def split(self, fold: int) -> tuple[Sample, list[Sample]]:
        """The training sample, and the held-out one as a model of those rows sees it.

        The second is in the parts whose spread gives a standard error: one for each fold, or pieces of the only fold.
        """
        training, held_out = self.sides(fold)
        held_out = held_out.as_seen_by(training)
        return training, [held_out] if len(self) > 1 else pieces(held_out, self.units)

    @cached_property
    def _is_partition(self) -> bool:
        return self.training is None and sum(map(len, self.held_out)) == _members(self.sample)

    def _training_products(self, sample: RowSample, fold: int) -> CrossProducts | None:
        """None where the training rows must be read again: each fold imputes for itself."""
        if sample.imputed or not self._is_partition:
            return None
        if self.leaves_one_row_out and len(sample) > sample.width + 2:
            return self._downdater.without(int(self.held_out[fold][0]))
        if len(self) <= _MOST_MERGED and len(sample) > 2 * sample.width * len(self):
            return CrossProducts.merged(self._products[:fold] + self._products[fold + 1 :])
        return None

    @cached_property
    def _products(self) -> list[CrossProducts]:
        return [self.sample.subset(members).cross_products for members in self.held_out]

    @cached_property
    def _downdater(self) -> Downdater:
        assert isinstance(self.sample, RowSample)
        return Downdater(self.sample.columns(), self.sample.weights)


@dataclass(frozen=True)
class CaseFolds(Folds):
    """Folds of the cases that rows count, so that one row can be on both sides. Each of `held_out` is as `cases()`."""

    sample: RowSample

    @property
    def leaves_one_row_out(self) -> bool:
        return False

    def sides(self, fold: int) -> tuple[RowSample, RowSample]:
        cases = self.held_out[fold]
        return self.sample.with_cases(self.sample.cases() - cases), self.sample.with_cases(cases)


@dataclass(frozen=True)
class LeaveOneCaseOut(CaseFolds):
    """Like cases give like results, so one fold stands for them all. Each of `held_out` is a place in `cases()`."""

    @property
    def stands_for(self) -> float:
        return self.sample.total_weight

    def sides(self, fold: int) -> tuple[RowSample, RowSample]:
        place = tuple(self.held_out[fold])
        cases = self.sample.cases()
        alike = np.zeros_like(cases)
        alike[place] = cases[place]
        cases[place] -= 1
        return self.sample.with_cases(cases), self.sample.with_cases(alike)


def _members(sample: Sample) -> int:
    return len(sample.members if isinstance(sample, CellSample) else sample)


def pieces(held_out: Sample, units: np.ndarray | None = None) -> list[Sample]:
    members = codes = np.arange(_members(held_out))
    if isinstance(held_out, RowSample) and units is not None:
        codes = np.unique(units[held_out.positions], return_inverse=True)[1]
    count = min(_PIECES, codes.max() + 1)
    if isinstance(held_out, RowSample) and held_out.counts is not None and units is None:
        dealt = deal_cases(held_out, np.ones(_PIECES), np.random.default_rng(0), stratified=False)
        return [held_out.with_cases(cases) for cases in dealt]
    return [held_out.subset(members[codes % count == part]) for part in range(count)]


def deal_cases(sample: RowSample, shares: np.ndarray, rng: np.random.Generator, stratified: bool) -> list[np.ndarray]:
    """Deal the cases into hands in these proportions, as a shuffle of them would. Empty hands are left out."""
    left = sample.cases()
    outcomes = np.array([[0], [1]]) if len(left) == 2 else sample.y[None]
    strata = np.broadcast_to(outcomes if stratified else 0, left.shape)
    hands = []
    for hand in range(len(shares)):
        share = shares[hand] / shares[hand:].sum()
        taken = np.zeros_like(left)
        owed = 0.0
        for stratum in np.unique(strata):
            own = left[strata == stratum]
            # What rounding takes from one stratum, the next makes up.
            wanted = int(np.clip(round(share * own.sum() + owed), 0, own.sum()))
            owed += share * own.sum() - wanted
            huge = own.sum() >= 10**9
            taken[strata == stratum] = (
                rng.binomial(own, share) if huge else rng.multivariate_hypergeometric(own, wanted)
            )
        left -= taken
        hands.append(taken)
    return [hand for hand in hands if hand.any()]


def mean_and_error(
    totals: np.ndarray, weights: np.ndarray, count: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The mean loss over all the parts, a row each, and its standard error. They stand for `count` parts, if given."""
    mean = totals.sum(axis=0) / weights.sum()
    if len(weights) < 2:
        return mean, np.full_like(mean, np.nan)
    deviations = (totals.T / weights).T - mean
    return mean, np.sqrt(weights @ deviations**2 / weights.sum() / ((count or len(weights)) - 1))
