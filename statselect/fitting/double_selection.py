"""The terms to adjust one effect for: those that predict the response, and those that predict the term itself.

A search for the response alone drops a confounder that the term of interest can stand in for, which is when dropping it
does most harm. A second search finds just those (Belloni, Chernozhukov and Hansen, 2014). Under a likelihood its rows
are weighted by their information (Belloni, Chernozhukov and Wei, 2016).
"""

from dataclasses import replace

import numpy as np

from statselect.design.design import Design
from statselect.design.samples.rows import RowSample
from statselect.families.gaussian import Gaussian
from statselect.fitting.fit import Fit
from statselect.methods.candidates import Candidates
from statselect.methods.stepwise import mixed
from statselect.options import Options

# A term of more columns than this is a set of fixed effects, whose every level could not be modelled in turn.
_MOST_COLUMNS = 20


def controls_for(design: Design, term: int) -> np.ndarray:
    """The terms that share no variable with it. The others would change what its coefficient means."""
    own = set(design.formula.terms[term].variables)
    return np.array([own.isdisjoint(other.variables) for other in design.formula.terms], dtype=bool)


def double_selection(selected: Fit, term: int) -> np.ndarray:
    """`selected` is a fit of the term beside those that a search chose."""
    layout = selected.design.layout
    controls = controls_for(selected.design, term)
    chosen = (selected.terms & controls) | layout.with_margins([term])
    if chosen[controls].all():
        return chosen
    rows = _among(selected.rows, controls)
    chosen |= _search(Candidates(rows, selected.family, Options()))
    for candidates in predicting_the_term(selected, term):
        chosen |= _search(candidates)
    return chosen


def predicting_the_term(selected: Fit, term: int) -> list[Candidates]:
    """For each of a term's columns, the least-squares models of it on the controls."""
    rows = _among(selected.rows, controls_for(selected.design, term))
    information = selected.family.working(rows, rows.predictor(selected.model), selected.model)[1]
    weights = np.maximum(information, 1e-12 * information.max())
    weights *= rows.total_weight / weights.sum()
    plain = replace(rows.rows, offset=None, weights=np.ones(len(rows.rows.y)))
    rows = replace(rows, rows=plain, own_weights=weights, whole=None)
    columns = rows.layout.blocks.columns([term])
    if len(columns) > _MOST_COLUMNS:
        return []
    values = rows.some_columns(columns)
    return [Candidates(replace(rows, own_y=column), Gaussian(), Options()) for column in values]


def _among(rows: RowSample, controls: np.ndarray) -> RowSample:
    """A term that needs itself can never enter."""
    layout = rows.layout
    barred = {term: frozenset([term]) for term in np.flatnonzero(~controls).tolist()}
    return replace(
        rows, layout=replace(layout, margins=layout.margins | barred, keep=layout.keep & controls), shortcut=None
    )


def _search(candidates: Candidates) -> np.ndarray:
    criterion = "bic" if candidates.cases > 2 * candidates.columns else "ebic"
    most = max(int(candidates.cases / 2 / np.log(candidates.cases)), int(candidates.layout.keep.sum()), 1)
    return mixed(replace(candidates, options=Options(criterion=criterion, max_terms=most))).models[-1]
