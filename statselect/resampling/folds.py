"""Training and held-out samples. Their factors come from one pass over the rows wherever that is possible."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Family
from statselect.numerics.cross_products import CrossProducts, Downdater

_MOST_MERGED = 30
_PIECES = 20


@dataclass(frozen=True)
class Folds:
    """Members are positions in `sample`. Without `training`, each fold trains on all that it does not hold out."""

    sample: Sample
    held_out: list[np.ndarray]
    training: list[np.ndarray] | None = None
    # A code for each row of the data.
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.held_out)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_downdater"}

    @property
    def _members(self) -> int:
        return len(self.sample.members if isinstance(self.sample, CellSample) else self.sample)

    @cached_property
    def _is_partition(self) -> bool:
        return self.training is None and sum(map(len, self.held_out)) == self._members

    @property
    def leaves_one_row_out(self) -> bool:
        return self._is_partition and len(self) == len(self.sample)

    def training_members(self, fold: int) -> np.ndarray:
        return (
            np.delete(np.arange(self._members), self.held_out[fold]) if self.training is None else self.training[fold]
        )

    def split(self, fold: int, least_squares: bool) -> tuple[Sample, Sample]:
        """The training sample, and the held-out one as a model of the training rows sees it."""
        sample, members = self.sample, self.training_members(fold)
        if not len(members):
            raise StatselectError("Resampling needs at least two groups, and the rows are all in one.")
        if isinstance(sample, CellSample):
            cells = sample.subset(members)
            return cells, sample.subset(self.held_out[fold]).as_seen_by(cells)
        rows = sample.subset(members, self._training_products(sample, fold) if least_squares else None)
        return rows, sample.subset(self.held_out[fold]).as_seen_by(rows)

    def parts(self, held_out: Sample) -> list[Sample]:
        """The units whose spread gives a standard error: the folds, or pieces of the only one."""
        return [held_out] if len(self) > 1 else pieces(held_out, self.groups)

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


def total_weight(sample: Sample) -> float:
    return sample.cross_products.weight if isinstance(sample, CellSample) else float(sample.weights.sum())


def losses(family: Family, held_out: Sample, intercepts: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The weighted deviance of each model on rows that it has not seen."""
    if isinstance(held_out, CellSample):
        return held_out.squared_errors(intercepts, slopes)
    total = np.zeros(len(intercepts))
    for part, predictors in held_out.predictors(intercepts, slopes):
        total += family.unit_deviance(held_out.y[part], predictors) @ held_out.weights[part]
    return total


def pieces(held_out: Sample, groups: np.ndarray | None = None) -> list[Sample]:
    members = units = np.arange(len(held_out.members if isinstance(held_out, CellSample) else held_out))
    if isinstance(held_out, RowSample) and groups is not None:
        units = np.unique(groups[held_out.positions], return_inverse=True)[1]
    return [held_out.subset(members[units % _PIECES == part]) for part in range(min(_PIECES, units.max() + 1))]


def mean_and_error(totals: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean loss over all the parts, a row each, and its standard error from their spread."""
    mean = totals.sum(axis=0) / weights.sum()
    if len(weights) < 2:
        return mean, np.full_like(mean, np.nan)
    deviations = (totals.T / weights).T - mean
    return mean, np.sqrt(weights @ deviations**2 / weights.sum() / (len(weights) - 1))
