"""What each row contributes to a fit: its residual, its leverage, and its share of a robust covariance."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.families.estimates import Estimates
from statselect.families.likelihood import Likelihood
from statselect.numerics.cross_products import compress

# A row with more leverage than this determines a coefficient by itself.
FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class Chunk:
    """Some rows. `coordinates` are theirs in an orthonormal basis of the weighted columns."""

    rows: RowSample
    predictor: np.ndarray
    pearson: np.ndarray
    coordinates: np.ndarray

    @property
    def leverage(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.coordinates, self.coordinates)


def chunks(sample: RowSample, family: Family, estimates: Estimates) -> Iterator[Chunk]:
    unscaled = estimates.unscaled()
    for rows in sample.chunked():
        x = rows.some_columns(estimates.columns)
        predictor = estimates.intercept + estimates.slopes @ x + rows.offset
        mean, variance = predictor, np.ones(len(rows))
        if isinstance(family, Likelihood):
            mean, variance = family.observations(rows).linearised(predictor)
        coordinates = unscaled.standardised(x) * np.sqrt(rows.weights * variance)[:, None]
        yield Chunk(rows, predictor, (rows.y - mean) * np.sqrt(rows.weights / variance), coordinates)


@dataclass(frozen=True)
class Sandwich:
    """Robust covariances, with statsmodels' corrections. The meat of separate rows merges, so Dask can compute it."""

    family: Family
    estimates: Estimates
    cov_type: str
    n_groups: int | None

    def meat(self, sample: RowSample) -> np.ndarray:
        """The scores, summed by cluster or else reduced to a root."""
        meat = np.zeros((self.n_groups or 0 if self.cov_type == "cluster" else 0, len(self.estimates.columns) + 1))
        for chunk in chunks(sample, self.family, self.estimates):
            power = {"HC2": 0.5, "HC3": 1.0}.get(self.cov_type, 0) * self.family.least_squares
            residuals = chunk.pearson / (1 - np.minimum(chunk.leverage, FULL_LEVERAGE)) ** power
            scores = chunk.coordinates * residuals[:, None]
            if sample.rows.groups is not None and self.cov_type == "cluster":
                np.add.at(meat, sample.rows.groups[chunk.rows.positions], scores)
            else:
                meat = self.merged([meat, scores])
        return meat

    def merged(self, meats: list[np.ndarray]) -> np.ndarray:
        return np.sum(meats, axis=0) if self.cov_type == "cluster" else compress(np.vstack(meats))

    def estimates_from(self, meat: np.ndarray, rows: int, intercept: bool, groups: int) -> Estimates:
        residual_df = max(rows - intercept - len(self.estimates.columns), 1)
        correction = rows / residual_df if self.cov_type == "HC1" and self.family.least_squares else 1.0
        if self.cov_type == "cluster":
            correction = groups / max(groups - 1, 1) * (rows - 1) / residual_df
        root = self.estimates.unscaled().root @ compress(meat).T * np.sqrt(correction)
        return replace(self.estimates, root=root, test_df=np.inf)


def jackknifed(sample: RowSample, family: Family, estimates: Estimates, clusters: np.ndarray | None) -> Estimates:
    """The covariance from how far the estimates move when each row, or each cluster, is left out."""
    parts = list(chunks(sample, family, estimates))
    coordinates, pearson = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("coordinates", "pearson")
    )
    codes = np.arange(len(pearson)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    order, sizes, moves = np.argsort(codes, kind="stable"), np.bincount(codes), []
    for size in np.unique(sizes):
        rows = order[sizes[codes[order]] == size].reshape(-1, size)
        left, values, right = np.linalg.svd(coordinates[rows], full_matrices=False)
        amounts = np.einsum("gi,gij->gj", pearson[rows], left) * values / (1 - np.minimum(values**2, FULL_LEVERAGE))
        # What one row or cluster determines alone leaves no residual, yet is at least as uncertain as a typical row.
        amounts[values**2 >= FULL_LEVERAGE] = np.sqrt(size * np.mean(pearson**2))
        moves.append(np.einsum("gj,gjk->gk", amounts, right))
    return replace(estimates, root=estimates.unscaled().root @ compress(np.vstack(moves)).T)
