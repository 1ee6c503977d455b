"""Discovery as a method: from the candidates to a path of ordinary fits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from statselect.design.columns.kinds import DATE, ColumnRule
from statselect.design.samples.built import BuiltTerms
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Model
from statselect.formula.factors import FACTOR_FUNCTIONS
from statselect.formula.syntax import Call, Name, quote
from statselect.formula.terms import Term as FormulaTerm
from statselect.formula.values import Levels, as_levels
from statselect.methods.candidates import Candidates
from statselect.methods.discovery.axes import Axis, level_axes, number_axes
from statselect.methods.discovery.cases import MOST_ROWS, Cases, at_most
from statselect.methods.discovery.ensemble import smoothed
from statselect.methods.discovery.noise import Noise
from statselect.methods.discovery.pieces import Columns, Term, Written, pieces_of
from statselect.methods.discovery.proposals import Proposer
from statselect.methods.discovery.search import TermSearch
from statselect.methods.discovery.spelling import spelled
from statselect.methods.path import Path, Trail

# The fewest cases on each side of a knot or a group.
SUPPORT = 8
MOST_TERMS = 80
# A term must lower the true deviance by this many dispersions, whatever it did for the search's aim.
LEAST_GAIN = 1.0


def discovered_path(candidates: Candidates) -> Path:
    sample = candidates.sample
    assert isinstance(sample, RowSample)
    if not sample.layout.intercept:
        raise StatselectError(
            'method="discover" needs an intercept, since a bend has no natural zero. Remove the 0 or -1.'
        )
    written = _written_terms(sample)
    kept = [term.label for term, keep in zip(written, sample.layout.keep, strict=True) if keep]
    texts, entries = _discovered(candidates, at_most(sample, MOST_ROWS, candidates.options.seed), written, kept)
    built = BuiltTerms.of(sample, texts, kept)
    inner = replace(candidates, sample=built.on(sample))
    model = inner.model_of(inner.every_term)
    _prune(inner, model)
    trail = Trail()
    if candidates.wanted != "choice" or candidates.options.criterion != "charges":
        growing = inner.model_of(inner.layout.keep)
        for term in entries:
            if model.terms[term] and not growing.terms[term]:
                trail.record(growing)
                growing.add([term])
    trail.record(model)
    path = trail.path()
    return replace(path, built=built, own_choice=len(path) - 1)


def _written_terms(sample: RowSample) -> list[FormulaTerm]:
    expressions = sample.encoder.expressions
    indices = ({index: None for product in coding[::-1] for index, _ in product} for coding in sample.encoder.codings)
    return [FormulaTerm(expressions[index] for index in term) for term in indices]


def _discovered(
    candidates: Candidates, sample: RowSample, written: list[FormulaTerm], kept: list[str]
) -> tuple[list[str], list[int]]:
    """The terms' texts, grouped by variable, and their positions in the order in which they entered."""
    options = candidates.options
    variables = list(dict.fromkeys(name for term in written for name in term.variables))
    cases = Cases.of(sample, candidates.family, variables)
    counts = cases.counts
    support = int(min(SUPPORT, max(counts.sum() // 5, 2)))
    axes = list(_axes(cases, variables, support))
    base = replace(candidates, sample=BuiltTerms.of(sample, kept).on(sample))
    start = base.model_of(base.every_term).fitted()
    predictor = base.sample.predictor(start)[cases.first]
    target = smoothed(cases, axes, start, predictor, options.interactions > 1, options.seed) if axes else None
    if target is None:
        return kept, []
    fixed = {f"kept {index}": column[cases.first] for index, column in enumerate(base.sample.columns()[:-1])}
    columns = Columns(axes, len(cases), fixed)
    most = min(MOST_TERMS, len(cases) // 2, int(counts.sum()) // 4)
    if options.max_terms is not None:
        most = min(options.max_terms - len(kept), len(cases) // 2)
    proposer = Proposer(columns, counts, support, options.interactions, options.seed)
    found = TermSearch(proposer, Noise(cases), target, [Written(each) for each in fixed], len(fixed) + most).run()
    found = found[len(fixed) :]
    texts = list(dict.fromkeys([*kept, *(spelled(term, axes) for term in sorted(found, key=_by_variable))]))
    return texts, [texts.index(spelled(term, axes)) for term in found]


def _by_variable(term: Term) -> tuple:
    pieces = pieces_of(term)
    return len({piece.axis for piece in pieces}), pieces


def _axes(cases: Cases, variables: list[str], support: int) -> Iterator[Axis]:
    encoder, counts = cases.sample.encoder, cases.counts
    calls = (expression.node for expression in encoder.expressions if isinstance(expression.node, Call))
    arguments = (call.arguments[0] for call in calls if call.function in FACTOR_FUNCTIONS and call.arguments)
    coded = {argument.name for argument in arguments if isinstance(argument, Name)}
    for name in variables:
        values = cases.variable(name)
        if isinstance(values, Levels) or name in coded:
            yield from level_axes(name, quote(name), as_levels(values), counts)
        else:
            yield from number_axes(name, values, counts, support, encoder.rules.get(name, ColumnRule()).kind == DATE)


def _prune(candidates: Candidates, model: Model) -> None:
    """Remove, one at a time, the terms that the exact fit has no need of."""
    while len(terms := np.flatnonzero(candidates.layout.removable(model.terms))):
        least = LEAST_GAIN * candidates.family.dispersion(candidates.sample, model)
        deviance, _, exact = model.trials(terms)
        for position in np.argsort(deviance, kind="stable"):
            if deviance[position] - model.deviance >= least:
                return
            if exact[position] or model.trial(terms[position])[0] - model.deviance < least:
                model.remove([terms[position]])
                break
        else:
            return
