"""How a likelihood gets at a sample's rows: all at once if they are few, and otherwise in passes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from statselect.design.samples.passes import DaskSample, pilot_of, pilot_rows, summed
from statselect.design.samples.rows import RowSample
from statselect.numerics.fitter import DirectFitter, Fitter
from statselect.numerics.matrix import Dense, Matrix
from statselect.numerics.objective import Objective
from statselect.numerics.piloted import PilotedFitter
from statselect.runtime import in_threads

ObjectiveOf = Callable[[RowSample], Objective]
Part = tuple[Objective, Matrix]

# A pilot pays once the rows are this many times its own.
_WORTH_A_PILOT = 3
_ROWS_IN_A_PART = 2**15
# With fewer, even a long search saves less in its passes than it takes to load numba.
_ROWS_WORTH_COMPILING = 500_000
_NARROW = 32
_NARROW_PILOT = 80


def is_long(sample: RowSample | DaskSample) -> bool:
    return isinstance(sample, DaskSample) or len(sample) >= _WORTH_A_PILOT * pilot_rows(0, sample.width)


def fitter_for(
    objective_of: ObjectiveOf, sample: RowSample | DaskSample, centre: np.ndarray, spread: np.ndarray
) -> Fitter:
    """For independent rows, whose deviance is a sum over any parts."""
    compiling = isinstance(sample, RowSample) and len(sample) >= _ROWS_WORTH_COMPILING
    part_of = partial(_compiled_part if compiling else _part, objective_of, centre, spread)
    if isinstance(sample, DaskSample):
        # A copy, so that a model which is kept for as long as its sample lives does not keep that alive.
        total = partial(_over_partitions, replace(sample), part_of)
    elif is_long(sample):
        total = partial(_over_parts, in_threads(part_of, _pieces(sample)))
    else:
        return DirectFitter(*part_of(sample), len(centre) + 1)
    pilot, chances = pilot_of(sample)
    objective, matrix = part_of(pilot)
    if sample.width <= _NARROW_PILOT and not compiling:
        # Previews take a few columns at a time, which is quickest from plain rows of numbers.
        matrix = Dense(matrix.dense())
    return PilotedFitter(objective, matrix, len(centre) + 1, chances, total, isinstance(sample, DaskSample))


def _part(objective_of: ObjectiveOf, centre: np.ndarray, spread: np.ndarray, sample: RowSample) -> Part:
    return objective_of(sample), sample.matrix(centre, spread)


def _compiled_part(objective_of: ObjectiveOf, centre: np.ndarray, spread: np.ndarray, sample: RowSample) -> Part:
    # Importing it loads numba.
    from statselect.numerics.compiled_matrix import CompiledMatrix

    coded = sample.coded_matrix(centre, spread)
    return objective_of(sample), CompiledMatrix(coded.numbers, coded.factors, coded.recipe)


def _pieces(sample: RowSample) -> list[RowSample]:
    """Long enough to dwarf the cost of a call, and short enough to stay in the cache."""
    return list(sample.chunked(_ROWS_IN_A_PART if sample.keeps_codes or sample.width <= _NARROW else None))


def _over_parts(parts: list[Part], function: Callable[..., Any]) -> Any:
    """A few parts at a time, so that their results take little memory."""
    batches = (in_threads(lambda part: function(*part), parts[at : at + 32]) for at in range(0, len(parts), 32))
    return reduce(add, (reduce(add, batch) for batch in batches))


def _over_partitions(sample: DaskSample, part_of: Callable[[RowSample], Part], function: Callable[..., Any]) -> Any:
    return summed(sample, partial(_over_pieces, part_of, function))


def _over_pieces(part_of: Callable[[RowSample], Part], function: Callable[..., Any], rows: RowSample) -> Any:
    return reduce(add, (function(*part_of(piece)) for piece in _pieces(rows)))
