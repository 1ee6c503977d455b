"""The forms of `cv`, and the rows that each holds out."""

import copy
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.rows.coded import shuffled
from statselect.design.samples.cells import CellSample, Sample, n_cases
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError, counted
from statselect.options import MOST_REPETITIONS
from statselect.resampling import in_time
from statselect.resampling.folds import CaseFolds, Folds, LeaveOneCaseOut, deal_cases
from statselect.resampling.given_splits import GivenSplits, is_list_of_splits

_DEFAULT_FOLDS = 10
_NEVER_HELD_OUT = -2
_FORMS = 'a number of folds, "loo", a fraction such as 0.2, a fold label for each row, a splitter or a list of splits'


@dataclass(frozen=True)
class Scheme:
    """`groups` and `labels` are codes, one for each row of the data."""

    # A number of folds, a fraction, "loo", "labels" or a splitter.
    form: Any
    seed: int
    stratified: bool
    groups: np.ndarray | None = None
    labels: np.ndarray | None = None
    # Whether each group is spread over the folds, for a model that needs its level. Otherwise groups stay whole.
    within_groups: bool = False
    # Whether the rows are in time order.
    timed: bool = False

    def with_cv(self, cv: Any, data_rows: int) -> "Scheme":
        if isinstance(cv, str | bool | Real) or cv is None:
            return replace(self, form=_plain_form(cv))
        if is_list_of_splits(cv):
            return replace(self, form=GivenSplits.checked(cv, data_rows))
        if hasattr(cv, "test_fold"):
            codes = row_codes("cv", cv.test_fold, data_rows)
            return replace(self, form="labels", labels=np.where(cv.test_fold == -1, _NEVER_HELD_OUT, codes))
        if hasattr(cv, "split") and hasattr(cv, "get_n_splits") and not isinstance(cv, type):
            splitter = copy.copy(cv)
            if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
                splitter.random_state = self.seed
            return replace(self, form=splitter)
        return replace(self, form="labels", labels=row_codes("cv", cv, data_rows))

    @property
    def deals_at_random(self) -> bool:
        """Whether its folds can be made of cells of rows."""
        return isinstance(self.form, Real) and not self.timed and not self.within_groups

    @property
    def whole_groups(self) -> np.ndarray | None:
        return None if self.within_groups else self.groups

    def describe(self, folds: int) -> str:
        grouped = self.whole_groups is not None
        if isinstance(self.form, float):
            if self.timed:
                return f"a validation set of the last {self.form:.0%} of the periods"
            return f"a validation set of {self.form:.0%} of the {'groups' if grouped else 'rows'}"
        if not isinstance(self.form, Integral) and self.form != "loo":
            source = "given fold labels" if self.form == "labels" else type(self.form).__name__
            source = "a given list" if isinstance(self.form, GivenSplits) else source
            return f"cross-validation on {counted(folds, 'split')} from {source}"
        if self.timed:
            source = "earlier ones of other groups" if grouped else "earlier ones"
            return f"{folds}-fold validation in time order, predicting later rows from {source}"
        if self.form == "loo":
            return f"leave-one-{'group-' if grouped else ''}out cross-validation"
        if self.within_groups:
            return f"{folds}-fold cross-validation within groups"
        kind = "grouped " if grouped else "stratified " if self.stratified else ""
        return f"{kind}{folds}-fold cross-validation"

    def folds(self, sample: Sample, nested: bool = False) -> Folds:
        """The folds that `select` would draw if these were all its rows. `nested` marks a training set."""
        return replace(self._folds(sample, nested), units=self.groups)

    def halves(self, sample: Sample, fraction: float, draw: int) -> Folds:
        """One random split, whose two sides are as independent as the rows allow. Each `draw` is another."""
        scheme = replace(self, seed=self.seed + 7919 * draw, within_groups=False)
        if self.timed and self.groups is None:
            assert isinstance(sample, RowSample)
            return in_time.one_stretch(sample, fraction, np.random.default_rng(scheme.seed))
        return scheme._share(sample, fraction, reshuffle=True)

    def _folds(self, sample: Sample, nested: bool) -> Folds:
        if isinstance(self.form, Real) or self.form == "loo":
            return self._in_time(sample) if self.timed else self._at_random(sample)
        assert isinstance(sample, RowSample)
        try:
            if isinstance(self.form, GivenSplits):
                return self._keeping_groups_whole(self.form.folds(sample), sample)
            return self._given_labels(sample) if self.labels is not None else self._from_splitter(sample)
        except StatselectError:
            if not nested:
                raise
            # Two labels leave one in a training set, and a splitter may need more rows than it has.
            return replace(self, form=_DEFAULT_FOLDS, labels=None).folds(sample)

    def _in_time(self, sample: Any) -> Folds:
        if isinstance(self.form, float):
            return in_time.last_part(sample, self.form)
        group_ranks = None if self.whole_groups is None else self._ranks(sample)
        return in_time.forward_folds(sample, None if self.form == "loo" else self.form, group_ranks)

    def _at_random(self, sample: Any) -> Folds:
        if isinstance(self.form, float):
            return self._share(sample, self.form)
        if self.form == "loo" and self._splits_rows(sample):
            return LeaveOneCaseOut(sample, list(np.argwhere(sample.cases())))
        if self.form == "loo":
            return _by_label(sample, np.arange(len(sample)) if self.whole_groups is None else self._ranks(sample))
        if self._splits_rows(sample):
            return CaseFolds(sample, self._deal(sample, np.ones(min(self.form, n_cases(sample)))))
        return _by_label(sample, self._ranks(sample) % self.form)

    def _splits_rows(self, sample: Sample) -> bool:
        """Whether what is dealt is the cases that each row counts."""
        return isinstance(sample, RowSample) and sample.counts is not None and self.whole_groups is None

    def _deal(self, sample: Any, shares: np.ndarray) -> list[np.ndarray]:
        return deal_cases(sample, shares, np.random.default_rng(self.seed), self.stratified)

    def _share(self, sample: Any, fraction: float, reshuffle: bool = False) -> Folds:
        """Hold out a random part of the sample."""
        by_cases = self._splits_rows(sample)
        ranks = None if by_cases else self._ranks(sample, reshuffle)
        units = n_cases(sample) if ranks is None else int(ranks.max()) + 1
        wanted = min(max(round(fraction * units), 1), units - 1)
        if ranks is None:
            return CaseFolds(sample, self._deal(sample, np.array([wanted, units - wanted]))[:1])
        # Evenly spaced ranks keep the strata in proportion.
        return Folds(sample, [np.flatnonzero((ranks + 1) * wanted // units > ranks * wanted // units)])

    def _ranks(self, sample: Sample, reshuffle: bool = False) -> np.ndarray:
        """A place in a random order for each member. The rows of a group share one, or else have adjacent ones."""
        if isinstance(sample, CellSample):
            return shuffled(len(sample.members), self.seed) if reshuffle else np.arange(len(sample.members))
        groups = None if self.groups is None else pd.factorize(self.groups[sample.positions])[0]
        units = np.arange(len(sample)) if groups is None or self.within_groups else groups
        ranks = shuffled(int(units.max()) + 1, self.seed)
        if groups is not None and self.within_groups:
            return np.lexsort((ranks, groups)).argsort()
        if self.stratified:
            events = np.bincount(units, sample.y) / np.bincount(units)
            ranks = np.lexsort((ranks, events.round() + (events > 0))).argsort()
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
        if self.whole_groups is None:
            return folds
        groups = self.whole_groups[sample.positions]
        for fold in range(len(folds)):
            if np.isin(groups[folds.held_out[fold]], groups[folds.training_members(fold)]).any():
                raise StatselectError(
                    "cv puts rows of one group on both sides of a split, which groups= forbids. "
                    "Use a number of folds, or a splitter such as GroupKFold."
                )
        return folds


def _plain_form(cv: Any) -> int | float | str:
    if isinstance(cv, str) and cv.lower() == "loo":
        return "loo"
    if isinstance(cv, bool) or not isinstance(cv, int | float | np.number):
        raise StatselectError(f"cv must be {_FORMS}; got {cv!r}.")
    if cv > MOST_REPETITIONS:
        raise StatselectError(f'cv can be at most {MOST_REPETITIONS:,} folds. For one to a row, use "loo".')
    number = float(cv) if cv > 0 else 0.0
    if not (0 < number < 1 or (number >= 2 and number.is_integer())):
        raise StatselectError(f"cv must be {_FORMS}; got {cv!r}.")
    return number if number < 1 else int(number)


def cv_among(cv: Any, positions: np.ndarray, data_rows: int) -> Any:
    """The same folds, for a frame of only some of the data's rows."""
    if len(positions) == data_rows:
        return cv
    if is_list_of_splits(cv):
        return [tuple(np.flatnonzero(np.isin(positions, side)) for side in split) for split in cv]
    if hasattr(cv, "test_fold"):
        return type(cv)(cv.test_fold[positions])
    return np.asarray(cv)[positions] if np.ndim(cv) == 1 and len(cv) == data_rows else cv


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
