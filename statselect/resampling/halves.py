"""The procedure on random halves of the rows: what it chooses there, and what the other half says of that."""

from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.rows import RowSample
from statselect.methods.catalogue import FIXED
from statselect.methods.term_tests import held_out_tests
from statselect.resampling.folds import Folds
from statselect.resampling.procedure import Procedure

SPLITS = 50
_LEAST_QUANTILE = 0.05


@dataclass(frozen=True)
class Half:
    terms: np.ndarray
    slopes: np.ndarray
    # For each term, its Bonferroni p-value on the other half, or 1 if it was not chosen. Only the first splits test.
    p_values: np.ndarray | None


@dataclass(frozen=True)
class Halving:
    procedure: Procedure
    sample: Sample
    fraction: float
    # The rows behind the cells, which robust tests need.
    rows: RowSample | None

    def __call__(self, number: int) -> Half:
        procedure = self.procedure
        others = procedure.scheme.share(self.sample, 1 - self.fraction, draw=number + 1)
        training, _ = Folds(self.sample, [others]).split(0, procedure.family.least_squares)
        outcome = procedure.run(replace(procedure.candidates(training), choice_only=True), nested=True)
        tested = number < SPLITS and procedure.options.method != FIXED
        p_values = self._test(self.sample.subset(others), outcome.terms) if tested else None
        return Half(outcome.terms.copy(), outcome.path.slopes[outcome.row].copy(), p_values)

    def _test(self, others: Sample, terms: np.ndarray) -> np.ndarray:
        if isinstance(others, CellSample) and self.rows is not None:
            others = others.rows_in(self.rows)
        p_values, candidates = np.ones(len(terms)), self.procedure.candidates(others)
        if terms.any() and candidates.layout.blocks.widths[terms].sum() < 2 * len(others):
            p_values[terms] = np.minimum(np.nan_to_num(held_out_tests(candidates, terms), nan=1.0) * terms.sum(), 1)
        return p_values


def combined_p_values(p_values: np.ndarray) -> np.ndarray:
    """One p-value from a row of them for each split, as in Meinshausen, Meier and Bühlmann (2009)."""
    quantiles = np.arange(1, len(p_values) + 1) / len(p_values)
    ratios = (np.sort(p_values, axis=0) / quantiles[:, None])[quantiles >= _LEAST_QUANTILE]
    return np.minimum((1 - np.log(_LEAST_QUANTILE)) * ratios.min(axis=0), 1)
