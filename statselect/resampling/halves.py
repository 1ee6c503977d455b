"""The procedure on random halves of the rows: what it chooses there, and what the other half says of that."""

from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.cells import CellSample, Sample, n_cases
from statselect.design.samples.rows import RowSample
from statselect.methods.term_tests import held_out_tests
from statselect.resampling.fitted import Fitted, Procedure
from statselect.resampling.schemes import Scheme

SPLITS = 50
_LEAST_QUANTILE = 0.05


@dataclass(frozen=True)
class Half:
    """Its units are the candidate terms or, where each half builds its own terms, the variables."""

    chosen: np.ndarray
    # Only for candidate terms.
    slopes: np.ndarray | None
    # For each unit, its Bonferroni p-value on the other half, or 1 if it was not chosen. Only the first splits test.
    p_values: np.ndarray | None


@dataclass(frozen=True)
class Halving:
    procedure: Procedure
    scheme: Scheme
    sample: Sample
    fraction: float
    variables: tuple[str, ...]
    # How many of the first splits test what they chose, and whether the tests must be robust ones.
    splits_tested: int
    robust: bool
    # The rows behind the cells, which robust tests need.
    rows: RowSample | None

    def __call__(self, number: int) -> Half:
        training, others = self.scheme.halves(self.sample, 1 - self.fraction, draw=number + 1).sides(0)
        fitted = self.procedure.fit(training, choice_only=True)
        chosen, tested = self._units(fitted)
        p_values = None
        if number < self.splits_tested:
            p_values = np.ones(len(chosen))
            p_values[chosen] = self._test(fitted, others, tested)
        return Half(chosen, fitted.model.slopes if fitted.built is None else None, p_values)

    def _units(self, fitted: Fitted) -> tuple[np.ndarray, list[np.ndarray]]:
        """A mask of the chosen units, and the terms that each of them stands for."""
        terms = np.flatnonzero(fitted.terms)
        if fitted.built is None:
            return fitted.terms, list(terms[:, None])
        using = [[term for term in terms if name in fitted.built.terms[term].variables] for name in self.variables]
        return np.array([bool(each) for each in using], dtype=bool), [np.array(each) for each in using if each]

    def _test(self, fitted: Fitted, others: Sample, tested: list[np.ndarray]) -> np.ndarray | float:
        if isinstance(others, CellSample) and self.rows is not None:
            others = others.rows_in(self.rows)
        candidates = replace(fitted.candidates, sample=fitted.seen(others))
        if not tested or candidates.layout.blocks.widths[fitted.terms].sum() >= 2 * n_cases(others):
            return 1.0
        p_values = held_out_tests(candidates, fitted.terms, tested, self.robust)
        searched = sum(not candidates.layout.keep[each].all() for each in tested)
        return np.minimum(np.nan_to_num(p_values, nan=1.0) * max(searched, 1), 1)


def combined_p_values(p_values: np.ndarray) -> np.ndarray:
    """One p-value from a row of them for each split, as in Meinshausen, Meier and Bühlmann (2009)."""
    quantiles = np.arange(1, len(p_values) + 1) / len(p_values)
    ratios = (np.sort(p_values, axis=0) / quantiles[:, None])[quantiles >= _LEAST_QUANTILE]
    return np.minimum((1 - np.log(_LEAST_QUANTILE)) * ratios.min(axis=0), 1)
