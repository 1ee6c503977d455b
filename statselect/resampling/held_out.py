"""The outer loop of validation: the whole procedure in each training set, scored on the rows that it never saw."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statselect.design.samples.cells import CellSample, Sample
from statselect.design.samples.rows import RowSample
from statselect.families.estimates import least_squares_estimates
from statselect.families.residuals import FULL_LEVERAGE, chunks
from statselect.methods.catalogue import FIXED
from statselect.resampling.folds import Folds, losses, total_weight
from statselect.resampling.loop import repeat
from statselect.resampling.procedure import Outcome, Procedure

# The columns of `totals`. After them comes one for each size.
HONEST, NAIVE, BASELINE, CURVE = range(4)


@dataclass(frozen=True)
class Scored:
    """Held-out parts, a row of each array for each: a fold, or a piece of the only held-out set."""

    folds: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    models: np.ndarray
    # The held-out rows' positions in the data with their linear predictors, or cells with the model to apply.
    predicted: list[tuple[np.ndarray, np.ndarray] | tuple[CellSample, float, np.ndarray]]

    @staticmethod
    def joined(parts: list["Scored"]) -> "Scored":
        names = ("folds", "rows", "weights", "totals", "models")
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return Scored(**arrays, predicted=[each for part in parts for each in part.predicted])


def cross_validate(procedure: Procedure, chosen: Outcome, folds: Folds, sizes: np.ndarray) -> Scored:
    parts, left = [], np.arange(len(folds))
    if procedure.options.method == FIXED and procedure.family.least_squares and folds.leaves_one_row_out:
        assert isinstance(folds.sample, RowSample)
        if not folds.sample.imputed:
            parts.append(_by_leverage(procedure, chosen, folds.sample))
            left = np.setdiff1d(left, parts[0].folds)
    if chosen.out_of_time:
        procedure = procedure.sharing_time(len(folds))
    one_fold = partial(_one_fold, procedure, chosen.terms, chosen.path.size[chosen.row], folds, sizes)
    return Scored.joined(parts + repeat(one_fold, left.tolist(), "Validating"))


def _one_fold(
    procedure: Procedure, terms: np.ndarray, size: float, folds: Folds, sizes: np.ndarray, fold: int
) -> Scored:
    training, held_out = folds.split(fold, procedure.family.least_squares)
    outcome = procedure.run(procedure.candidates(training), nested=True)
    # The naive estimate takes the chosen terms, or the chosen penalty, as if they had been fixed in advance.
    if procedure.method.subset:
        refitted = outcome.candidates.model_of(terms).fitted()
        naive = float(refitted.intercept), refitted.slopes
    else:
        naive = tuple(each[0] for each in outcome.path.coefficients_at(np.array([size])))
    scored = score(outcome, naive, sizes, folds.parts(held_out))
    return replace(scored, folds=scored.folds + fold)


def score(outcome: Outcome, naive: tuple[float, np.ndarray], sizes: np.ndarray, parts: list[Sample]) -> Scored:
    path, family = outcome.path, outcome.candidates.family
    intercept, slopes = float(path.intercepts[outcome.row]), path.slopes[outcome.row].copy()
    by_size = path.coefficients_at(sizes)
    intercepts = np.concatenate([[intercept, naive[0], family.baseline(outcome.candidates.sample)], by_size[0]])
    every_slope = np.vstack([slopes, naive[1], 0 * slopes, by_size[1]])
    return Scored(
        folds=np.zeros(len(parts), dtype=np.intp),
        rows=np.array(list(map(len, parts))),
        weights=np.array(list(map(total_weight, parts))),
        totals=np.array([losses(family, part, intercepts, every_slope) for part in parts]),
        models=np.tile(outcome.terms, (len(parts), 1)),
        predicted=[
            (part, intercept, slopes)
            if isinstance(part, CellSample)
            else (part.positions, part.predictor(intercept, slopes))
            for part in parts
        ],
    )


def _by_leverage(procedure: Procedure, chosen: Outcome, sample: RowSample) -> Scored:
    """A row left out of a fixed model is missed by its residual over 1 − leverage, where that is not zero."""
    fitted = chunks(sample, procedure.family, least_squares_estimates(sample, chosen.terms))
    predictor, leverage = np.concatenate([(chunk.predictor, chunk.leverage) for chunk in fitted], axis=1)
    rows = np.flatnonzero(leverage < FULL_LEVERAGE)
    weights, missed = sample.weights[rows], (sample.y - predictor)[rows] / (1 - leverage[rows])
    from_mean = (sample.y - sample.offset - sample.cross_products.mean[-1])[rows] / (
        1 - weights / sample.cross_products.weight
    )
    return Scored(
        folds=rows,
        rows=np.ones(len(rows), dtype=np.intp),
        weights=weights,
        totals=weights[:, None] * np.column_stack([missed, missed, from_mean, missed]) ** 2,
        models=np.tile(chosen.terms, (len(rows), 1)),
        predicted=[(sample.positions[rows], sample.y[rows] - missed)],
    )
