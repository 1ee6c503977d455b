"""Tests, on rows that had no part in the choice, of the terms that other rows chose."""

from collections.abc import Sequence

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.families.estimates import Estimates
from statselect.families.robust import added, hac, jackknifed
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
    cautious = wald_tests(_cautious(sample, candidates, estimates), layout.blocks.owner, terms, tested, layout.margins)
    return np.maximum(classical, cautious.p_value)


def _cautious(sample: RowSample, candidates: Candidates, estimates: Estimates) -> Estimates:
    family = candidates.family
    if sample.times is None:
        return jackknifed(sample, family, estimates)
    serial = hac(sample, family, estimates)
    return serial if sample.groups is None else added(serial, jackknifed(sample, family, estimates))
