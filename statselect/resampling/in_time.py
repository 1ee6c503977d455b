"""Splits of rows that are in time order. A model is never scored on rows earlier than its own."""

from itertools import pairwise

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.resampling.folds import Folds

# The share of the periods that the first fold trains on. With less, early models would be far worse than the final one.
_FIRST_TRAINING = 0.4
_GROUP_FOLDS = 3


def _periods(sample: RowSample) -> tuple[np.ndarray, int]:
    distinct, periods = np.unique(np.asarray(sample.times), return_inverse=True)
    if len(distinct) < 2:
        raise StatselectError("Resampling in time order needs at least two periods, and the rows are all in one.")
    return periods, len(distinct)


def forward_folds(sample: RowSample, folds: int | None, group_ranks: np.ndarray | None) -> Folds:
    """Later stretches, each predicted from all before it; without `folds`, each period is one.

    With `group_ranks`, each stretch is predicted in parts, from the earlier rows of other groups.
    """
    periods, count = _periods(sample)
    first = max(round(_FIRST_TRAINING * count), 1)
    edges = np.unique(np.linspace(first, count, min(folds or count, count - first) + 1).round())
    sides = [(periods < low, (periods >= low) & (periods < high)) for low, high in pairwise(edges)]
    if group_ranks is not None:
        parts = [group_ranks % _GROUP_FOLDS == part for part in range(_GROUP_FOLDS)]
        sides = [(earlier & ~part, later & part) for earlier, later in sides for part in parts]
    usable = [
        (np.flatnonzero(earlier), np.flatnonzero(later)) for earlier, later in sides if earlier.any() and later.any()
    ]
    if not usable:
        raise StatselectError("No group has rows later than another group's. Give groups= or time=, and not both.")
    return Folds(sample, [later for _, later in usable], [earlier for earlier, _ in usable])


def last_part(sample: RowSample, fraction: float) -> Folds:
    periods, count = _periods(sample)
    return Folds(sample, [np.flatnonzero(periods >= count - _whole(fraction, count))])


def one_stretch(sample: RowSample, fraction: float, rng: np.random.Generator) -> Folds:
    """An unbroken stretch, so that only the rows at its two ends resemble their neighbours outside it."""
    periods, count = _periods(sample)
    length = _whole(fraction, count)
    start = rng.integers(count - length + 1)
    return Folds(sample, [np.flatnonzero((periods >= start) & (periods < start + length))])


def _whole(fraction: float, count: int) -> int:
    return min(max(round(fraction * count), 1), count - 1)
