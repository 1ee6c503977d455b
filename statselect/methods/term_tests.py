"""Fitting one model, and testing each of its terms."""

import numpy as np
from scipy import special

from statselect.design.samples.rows import RowSample
from statselect.families.estimates import Estimates, least_squares_estimates, likelihood_estimates
from statselect.families.residuals import jackknifed
from statselect.methods.candidates import Candidates
from statselect.numerics.glm import GeneralisedLinear


def estimate(candidates: Candidates, terms: np.ndarray) -> Estimates:
    """The estimates of the model that a mask marks, with classical standard errors."""
    if candidates.family.least_squares:
        return least_squares_estimates(candidates.sample, terms)
    model = candidates.model_of(terms)
    assert isinstance(model, GeneralisedLinear) and isinstance(candidates.sample, RowSample)
    return likelihood_estimates(candidates.sample, candidates.family, model)


def drop_tests(candidates: Candidates, terms: np.ndarray, dispersion: float) -> np.ndarray:
    """The p-value of each term given the others: the partial F-test, or the likelihood-ratio test."""
    model, inside = candidates.model_of(terms), np.flatnonzero(terms)
    deviance, df, exact = model.trials(inside)
    for position in np.flatnonzero(~exact):
        deviance[position] = model.trial(inside[position])[0]
    return np.exp(candidates.log_p(model.deviance / dispersion, model.df, deviance / dispersion, df))


def wald_tests(estimates: Estimates, owner: np.ndarray, terms: np.ndarray, residual_df: float) -> np.ndarray:
    """The p-value of each term under the estimates' own covariance. It is 1 where that is singular."""
    assert estimates.root is not None
    p_values = np.ones(np.count_nonzero(terms))
    for position, term in enumerate(np.flatnonzero(terms)):
        own = owner[estimates.columns] == term
        spread = np.linalg.norm(estimates.root[1:][own], axis=1)
        if own.any() and spread.all() and not np.isin(estimates.columns[own], estimates.runaway).any():
            whitened, _, rank, _ = np.linalg.lstsq(
                estimates.root[1:][own] / spread[:, None], estimates.slopes[own] / spread, rcond=1e-7
            )
            statistic, finite = whitened @ whitened, np.isfinite(residual_df)
            if rank == own.sum():
                tail = special.fdtrc(rank, residual_df, statistic / rank) if finite else special.chdtrc(rank, statistic)
                p_values[position] = tail
    return p_values


def held_out_tests(candidates: Candidates, terms: np.ndarray) -> np.ndarray:
    """The p-values of terms that were chosen on other rows."""
    sample, cov_type = candidates.sample, candidates.options.cov_type
    if candidates.family.least_squares and cov_type == "nonrobust":
        return drop_tests(candidates, terms, 1.0)
    estimates = estimate(candidates, terms)
    residual_df = candidates.residual_df(len(estimates.columns))
    if residual_df < 1:
        return np.ones(np.count_nonzero(terms))
    if cov_type == "nonrobust":
        return drop_tests(candidates, terms, estimates.scale)
    assert isinstance(sample, RowSample)
    # Half the rows are few, and there the usual sandwich and the normal approximation would both flatter the terms.
    clusters = (
        sample.rows.groups[sample.positions] if cov_type == "cluster" and sample.rows.groups is not None else None
    )
    robust = jackknifed(sample, candidates.family, estimates, clusters)
    test_df = residual_df if clusters is None else len(np.unique(clusters)) - 1
    return wald_tests(robust, candidates.layout.blocks.owner, terms, test_df)
