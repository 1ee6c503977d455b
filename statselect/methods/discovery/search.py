"""Which formula to look for: a short one, a long one, or plain lines.

The search first aims at the response, under the full charges. If the truth is a short formula, that finds it and no
more. If the ensemble predicts better than that formula, there are also effects too faint to pay those charges. The
search then starts again, aiming mostly at the ensemble, whose lesser noise allows a discount.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from statselect.methods.discovery.charges import PLAIN, Charges
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.exchanges import best_set
from statselect.methods.discovery.lines import in_heavy_tails, is_plain, straight_terms
from statselect.methods.discovery.pieces import Term
from statselect.methods.discovery.rounds import Rounds
from statselect.numerics.ranks import weight_below

# The most rounds in a search, and those after which the first is compared with the ensemble.
ROUNDS = 14
TRIAL_ROUNDS = 4
# In the second search: the ensemble's share of the aim, and what multiplies the charges.
TRUST = 0.72
DISCOUNT = 0.155
# The ensemble of a small sample is noisy too: at this many cases the charges are doubled.
FEW_CASES = 80
# At this many cases, a searched term flatters the leave-one-out error by its whole charge.
_TINY = 80
# Below this many cases, plain lines on all the rows are a rival.
_SMALL = 300
# The short formula wins unless the ensemble is better by this many dispersions.
BENEFIT_OF_DOUBT = 6.0
# In dispersions, a gain on the ranks of the response that noise does not give.
_BEYOND_CHANCE = 30.0


def best_formula(rounds: Rounds) -> tuple[list[Term], bool]:
    """The terms, and whether the first search alone found them."""
    model, short = _short_or_long(rounds)
    if model == rounds.columns.kept:
        return (_by_ranks(rounds) if rounds.noise.has_ranks else model), True
    if not rounds.noise.independent:
        return model, short
    # The charges and the guard against few rows both work against lines, in a tiny sample or far into a heavy tail.
    in_tails = in_heavy_tails(rounds.columns.axes, rounds.columns.rows)
    row_sets = [np.zeros_like(in_tails)] if rounds.cases < _SMALL else []
    row_sets += [in_tails] if in_tails.any() else []
    rivals = [lines for left_out in row_sets if (lines := _straight(rounds, model, left_out))]
    best = min([model, *rivals], key=partial(_left_out, rounds)) if rivals else model
    return best, short or best is not model


def _short_or_long(rounds: Rounds) -> tuple[list[Term], bool]:
    start = rounds.columns.kept
    # Among few variables the charges alone are below BIC's, and would let noise in beside the signal.
    strict = replace(rounds, floor=np.log(rounds.cases))
    model, settled = strict.run(start, range(TRIAL_ROUNDS))
    if model == start:
        return start, True
    if not _ensemble_is_better(strict, model, BENEFIT_OF_DOUBT):
        if not settled:
            model, _ = strict.run(model, range(TRIAL_ROUNDS, ROUNDS))
        return strict.tidied(model), True
    guided = replace(rounds, trust=TRUST, discount=min(DISCOUNT * (1 + FEW_CASES / rounds.cases), 1.0))
    # Starting afresh leaves behind the knots and products that fitted the noise.
    model, _ = guided.run(start, range(ROUNDS))
    if _ensemble_is_better(guided, model, 0):
        return guided.tidied(model), False
    # A long formula of a strong signal has overtaken the ensemble, and goes on without it.
    model, _ = rounds.run(model, range(TRIAL_ROUNDS, ROUNDS))
    return rounds.tidied(model), False


def _ensemble_is_better(rounds: Rounds, model: list[Term], benefit_of_doubt: float) -> bool:
    """By the squared error to be expected on new responses, as in Mallows' Cp."""
    if not rounds.noise.suits_an_ensemble(len(rounds.proposer.axes_of)):
        return False
    current = rounds.current(model)
    charges = Charges(rounds.tariff, model)
    # A term flatters the fit by 2 dispersions, and by what it pays over a line for having been searched for.
    optimism = sum(2 + charges.of(term) - charges.by_kind[PLAIN] for term in model) - benefit_of_doubt
    return current.rss + optimism * current.dispersion > rounds.target.risk


def _by_ranks(rounds: Rounds) -> list[Term]:
    """A few huge responses can hide every effect from tests that allow for them. Their ranks hide nothing."""
    start = rounds.columns.kept
    copies = rounds.noise.copies
    below = weight_below(rounds.target.response, np.zeros(len(copies), dtype=int), copies)
    ranked = replace(rounds, target=replace(rounds.target, response=ndtri(below / rounds.cases)))
    before = ranked.current(start)
    model, _ = ranked.run(start, range(TRIAL_ROUNDS))
    is_real = before.rss - ranked.current(model).rss > _BEYOND_CHANCE * before.dispersion
    return ranked.tidied(model) if is_real else start


def _straight(rounds: Rounds, model: list[Term], left_out: np.ndarray) -> list[Term]:
    """Unclipped lines and plain groups, chosen by BIC among the rows that are not left out."""
    columns = rounds.columns
    copies = rounds.noise.copies
    weights = np.where(left_out, 0, rounds.target.weights)
    cases = copies[weights > 0].sum()
    pool = list(dict.fromkeys([*columns.kept, *straight_terms(model, columns.axes)]))
    if cases <= rounds.cases / 2 or 2 * len(pool) > cases:
        return []
    kept = len(columns.kept)
    design = columns.reweighted(weights).standardised(pool)
    target = replace(rounds.target, weights=weights)
    start = Current(design[:kept], target, copies, trust=0)
    full = Current(design, target, copies, trust=0)
    charges = np.full(len(pool), np.log(cases) * full.dispersion / start.dispersion)
    products = start.cross_products(start.beside(design[kept:]))
    chosen, _ = best_set(products, start.independent, kept, charges, rounds.most)
    return [*columns.kept, *(pool[index] for index in chosen if index >= kept)]


def _left_out(rounds: Rounds, model: list[Term]) -> float:
    """The leave-one-out misfit. It flatters terms that were searched for, and in a tiny sample by far."""
    charges = Charges(rounds.tariff, model)
    built = [term for term in model if not is_plain(term, rounds.columns.axes)]
    over_lines = sum(charges.of(term) - charges.by_kind[PLAIN] for term in built)
    flattery = len(model) + (_TINY / rounds.cases) ** 2 * over_lines
    return float(rounds.cases * np.log(rounds.current(model).press + 1e-300) + flattery)
