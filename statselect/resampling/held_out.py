"""The outer loop of validation: the whole procedure in each training set, scored on the rows that it never saw."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from statselect.design.samples.cells import CellSample, Sample, n_cases
from statselect.design.samples.rows import RowSample
from statselect.numerics.linear_model import LinearModel
from statselect.numerics.scores import FULL_LEVERAGE
from statselect.resampling.fitted import Fitted, GivenTerms, Procedure, Settled
from statselect.resampling.folds import Folds
from statselect.resampling.loop import repeat

# The columns of `totals`. After them comes one for each size.
HONEST, NAIVE, BASELINE, CURVE = range(4)


@dataclass(frozen=True)
class Predicted:
    """Held-out rows by their positions in the data. A row of counts may be held out in part, and in several folds."""

    folds: np.ndarray
    positions: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    predictor: np.ndarray

    @classmethod
    def of(cls, fold: int, rows: RowSample, predictor: np.ndarray) -> "Predicted":
        return cls(np.full(len(rows), fold), rows.positions, rows.y, rows.weights, predictor)


@dataclass(frozen=True)
class Scored:
    """Held-out parts, a row of each array for each: a fold, or a piece of the only held-out set."""

    folds: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    # The chosen terms: a mask of the candidates, or the labels of those that were built.
    terms: list[np.ndarray | tuple[str, ...]]
    # Cells have no rows to predict until some are read, so they come with their fold and the model to apply.
    predicted: list[Predicted | tuple[int, CellSample, LinearModel]]

    @staticmethod
    def joined(parts: list["Scored"]) -> "Scored":
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("folds", "rows", "weights", "totals")
        }
        terms = [each for part in parts for each in part.terms]
        return Scored(**arrays, terms=terms, predicted=[each for part in parts for each in part.predicted])


def cross_validate(procedure: Procedure, final: Fitted, folds: Folds, sizes: np.ndarray) -> Scored:
    """`final` is what the procedure gave on all the rows."""
    parts = []
    left = np.arange(len(folds))
    if isinstance(procedure, GivenTerms) and procedure.family.from_cross_products and folds.leaves_one_row_out:
        assert isinstance(folds.sample, RowSample)
        if not folds.sample.imputed:
            parts.append(_by_leverage(procedure, folds.sample))
            left = np.setdiff1d(left, parts[0].folds)
    if final.out_of_time:
        procedure = procedure.sharing_time(len(folds))
    one_fold = partial(_one_fold, procedure, final.settled(), folds, sizes)
    return Scored.joined(parts + repeat(one_fold, left.tolist(), "Validating", folds.reads_dask))


def _one_fold(procedure: Procedure, final: Settled, folds: Folds, sizes: np.ndarray, fold: int) -> Scored:
    training, parts = folds.split(fold)
    fitted = procedure.fit(training)
    return score(fitted, fitted.as_if_given(final, training), sizes, parts, fold)


def score(fitted: Fitted, naive: Fitted, sizes: np.ndarray, parts: list[Sample], fold: int = 0) -> Scored:
    candidates = fitted.candidates
    null = candidates.family.null_model(candidates.sample)
    same_design = naive.built is fitted.built
    models = LinearModel.stacked([fitted.model, naive.model if same_design else null, null, fitted.along(sizes)])
    totals = np.array([fitted.losses(part, models) for part in parts])
    if not same_design:
        totals[:, NAIVE] = [naive.losses(part)[0] for part in parts]
    terms = fitted.terms if fitted.built is None else fitted.built.labels(fitted.terms)
    return Scored(
        folds=np.full(len(parts), fold),
        rows=np.array([n_cases(part) for part in parts]),
        weights=np.array([part.total_weight for part in parts]),
        totals=totals,
        terms=[terms] * len(parts),
        predicted=[
            (fold, part, fitted.model)
            if isinstance(part, CellSample)
            else Predicted.of(fold, part, fitted.predictor(part))
            for part in parts
        ],
    )


def _by_leverage(procedure: GivenTerms, sample: RowSample) -> Scored:
    """A row left out of a fixed model is missed by its residual over 1 − leverage, where that is not zero."""
    family = procedure.family
    predictor, leverage = family.predictor_and_leverage(sample, family.estimates(sample, procedure.terms))
    rows = np.flatnonzero(leverage < FULL_LEVERAGE)
    y = sample.y[rows]
    weights = sample.weights[rows]
    missed = (y - predictor[rows]) / (1 - leverage[rows])
    from_mean = (y - sample.offset[rows] - sample.cross_products.mean[-1]) / (1 - weights / sample.total_weight)
    return Scored(
        folds=rows,
        rows=np.ones(len(rows), dtype=np.intp),
        weights=weights,
        totals=weights[:, None] * np.column_stack([missed, missed, from_mean, missed]) ** 2,
        terms=[procedure.terms] * len(rows),
        predicted=[Predicted(rows, sample.positions[rows], y, weights, y - missed)],
    )
