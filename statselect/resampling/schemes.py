"""The forms of `cv`, and the rows that each holds out."""

import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.rows.coded import shuffled
from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, counted
from statselect.resampling.folds import Folds

_DEFAULT_FOLDS = 10
_NEVER_HELD_OUT = -2
_FORMS = 'a number of folds, "loo", a fraction such as 0.2, a fold label for each row, or a scikit-learn splitter'


@dataclass(frozen=True)
class Scheme:
    """`groups` and `labels` are codes, one for each row of the data."""

    # A number of folds, a fraction, "loo", "labels" or a splitter.
    form: Any
    seed: int
    stratified: bool
    groups: np.ndarray | None = None
    labels: np.ndarray | None = None

    @classmethod
    def checked(cls, cv: Any, data_rows: int, seed: int, stratified: bool, groups: np.ndarray | None) -> "Scheme":
        if isinstance(cv, str | bool | Real) or cv is None:
            if str(cv).lower() == "loo":
                return cls("loo", seed, stratified, groups)
            number = float(cv) if isinstance(cv, Real) and not isinstance(cv, bool) else 0.0
            if 0 < number < 1 or (number >= 2 and number.is_integer()):
                return cls(number if number < 1 else int(number), seed, stratified, groups)
            raise StatselectError(f"cv must be {_FORMS}; got {cv!r}.")
        if hasattr(cv, "test_fold"):
            codes = row_codes("cv", cv.test_fold, data_rows)
            return cls("labels", seed, stratified, groups, np.where(cv.test_fold == -1, _NEVER_HELD_OUT, codes))
        if hasattr(cv, "split") and hasattr(cv, "get_n_splits") and not isinstance(cv, type):
            splitter = copy.copy(cv)
            if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
                splitter.random_state = seed
            return cls(splitter, seed, stratified, groups)
        return cls("labels", seed, stratified, groups, row_codes("cv", cv, data_rows))

    @property
    def deals_at_random(self) -> bool:
        """Whether its folds can be made of cells of rows."""
        return isinstance(self.form, Real)

    def describe(self, folds: int) -> str:
        if isinstance(self.form, float):
            return f"a validation set of {self.form:.0%} of the {'rows' if self.groups is None else 'groups'}"
        if isinstance(self.form, Integral):
            kind = "grouped " if self.groups is not None else "stratified " if self.stratified else ""
            return f"{kind}{folds}-fold cross-validation"
        if self.form == "loo":
            return f"leave-one-{'' if self.groups is None else 'group-'}out cross-validation"
        source = "given fold labels" if self.form == "labels" else type(self.form).__name__
        return f"cross-validation on {counted(folds, 'split')} from {source}"

    def folds(self, sample: Sample, nested: bool = False) -> Folds:
        """The folds that `select` would draw if these were all its rows. `nested` marks a training set."""
        return replace(self._folds(sample, nested), groups=self.groups)

    def _folds(self, sample: Sample, nested: bool) -> Folds:
        if isinstance(self.form, float):
            return Folds(sample, [self.share(sample, self.form)])
        if isinstance(self.form, Integral) or self.form == "loo":
            ranks = self._ranks(sample, self.seed)
            if self.form == "loo" and self.groups is None:
                ranks = np.arange(len(ranks))
            return _by_label(sample, ranks if self.form == "loo" else ranks % self.form)
        assert isinstance(sample, RowSample)
        try:
            return self._given_labels(sample) if self.labels is not None else self._from_splitter(sample)
        except StatselectError:
            if not nested:
                raise
            # Two labels leave one in a training set, and a splitter may need more rows than it has.
            return replace(self, form=_DEFAULT_FOLDS, labels=None).folds(sample)

    def share(self, sample: Sample, fraction: float, draw: int = 0) -> np.ndarray:
        """A random part of the sample's members. Each `draw` is another."""
        ranks = self._ranks(sample, self.seed + 7919 * draw, reshuffle=draw > 0)
        units = int(ranks.max()) + 1
        wanted = min(max(round(fraction * units), 1), units - 1)
        # Evenly spaced ranks keep the strata in proportion.
        return np.flatnonzero((ranks + 1) * wanted // units > ranks * wanted // units)

    def _ranks(self, sample: Sample, seed: int, reshuffle: bool = False) -> np.ndarray:
        """A place in a random order for each member. The rows of a group share one."""
        if isinstance(sample, CellSample):
            return shuffled(len(sample.members), seed) if reshuffle else np.arange(len(sample.members))
        units = np.arange(len(sample)) if self.groups is None else pd.factorize(self.groups[sample.positions])[0]
        ranks = shuffled(int(units.max()) + 1, seed)
        if self.stratified:
            events = np.bincount(units, sample.y) / np.bincount(units)
            ranks = np.lexsort((ranks, events if self.groups is None else events.round() + (events > 0))).argsort()
        return ranks[units]

    def _given_labels(self, sample: RowSample) -> Folds:
        assert self.labels is not None
        labels = self.labels[sample.positions]
        if (labels == -1).any():
            row = sample.rows.index[sample.positions[np.argmax(labels == -1)]]
            raise StatselectError(f"cv has no fold label for row {row}. Give every row that is used a label.")
        folds = _by_label(sample, labels)
        if len(folds) < 2 and not (len(folds) and (labels == _NEVER_HELD_OUT).any()):
            raise StatselectError("cv gives every row the same fold label. Use at least two.")
        return self._keeping_groups_whole(folds, sample)

    def _from_splitter(self, sample: RowSample) -> Folds:
        name = type(self.form).__name__
        groups = self.groups[sample.positions] if self.groups is not None and "Group" in name else None
        try:
            splits = list(self.form.split(np.zeros((len(sample), 1)), sample.y, groups))
        except (ValueError, TypeError) as error:
            raise StatselectError(f"{name} cannot split the {len(sample):,} rows used: {error}") from None
        if not splits or not all(len(part) and np.max(part) < len(sample) for split in splits for part in split):
            raise StatselectError(f"{name} must give non-empty positions among the {len(sample):,} rows used.")
        training, held_out = ([np.asarray(part) for part in parts] for parts in zip(*splits, strict=True))
        return self._keeping_groups_whole(Folds(sample, held_out, training), sample)

    def _keeping_groups_whole(self, folds: Folds, sample: RowSample) -> Folds:
        for fold in range(len(folds) if self.groups is not None else 0):
            assert self.groups is not None
            groups = self.groups[sample.positions]
            if np.isin(groups[folds.held_out[fold]], groups[folds.training_members(fold)]).any():
                raise StatselectError(
                    "cv puts rows of one group on both sides of a split, which groups= forbids. "
                    "Use a number of folds, or a splitter such as GroupKFold."
                )
        return folds


def row_codes(option: str, values: Any, data_rows: int) -> np.ndarray:
    """Code a label for each row of the data, with -1 for a missing one."""
    try:
        labels = np.asarray(values)
    except ValueError:
        labels = np.empty(())
    if labels.ndim != 1:
        wanted = _FORMS if option == "cv" else "the name of a column, or a label for each row"
        raise StatselectError(f"{option} must be {wanted}; got a {type(values).__name__}.")
    if len(labels) != data_rows:
        raise StatselectError(f"{option} has {len(labels):,} labels; it needs one for each of the {data_rows:,} rows.")
    return pd.factorize(labels, sort=labels.dtype != object)[0]


def _by_label(sample: Sample, labels: np.ndarray) -> Folds:
    order = np.argsort(labels, kind="stable")
    order = order[labels[order] >= 0]
    return Folds(sample, np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else [])
