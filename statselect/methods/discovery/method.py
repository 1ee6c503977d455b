"""Discovery as a method: from the candidates to a path of ordinary fits."""

from dataclasses import dataclass, replace

import numpy as np

from statselect.design.samples.built import BuiltTerms
from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.criteria import CHARGES
from statselect.methods.discovery.axes import Axis
from statselect.methods.discovery.cases import Cases, sampled
from statselect.methods.discovery.charges import Charges, Tariff
from statselect.methods.discovery.codes import code_axes
from statselect.methods.discovery.ensemble import Ensemble
from statselect.methods.discovery.exact import with_wide_terms, without_needless
from statselect.methods.discovery.linearised import Linearised
from statselect.methods.discovery.lines import with_ends
from statselect.methods.discovery.noise import Noise
from statselect.methods.discovery.offers import Offers
from statselect.methods.discovery.pieces import Columns, Term, pieces_of
from statselect.methods.discovery.proposals import Proposer
from statselect.methods.discovery.rounds import Rounds
from statselect.methods.discovery.search import best_formula
from statselect.methods.discovery.spelling import spelled
from statselect.methods.path import Path, Trail

# The fewest cases on each side of a knot or a group, at some numbers of cases in all.
SUPPORT = ([10, 25, 300, 1000, 3000], [2, 5, 5, 10, 20])
# Unless `max_terms` allows more.
MOST_TERMS = 100
_ROOM_IN_A_SMALL_TABLE = 12
# A group was picked for its gain. This much more is luck, for each unit of the log of the number of such groups.
_LUCK_PER_LOG_GROUP = 0.35
# Kept terms with more columns than this are an offset to the search, and are refitted only at the end.
_MOST_KEPT_COLUMNS = 150


@dataclass(frozen=True)
class _Found:
    text: str
    charge: float
    # What it would gain by chance, over what a plain line would among well-behaved rows.
    luck: float
    # Its place in the formula.
    place: tuple


def discovered_path(candidates: Candidates) -> Path:
    sample = candidates.sample
    assert isinstance(sample, RowSample)
    if not sample.layout.intercept:
        raise StatselectError(
            'method="discover" needs an intercept, since a bend has no natural zero. Drop the 0 or -1.'
        )
    offers = Offers.of(sample)
    found = _search(candidates, sampled(sample, offers.variables, candidates.options.seed), offers)
    chosen = [*offers.kept, *(each.text for each in sorted(found, key=lambda each: each.place))]
    chosen = with_wide_terms(
        candidates, offers, list(dict.fromkeys(chosen)), {each.text: each.charge for each in found}
    )
    built = BuiltTerms.of(sample, chosen, offers.kept)
    inner = replace(candidates, sample=built.on(sample))
    luck = {each.text: each.luck for each in found}
    model = without_needless(inner, np.array([luck.get(text, 1.0) for text in chosen]))
    trail = Trail()
    if candidates.wanted != "choice" or candidates.options.criterion != CHARGES:
        entered = [chosen.index(each.text) for each in found if each.text in chosen]
        _retrace(inner, model, [*entered, *range(len(chosen))], trail)
    trail.record(model)
    return replace(trail.path(), built=built, own_choice=len(trail.rows) - 1)


def _search(candidates: Candidates, sample: RowSample, offers: Offers) -> list[_Found]:
    """The terms, in the order in which forward selection among them takes them."""
    rounds = _rounds(candidates, sample, offers)
    if rounds is None:
        return []
    model, short = best_formula(rounds)
    model = rounds.strongest_first(model)
    kept = len(rounds.columns.kept)
    noises = rounds.noise_of(model)[kept:]
    model = model[kept:]
    charges = Charges(rounds.tariff, model)
    axes = with_ends(model, rounds.columns.axes, short)
    found = []
    for term, noise in zip(model, noises, strict=True):
        luck = noise * (1 + _LUCK_PER_LOG_GROUP * rounds.tariff.log_choices_of_levels(term))
        # An unclipped line is meant to rest on its furthest rows, and has been judged without each of them.
        luck = 1.0 if rounds.tariff.price(term).is_open else luck
        found.append(_Found(spelled(term, axes), charges.of(term), luck, _place(term, axes, offers)))
    return found


def _rounds(candidates: Candidates, sample: RowSample, offers: Offers) -> Rounds | None:
    """None if there is no room for a term, nothing to build one from, or nothing left to explain."""
    options = candidates.options
    cases = Cases.of(sample, candidates.family, offers.variables)
    counts = cases.counts
    # Copies of a row would let a formula pass through every distinct one.
    room = min(MOST_TERMS, int(counts.sum()) // 4, max(len(cases) // 4, _ROOM_IN_A_SMALL_TABLE))
    if options.max_terms is not None:
        room = options.max_terms - len(offers.kept)
    base = replace(candidates, sample=BuiltTerms.of(sample, offers.kept).on(sample))
    assert isinstance(base.sample, RowSample)
    start = base.model_of(base.every_term).fitted()
    likelihood = Linearised(cases, start, base.sample.predictor(start)[cases.first])
    support = int(np.interp(counts.sum(), *SUPPORT))
    if room <= 0 or not likelihood.unit > 0:
        return None
    response, weights = likelihood.at_start
    axes = list(offers.axes(cases, weights * response, support))
    if not axes:
        return None

    kept = _design(base.sample, cases) if base.columns <= _MOST_KEPT_COLUMNS else np.empty((0, len(cases)))
    written = _design(BuiltTerms.of(sample, offers.single).on(sample), cases) if offers.single else kept[:0]
    ensemble = Ensemble(likelihood, written, options.interactions > 1, options.seed)
    noise = Noise(cases)
    target = ensemble.pilot(axes)
    axes += code_axes(axes, cases, target)
    if noise.suits_an_ensemble(len({axis.variable for axis in axes})):
        target = ensemble.refined(axes, target)

    columns = Columns(axes, target.weights, dict(zip(offers.single, written, strict=True)), kept)
    proposer = Proposer(columns, counts, support, options.interactions, options.seed)
    most = len(kept) + min(room, max((int(cases.copies.sum()) - base.columns) // 2, 0))
    return Rounds(proposer, Tariff(axes, len(cases)), noise, target, most)


def _design(built: RowSample, cases: Cases) -> np.ndarray:
    return built.some_columns(np.arange(built.width))[:, cases.first] if built.width else np.empty((0, len(cases)))


def _place(term: Term, axes: list[Axis], offers: Offers) -> tuple:
    """Written terms come first, then each variable's own terms, then the products."""
    variables = sorted({offers.variables.index(axes[piece.axis].variable) for piece in pieces_of(term)})
    return len(variables), variables, len(pieces_of(term)), pieces_of(term)


def _retrace(candidates: Candidates, final: Model, entries: list[int], trail: Trail) -> None:
    """Record the models on the way to the final one, a term at a time."""
    model = candidates.model_of(candidates.layout.keep)
    for entry in entries:
        for term in candidates.layout.in_order(candidates.layout.with_margins([entry])):
            if final.terms[term] and not model.terms[term]:
                trail.record(model)
                model.add([term])
