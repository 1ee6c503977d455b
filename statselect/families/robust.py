"""Covariances that do not take the rows to be independent and alike."""

from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.cells import n_cases
from statselect.design.samples.rows import RowSample
from statselect.families.base import Contributions, Family
from statselect.families.estimates import Estimates
from statselect.numerics.cross_products import compress
from statselect.numerics.serial import newey_west

# A row with more leverage than this determines a coefficient by itself.
FULL_LEVERAGE = 1 - 1e-8
_LEVERAGE_POWERS = {"HC2": 0.5, "HC3": 1.0}


@dataclass(frozen=True)
class Sandwich:
    """HC0 to HC3, "survey" and "cluster". The meat of separate rows merges, so Dask can compute it."""

    family: Family
    estimates: Estimates
    cov_type: str
    n_groups: int | None

    def meat(self, sample: RowSample) -> np.ndarray:
        """The scores, summed by cluster or else reduced to a root."""
        clustered = self.cov_type == "cluster"
        meat = np.zeros((self.n_groups or 0 if clustered else 0, len(self.estimates.columns) + 1))
        for part in self.family.contributions(sample, self.estimates):
            if clustered:
                np.add.at(meat, np.asarray(part.rows.groups), part.coordinates * part.pearson[:, None])
            else:
                meat = self.merged([meat, _case_scores(part, _LEVERAGE_POWERS.get(self.cov_type, 0.0))])
        return meat

    def merged(self, meats: list[np.ndarray]) -> np.ndarray:
        return np.sum(meats, axis=0) if self.cov_type == "cluster" else compress(np.vstack(meats))

    def estimates_from(self, meat: np.ndarray, units: int, intercept: bool) -> Estimates:
        """`units` is the number of rows, or of counted cases."""
        residual_df = max(units - intercept - len(self.estimates.columns), 1)
        correction = {"HC1": units / residual_df, "survey": units / max(units - 1, 1)}.get(self.cov_type, 1.0)
        if self.cov_type != "cluster":
            return _with_meat(self.estimates, meat * np.sqrt(correction), residual_df)
        group_df = max((self.n_groups or 0) - 1, 1)
        correction = (group_df + 1) / group_df * (units - 1) / residual_df
        return _with_meat(self.estimates, meat * np.sqrt(correction), group_df, from_sums=True)


def jackknifed(sample: RowSample, family: Family, estimates: Estimates) -> Estimates:
    """The covariance from how far the estimates move when each group, or else each case, is left out."""
    if sample.groups is None:
        parts = family.contributions(sample, estimates)
        residual_df = _units(sample) - sample.layout.intercept - len(estimates.columns)
        return _with_meat(estimates, np.vstack([compress(_case_moves(part)) for part in parts]), max(residual_df, 1))
    moves = _group_moves(*_coordinates_and_residuals(sample, family, estimates), sample.groups)
    group_df = max(len(moves) - 1, 1)
    return _with_meat(estimates, moves * np.sqrt(group_df / (group_df + 1)), group_df, from_sums=True)


def hac(sample: RowSample, family: Family, estimates: Estimates) -> Estimates:
    """Newey and West's covariance, of the scores summed within each period. Without periods, each row is one."""
    coordinates, pearson = _coordinates_and_residuals(sample, family, estimates)
    periods = np.arange(len(sample)) if sample.times is None else np.unique(sample.times, return_inverse=True)[1]
    scores = np.zeros((periods.max() + 1, coordinates.shape[1]))
    np.add.at(scores, periods, coordinates * pearson[:, None])
    meat, df = newey_west(scores)
    residual_df = max(len(sample) - sample.layout.intercept - len(estimates.columns), 1)
    return _with_meat(estimates, meat * np.sqrt(len(sample) / residual_df), min(df, residual_df), from_sums=True)


def added(first: Estimates, second: Estimates) -> Estimates:
    """For rows that depend on each other in two ways. Counting their overlap twice errs on the safe side."""
    assert first.root is not None and second.root is not None
    root = compress(np.hstack([first.root, second.root]).T).T
    return replace(first, root=root, test_df=min(first.test_df, second.test_df))


def _units(sample: RowSample) -> int:
    """As in R, a row of events out of trials is one unit."""
    return len(sample) if sample.weight_type == "trials" else n_cases(sample)


def _with_meat(estimates: Estimates, meat: np.ndarray, df: float, from_sums: bool = False) -> Estimates:
    return replace(estimates, root=estimates.unscaled().root @ compress(meat).T, test_df=df, from_sums=from_sums)


def _copies(part: Contributions) -> np.ndarray | float:
    return part.rows.weights if part.rows.weight_type == "count" else 1.0


def _case_scores(part: Contributions, leverage_power: float) -> np.ndarray:
    """A row for each row, whose square is the sum of those of its cases' scores."""
    copies = _copies(part)
    room = 1 - np.minimum(part.leverage / copies, FULL_LEVERAGE)
    return part.coordinates * (part.pearson / np.sqrt(copies) / room**leverage_power)[:, None]


def _case_moves(part: Contributions) -> np.ndarray:
    """What one case determines alone leaves no residual, yet is at least as uncertain as a typical case."""
    alone = part.leverage / _copies(part) >= FULL_LEVERAGE
    typical = np.sqrt(np.mean(part.pearson**2 / _copies(part)))
    return np.where(alone[:, None], part.coordinates * typical, _case_scores(part, 1.0))


def _coordinates_and_residuals(
    sample: RowSample, family: Family, estimates: Estimates
) -> tuple[np.ndarray, np.ndarray]:
    parts = list(family.contributions(sample, estimates))
    return np.concatenate([part.coordinates for part in parts]), np.concatenate([part.pearson for part in parts])


def _group_moves(coordinates: np.ndarray, pearson: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A row for each group. Groups of one size are decomposed together."""
    codes = np.unique(groups, return_inverse=True)[1]
    order, sizes, moves = np.argsort(codes, kind="stable"), np.bincount(codes), []
    for size in np.unique(sizes):
        rows = order[sizes[codes[order]] == size].reshape(-1, size)
        left, values, right = np.linalg.svd(coordinates[rows], full_matrices=False)
        amounts = np.einsum("gi,gij->gj", pearson[rows], left) * values / (1 - np.minimum(values**2, FULL_LEVERAGE))
        amounts[values**2 >= FULL_LEVERAGE] = np.sqrt(size * np.mean(pearson**2))
        moves.append(np.einsum("gj,gjk->gk", amounts, right))
    return np.vstack(moves)
