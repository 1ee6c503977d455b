"""Tests, on rows that had no part in the choice, of the terms that other rows chose."""

from collections.abc import Sequence

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.families.robust import grouped_in_time, hac, jackknifed
from statselect.methods.candidates import Candidates
from statselect.methods.type_two import deviance_tests, wald_tests


def held_out_tests(candidates: Candidates, terms: np.ndarray, tested: Sequence[np.ndarray], robust: bool) -> np.ndarray:
    """The p-value of each set of a model's terms."""
    sample = candidates.sample
    family = candidates.family
    layout = candidates.layout
    if family.from_cross_products and not robust:
        return deviance_tests(candidates, terms, tested, layout.margins).p_value
    estimates = family.estimates(sample, terms)
    if candidates.residual_df(len(estimates.columns)) < 1:
        return np.ones(len(tested))
    classical = deviance_tests(candidates, terms, tested, layout.margins, estimates).p_value
    if not robust and not family.is_overdispersed(sample, estimates):
        return classical
    assert isinstance(sample, RowSample)
    # Half the rows are few, and a sandwich from few rows is sometimes far too small. So a term must pass both tests.
    covariance = jackknifed if sample.times is None else hac if sample.groups is None else grouped_in_time
    cautious = wald_tests(covariance(sample, family, estimates), layout.blocks.owner, terms, tested, layout.margins)
    return np.maximum(classical, cautious.p_value)
