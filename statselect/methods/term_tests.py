"""Tests of whole terms in one model."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from statselect.design.samples.rows import RowSample
from statselect.families.base import Model
from statselect.families.estimates import Estimates
from statselect.families.robust import added, hac, jackknifed
from statselect.methods.candidates import Candidates
from statselect.numerics.tails import log_f_tail


def drop_tests(
    candidates: Candidates, terms: np.ndarray, tested: Sequence[np.ndarray], dispersion: float
) -> np.ndarray:
    """For each set of a model's terms, the partial F-test or the likelihood-ratio test of leaving it out."""
    model = candidates.model_of(terms)
    deviance, df = _without_each(model, tested)
    lost, residual_df = model.df - df, candidates.residual_df(model.df)
    gain = np.maximum(deviance - model.deviance, 0)
    if dispersion == 1:
        log_p = candidates.family.log_p(gain, lost, model.deviance, residual_df)
    else:
        log_p = log_f_tail(gain / np.maximum(lost, 1) / dispersion, lost, residual_df)
    return np.where((lost > 0) & (residual_df > 0), np.exp(log_p), 1.0)


def _without_each(model: Model, tested: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    deviance, df, exact = model.trials(np.array([each[0] for each in tested]))
    for position, each in enumerate(tested):
        if len(each) > 1:
            smaller = model.copy()
            smaller.remove(each)
            deviance[position], df[position] = smaller.deviance, smaller.df
        elif not exact[position]:
            deviance[position] = model.trial(each[0])[0]
    return deviance, df


def wald_test(estimates: Estimates, own: np.ndarray) -> tuple[float, float]:
    """The statistic per column and the p-value for a mask of the estimated columns. NaN if they cannot be tested."""
    assert estimates.root is not None
    root, values = estimates.root[1:][own], estimates.values[1:][own]
    spread = np.linalg.norm(root, axis=1)
    if not (own.any() and spread.all() and np.isfinite(spread).all()):
        return np.nan, np.nan
    whitened, _, rank, _ = np.linalg.lstsq(root / spread[:, None], values / spread, rcond=1e-7)
    if rank < own.sum() or np.isin(estimates.columns[own], estimates.runaway).any():
        return np.nan, np.nan
    statistic = float(whitened @ whitened) / rank
    if np.isinf(estimates.test_df):
        return statistic, float(special.chdtrc(rank, rank * statistic))
    if not estimates.from_sums:
        return statistic, float(special.fdtrc(rank, estimates.test_df, statistic))
    # A covariance made from few independent sums gives Hotelling's T², whose df fall with each column tested.
    df = estimates.test_df - rank + 1
    return statistic, float(special.fdtrc(rank, df, statistic * df / estimates.test_df)) if df >= 1 else np.nan


def wald_tests(estimates: Estimates, owner: np.ndarray, tested: Sequence[np.ndarray]) -> np.ndarray:
    """The p-value of each set of terms under the estimates' own covariance."""
    return np.array([wald_test(estimates, np.isin(owner[estimates.columns], each))[1] for each in tested])


def held_out_tests(candidates: Candidates, terms: np.ndarray, tested: Sequence[np.ndarray], robust: bool) -> np.ndarray:
    """The p-values of terms that were chosen on other rows."""
    sample, family = candidates.sample, candidates.family
    if family.from_cross_products and not robust:
        return drop_tests(candidates, terms, tested, 1.0)
    estimates = family.estimates(sample, terms)
    if candidates.residual_df(len(estimates.columns)) < 1:
        return np.ones(len(tested))
    overdispersed = family.is_overdispersed(sample, estimates)
    classical = drop_tests(candidates, terms, tested, estimates.scale if overdispersed else 1.0)
    if not robust and not overdispersed:
        return classical
    assert isinstance(sample, RowSample)
    # Half the rows are few, and a sandwich from few rows is sometimes far too small. So a term must pass both tests.
    return np.maximum(
        classical, wald_tests(_cautious(sample, candidates, estimates), sample.layout.blocks.owner, tested)
    )


def _cautious(sample: RowSample, candidates: Candidates, estimates: Estimates) -> Estimates:
    family = candidates.family
    if sample.times is None:
        return jackknifed(sample, family, estimates)
    serial = hac(sample, family, estimates)
    return serial if sample.groups is None else added(serial, jackknifed(sample, family, estimates))
