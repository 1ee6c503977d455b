"""Covariances that do not take the rows to be independent and alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from statselect.design.samples.cells import n_cases
from statselect.design.samples.rows import RowSample, chunk_rows
from statselect.families.base import Contributions, Family
from statselect.families.estimates import Estimates
from statselect.numerics.cross_products import compress
from statselect.numerics.level_root import LevelRoot
from statselect.numerics.scores import FULL_LEVERAGE, Scores, group_moves
from statselect.numerics.serial import newey_west

_LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}
# Beyond this many periods times levels, neighbouring periods are summed before their windows are.
_MOST_SERIAL_SCORES = 2**22


@dataclass(frozen=True)
class LevelContributions(Contributions):
    """Beside an absorbed factor, `coordinates` are the shared ones. `own` has each row's in its level's direction."""

    own: Any

    @property
    def leverage(self) -> np.ndarray:
        return super().leverage + self.own.power(2).sum(axis=1)


def level_contributions(sample: RowSample, family: Family, estimates: Estimates) -> Iterator[LevelContributions]:
    """`Family.contributions` for estimates whose root is a `LevelRoot`."""
    root = estimates.unscaled().root
    assert isinstance(root, LevelRoot)
    own = root.own[1:]
    origin = root.left[0] - estimates.centre @ root.left[1:]
    for rows in sample.chunked(chunk_rows(len(origin))):
        x = rows.compact_columns(estimates.columns)
        predictor = estimates.model.predictor(x, estimates.columns) + rows.offset
        score, information = family.working(rows, predictor, estimates.model)
        weights = np.sqrt(information)
        by_row = x.T.tocsr()
        coordinates = Scores(by_row @ root.left[1:] + origin, by_row @ own).times(weights)
        yield LevelContributions(rows, predictor, score / weights, coordinates.shared, coordinates.own)


@dataclass(frozen=True)
class Sandwich:
    """HC0 to HC3, "survey" and "cluster". The meat of separate rows merges, so Dask can compute it."""

    family: Family
    estimates: Estimates
    cov_type: str
    n_groups: int | None

    def meat(self, sample: RowSample) -> Scores:
        """The scores, summed by cluster or else reduced to a root."""
        meats = map(self._of_part, self.family.contributions(sample, self.estimates))
        return reduce(lambda so_far, meat: self.merged([so_far, meat]), meats)

    def merged(self, meats: list[Scores]) -> Scores:
        return reduce(add, meats) if self.cov_type == "cluster" else Scores.stacked(meats).reduced()

    def estimates_from(self, meat: Scores, units: int, intercept: bool) -> Estimates:
        """`units` is the number of rows, or of counted cases."""
        residual_df = max(units - intercept - len(self.estimates.columns), 1)
        correction = {"HC1": units / residual_df, "survey": units / max(units - 1, 1)}.get(self.cov_type, 1.0)
        if self.cov_type != "cluster":
            return _with_meat(self.estimates, meat.times(np.sqrt(correction)), residual_df)
        group_df = max((self.n_groups or 0) - 1, 1)
        correction = (group_df + 1) / group_df * (units - 1) / residual_df
        return _with_meat(self.estimates, meat.times(np.sqrt(correction)), group_df, from_sums=True)

    def _of_part(self, part: Contributions) -> Scores:
        if self.cov_type == "cluster":
            return _coordinates(part).times(part.pearson).summed(np.asarray(part.rows.groups), self.n_groups or 0)
        return _coordinates(part).times(_case_residuals(part, _LEVERAGE_POWERS.get(self.cov_type, 0.0))).reduced()


def jackknifed(sample: RowSample, family: Family, estimates: Estimates) -> Estimates:
    """The covariance from how far the estimates move when each group, or else each case, is left out."""
    if sample.groups is None:
        by_part = [_case_moves(part).reduced() for part in family.contributions(sample, estimates)]
        residual_df = _units(sample) - sample.layout.intercept - len(estimates.columns)
        return _with_meat(estimates, Scores.stacked(by_part).reduced(), max(residual_df, 1))
    moves = group_moves(*_coordinates_and_residuals(sample, family, estimates), sample.groups)
    group_df = max(len(moves) - 1, 1)
    return _with_meat(estimates, moves.times(np.sqrt(group_df / (group_df + 1))), group_df, from_sums=True)


def hac(sample: RowSample, family: Family, estimates: Estimates) -> Estimates:
    """Newey and West's covariance, of the scores summed within each period. Without periods, each row is one."""
    coordinates, pearson = _coordinates_and_residuals(sample, family, estimates)
    periods = np.arange(len(sample)) if sample.times is None else np.unique(sample.times, return_inverse=True)[1]
    if coordinates.own is not None:
        periods //= periods.max() * len(estimates.columns) // _MOST_SERIAL_SCORES + 1
    scores = coordinates.times(pearson).summed(periods, periods.max() + 1)
    meat, df = newey_west(scores.dense())
    residual_df = max(len(sample) - sample.layout.intercept - len(estimates.columns), 1)
    corrected = scores.from_dense(meat * np.sqrt(len(sample) / residual_df))
    return _with_meat(estimates, corrected, min(df, residual_df), from_sums=True)


def grouped_in_time(sample: RowSample, family: Family, estimates: Estimates) -> Estimates:
    """The sum of the two covariances. Counting their overlap twice errs on the safe side."""
    first = hac(sample, family, estimates)
    second = jackknifed(sample, family, estimates)
    one: Any = first.root
    other: Any = second.root
    root = one.beside(other) if isinstance(one, LevelRoot) else compress(np.hstack([one, other]).T).T
    return replace(first, root=root, test_df=min(first.test_df, second.test_df))


def _units(sample: RowSample) -> int:
    """As in R, a row of events out of trials is one unit."""
    return len(sample) if sample.weight_type == "trials" else n_cases(sample)


def _with_meat(estimates: Estimates, meat: Scores, df: float, from_sums: bool = False) -> Estimates:
    return replace(estimates, root=meat.covariance_root(estimates.unscaled().root), test_df=df, from_sums=from_sums)


def _coordinates(part: Contributions) -> Scores:
    return Scores(part.coordinates, part.own if isinstance(part, LevelContributions) else None)


def _copies(part: Contributions) -> np.ndarray | float:
    return part.rows.weights if part.rows.weight_type == "count" else 1.0


def _case_residuals(part: Contributions, leverage_power: float) -> np.ndarray:
    """One for each row, whose square is the sum of those of its cases."""
    copies = _copies(part)
    room = 1 - np.minimum(part.leverage / copies, FULL_LEVERAGE)
    return part.pearson / np.sqrt(copies) / room**leverage_power


def _case_moves(part: Contributions) -> Scores:
    """What one case determines alone leaves no residual, yet is at least as uncertain as a typical case."""
    alone = part.leverage / _copies(part) >= FULL_LEVERAGE
    typical = np.sqrt(np.mean(part.pearson**2 / _copies(part)))
    return _coordinates(part).times(np.where(alone, typical, _case_residuals(part, 1.0)))


def _coordinates_and_residuals(sample: RowSample, family: Family, estimates: Estimates) -> tuple[Scores, np.ndarray]:
    parts = list(family.contributions(sample, estimates))
    return Scores.stacked(list(map(_coordinates, parts))), np.concatenate([part.pearson for part in parts])
