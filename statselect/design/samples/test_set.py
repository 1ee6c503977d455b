"""A separate test frame, as a held-out sample of the design."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from statselect.design.columns.kinds import FACTOR, ColumnRule
from statselect.design.columns.partitions import as_frame
from statselect.design.design import Design
from statselect.design.new_rows import NewRows
from statselect.design.rows.coded import Rows
from statselect.design.rows.coder import stratum_codes
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.formula.names import ColumnNames
from statselect.formula.values import Levels, as_levels, as_numbers


def with_every_candidate(design: Design, terms: np.ndarray, data: Any) -> tuple[Any, np.ndarray]:
    """The frame with an empty column for each that it lacks and the chosen `terms` do not use, and whose those are."""
    frame = as_frame(data)
    used = [set(term.variables) for term in design.formula.terms]
    names = ColumnNames(frame.columns.tolist())
    absent = set()
    essential = [design.formula.response, *design.formula.offsets]
    needed = set().union(*(used[term] for term in np.flatnonzero(terms)), *(each.columns for each in essential))
    for name in set().union(*used) - needed:
        try:
            names.find(name)
        except StatselectError:
            absent.add(name)
    lacking = np.array([bool(columns & absent) for columns in used], dtype=bool)
    if absent and isinstance(frame, pd.DataFrame):
        frame = pd.concat([frame, pd.DataFrame(np.nan, frame.index, sorted(absent))], axis=1)
    return frame, lacking


def holdout_sample(design: Design, training: RowSample, terms: np.ndarray, data: Any, imputing: bool) -> RowSample:
    """The rows that have a response and values for the chosen `terms`.

    As in cross-validation, a level that was not fitted counts as the commonest one. The other candidates serve only
    the curve of error against size, and their gaps get a typical value.
    """
    encoder = design.encoder
    roles = design.roles
    response = design.formula.response
    fills = training.typical_values(encoder.filled_columns) if imputing else None
    new = NewRows.read(data, encoder, design.formula.offsets, fills, _needed_beside_terms(design))
    value = encoder.evaluator.vector(roles.outcome.node, new.columns, len(new.index))
    if design.outcomes:
        outcomes = as_levels(ColumnRule(FACTOR, design.outcomes).apply(as_levels(value)))
        value = outcomes.with_labels(design.outcomes).mapped(range(len(design.outcomes)), np.nan)
    y = as_numbers(value)
    weights = None
    usable = np.isfinite(y)
    if roles.weights is not None:
        weights = _weights(design, new, training)
        usable &= weights > 0
    extras = {name: encoder.evaluator.vector(each.node, new.columns, len(y)) for name, each in roles.times.items()}
    if design.strata:
        strata = [encoder.evaluator.vector(each.node, new.columns, len(y)) for each in design.formula.strata]
        extras["strata"] = stratum_codes(strata, design.strata)
        usable &= np.asarray(extras["strata"]) >= 0
    if "start" in extras:
        usable &= as_numbers(extras["start"]) < as_numbers(extras["stop"])
    for values in extras.values():
        usable &= np.isfinite(as_numbers(values))
    for expression in [*encoder.only(np.flatnonzero(terms).tolist()).expressions, *design.formula.offsets]:
        usable &= ~new.gaps[expression]
    if not usable.any():
        reason = next((note for note in new.notes if note), f"{response.label} has no value that was fitted")
        raise StatselectError(f"No row of the test frame can be scored: {reason}.")
    vectors = list(new.vectors)
    for index, (expression, vector) in enumerate(zip(encoder.expressions, new.vectors, strict=True)):
        if isinstance(vector, Levels):
            commonest = training.level_counts(index).argmax()
            vectors[index] = replace(vector, codes=np.where(new.unusable[expression], commonest, vector.codes))
        elif new.unusable[expression].any():
            typical = np.nanmedian(as_numbers(training.rows.vectors[index])[training.positions], axis=0)
            vectors[index] = np.where(new.unusable[expression], typical[..., None], vector.T).T
    used = np.flatnonzero(usable)
    rows = Rows(vectors, y, new.offset if design.formula.offsets else None, weights, None, new.index, used, new.columns)
    numbers = {name: np.asarray(values) for name, values in extras.items()}
    rows = replace(rows, weight_type=design.weight_type, extras=numbers)
    return RowSample(encoder, design.layout, rows, used)


def _needed_beside_terms(design: Design) -> list[str]:
    return [name for each in (design.formula.response, *design.formula.strata) for name in each.columns]


def _weights(design: Design, new: NewRows, training: RowSample) -> np.ndarray:
    """A row without a weight of its own is one case, or has the training rows' mean weight."""
    roles = design.roles
    weights = np.ones(len(new.index))
    if roles.weights_column is not None:
        usual = 1.0 if training.counts is not None else training.weights.mean()
        weights = np.nan_to_num(new.weights(roles.weights_column) * design.weight_scale, nan=usual)
    if roles.trials is not None:
        weights = weights * as_numbers(design.encoder.evaluator.vector(roles.trials.node, new.columns, len(weights)))
    return weights
