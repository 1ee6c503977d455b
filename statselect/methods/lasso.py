"""The lasso, and its relatives: the elastic net, the relaxed lasso and the group lasso."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.methods.orthonormal_terms import OrthonormalTerms
from statselect.methods.path import Path
from statselect.methods.penalised import Penalised, along_penalties
from statselect.methods.standardised_rows import standardised
from statselect.numerics.penalised.path import Solutions
from statselect.numerics.penalised.penalty import Penalty


def lasso(candidates: Candidates) -> Path:
    return _elastic_net(standardised(candidates), 1.0)


def elastic_net(candidates: Candidates) -> Path:
    return _elastic_net(standardised(candidates), candidates.options.l1_ratio)


def relaxed_lasso(candidates: Candidates) -> Path:
    """The lasso chooses the columns, and they are then estimated without a penalty."""
    data = standardised(candidates)
    solutions = _solutions(data, Penalty.on_columns(len(data.free)), continuous=False)
    return along_penalties(data.refitted(solutions), continuous=False)


def group_lasso(candidates: Candidates) -> Path:
    """Each term is charged √df times the standard deviation of what it adds to its margins."""
    data = standardised(candidates)
    if candidates.layout.blocks.all_single and not candidates.layout.margins:
        return _elastic_net(data, 1.0)
    terms = OrthonormalTerms.of(data)
    columns = terms.columns()
    solutions = _solutions(data, Penalty(terms.groups, np.sqrt(terms.groups.widths)), columns)
    shrunk = solutions.betas[:, : len(columns)]
    solutions = solutions.with_penalised(terms.decoded(shrunk), len(columns))
    return along_penalties(data.path_of(solutions, np.count_nonzero(shrunk, axis=1)))


def _elastic_net(data: Penalised, l1_ratio: float) -> Path:
    # β² has the square of the predictor's units and |β| has its units, so one of them is divided out.
    penalty = Penalty.on_columns(len(data.free), l1_ratio, (1 - l1_ratio) / data.unit)
    return along_penalties(data.path_of(_solutions(data, penalty)))


def _solutions(
    data: Penalised, penalty: Penalty, columns: np.ndarray | None = None, continuous: bool = True
) -> Solutions:
    solver = data.solver(penalty, columns)
    largest = solver.first_penalty
    # With more columns than rows, the end of a longer path would only interpolate.
    penalties = data.penalties(largest, largest * penalty.lasso * (1e-2 if data.wide else 1e-4))
    return solver.follow(data.enough_to_interpolate(penalties) if continuous else penalties)
