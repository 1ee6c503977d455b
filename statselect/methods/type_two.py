"""Type II tests: a term is tested beside every term that does not contain it, so the coding cannot matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import null_space

from statselect.families.base import Model
from statselect.families.estimates import Estimates
from statselect.methods.candidates import Candidates
from statselect.numerics.tails import log_chi2_tail, log_f_tail

Margins = Mapping[int, frozenset[int]]


@dataclass(frozen=True)
class Tests:
    """A value of each for each set of terms. The statistic is F where the dispersion is estimated, and else χ²."""

    df: np.ndarray
    statistic: np.ndarray
    p_value: np.ndarray


def containing(margins: Margins, terms: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """The other terms of a model that have one of the `tested` as a margin."""
    own = set(tested.tolist())
    found = [term for term, needed in margins.items() if terms[term] and term not in own and not own.isdisjoint(needed)]
    return np.array(found, dtype=np.intp)


def deviance_tests(
    candidates: Candidates,
    terms: np.ndarray,
    tested: Sequence[np.ndarray],
    margins: Margins,
    estimates: Estimates | None = None,
) -> Tests:
    """F or likelihood-ratio tests. The dispersion is that of the `estimates`, which least squares can do without."""
    model = candidates.model_of(terms)
    gain, df = _gains(model, tested, [containing(margins, terms, each) for each in tested])
    residual_df = candidates.residual_df(model.df) if estimates is None else estimates.test_df
    with np.errstate(all="ignore"):
        scale = np.divide(model.deviance, residual_df) if estimates is None else estimates.scale
        statistic = np.where(df > 0, np.maximum(gain, 0) / scale, np.nan)
        if np.isinf(residual_df):
            return Tests(df, statistic, np.exp(log_chi2_tail(statistic, df)))
        return Tests(df, statistic / df, np.exp(log_f_tail(statistic / df, df, residual_df)))


def _gains(model: Model, tested: Sequence[np.ndarray], above: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The deviance and the df that each set of terms accounts for, once the terms `above` it have left."""
    deviance, df, exact = model.trials(np.array([each[0] for each in tested]))
    gain = deviance - model.deviance
    lost = model.df - df
    for position, each in enumerate(tested):
        if len(each) > 1 or len(above[position]):
            larger = without(model, above[position])
            smaller = without(larger, each)
            gain[position] = smaller.deviance - larger.deviance
            lost[position] = larger.df - smaller.df
        elif not exact[position]:
            gain[position] = model.trial(each[0])[0] - model.deviance
    return gain, lost


def without(model: Model, terms: np.ndarray) -> Model:
    smaller = model.copy()
    if len(terms):
        smaller.remove(terms)
    return smaller


def wald_tests(
    estimates: Estimates, owner: np.ndarray, terms: np.ndarray, tested: Sequence[np.ndarray], margins: Margins
) -> Tests:
    """Under the estimates' own covariance: the χ² of a term and those that contain it, less that of those alone."""
    rows = []
    for each in tested:
        above = containing(margins, terms, each)
        joint, joint_df = _chi_square(estimates, owner, np.append(each, above))
        alone, alone_df = _chi_square(estimates, owner, above)
        df = joint_df - alone_df
        rows.append((df, *_referred(estimates, max(joint - alone, 0.0) if df else np.nan, df)))
    df, statistic, p_value = np.array(rows, dtype=float).reshape(-1, 3).T
    return Tests(df.astype(int), statistic, p_value)


def _chi_square(estimates: Estimates, owner: np.ndarray, terms: np.ndarray) -> tuple[float, int]:
    """Of the hypothesis that the other terms are enough. NaN if the covariance cannot test it."""
    assert estimates.root is not None
    own = np.isin(owner[estimates.columns], terms)
    if not own.any():
        return 0.0, 0
    others = ~np.isin(owner[estimates.aliases], terms)
    shared = estimates.relations[others, 1:][:, own] if others.any() else np.empty((0, 0))
    if not shared.any():
        return estimates.wald(own), int(own.sum())
    # Another term's aliased column would take over a part of these, and that part is not in question.
    root = np.asarray(estimates.root[1:][own])
    values = estimates.values[1:][own]
    spread = np.linalg.norm(root, axis=1)
    if not (spread.all() and np.isfinite(spread).all()):
        return np.nan, len(values)
    shared = shared[shared.any(axis=1)] / spread
    free = null_space(shared / np.linalg.norm(shared, axis=1, keepdims=True), rcond=1e-8).T / spread
    root = free @ root
    values = free @ values
    if not len(values):
        return 0.0, 0
    whitened, _, rank, _ = np.linalg.lstsq(root, values, rcond=1e-7)
    return float(whitened @ whitened) if rank == len(values) else np.nan, len(values)


def _referred(estimates: Estimates, chi_square: float, df: int) -> tuple[float, float]:
    """The statistic as it is reported, and its p-value."""
    if np.isnan(chi_square):
        return np.nan, np.nan
    if np.isinf(estimates.test_df):
        return chi_square, float(special.chdtrc(df, chi_square))
    statistic = chi_square / df
    if not estimates.from_sums:
        return statistic, float(special.fdtrc(df, estimates.test_df, statistic))
    # A covariance made from few independent sums gives Hotelling's T², whose df fall with each column tested.
    left = estimates.test_df - df + 1
    return statistic, float(special.fdtrc(df, left, statistic * left / estimates.test_df)) if left >= 1 else np.nan
