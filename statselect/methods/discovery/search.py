"""The search in rounds. Each proposes a pool of terms, charges them, and keeps the best set.

It first aims at the response, under the full charges. If the truth is a short formula, that finds it and no more. If
the ensemble predicts better than that formula, there are also effects too faint to pay those charges. The search then
starts again, aiming mostly at the ensemble, whose lesser noise allows a discount.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from statselect.methods.discovery import bands
from statselect.methods.discovery.charges import PLAIN, Charges
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.ensemble import Target
from statselect.methods.discovery.exchanges import best_set
from statselect.methods.discovery.lines import in_heavy_tails, mirrored, straight_terms, without_twins
from statselect.methods.discovery.noise import Noise
from statselect.methods.discovery.pieces import Term
from statselect.methods.discovery.proposals import Proposer
from statselect.numerics.ranks import weight_below

# The most rounds in a search, and those after which the first is compared with the ensemble.
ROUNDS = 14
TRIAL_ROUNDS = 4
# In the second search: the ensemble's share of the aim, and what multiplies the charges.
TRUST = 0.72
DISCOUNT = 0.18
# The ensemble of a small sample is noisy too: at this many rows the charges are doubled.
FEW_CASES = 80
# The short formula wins unless the ensemble is better by this many dispersions.
BENEFIT_OF_DOUBT = 4.0
# A round that gains less than this, net of the charges, is the last.
SETTLED = 8.0
_LAST_CHECKS = 3
# In dispersions, the gain on the ranks of the response that noise does not give.
_BEYOND_CHANCE = 30.0
LEAST_PROGRESS = 0.003


@dataclass(frozen=True)
class TermSearch:
    """The model has at `most` so many columns, the kept ones among them."""

    proposer: Proposer
    noise: Noise
    target: Target
    most: int
    trust: float = 0.0
    _latest: dict[tuple, Current] = field(default_factory=dict)

    def run(self) -> tuple[list[Term], bool]:
        """The terms in the order in which they entered, and whether the first search alone found them."""
        model, short = self._searched()
        # Clipping and the guard against few rows both work against a straight line that holds far into a heavy tail.
        straight = self._straight(model)
        if straight and self._left_out(straight) < self._left_out(model):
            return straight, True
        return model, short

    def noise_of(self, model: list[Term]) -> np.ndarray:
        current = self._current(model)
        nobody = current.beside(self.proposer.columns.standardised([]))
        return self.noise.of(current, nobody, kept=len(model))

    def _left_out(self, model: list[Term]) -> float:
        """The leave-one-out misfit. It flatters terms that were searched for, and in a tiny sample by far."""
        cases = self.noise.copies.sum()
        charges = self._charges(model)
        flattery = (FEW_CASES / cases) ** 2 * sum(map(charges.of, model))
        return float(cases * np.log(self._current(model).press + 1e-300) + flattery)

    def _straight(self, model: list[Term]) -> list[Term]:
        """Unclipped lines and the model's groups, chosen by BIC among the rows that lie in no heavy tail."""
        columns = self.proposer.columns
        weights = np.where(in_heavy_tails(columns.axes, columns.rows), 0, self.target.weights)
        cases = self.noise.copies[weights > 0].sum()
        if not self.noise.independent or not self.noise.copies.sum() / 2 < cases < self.noise.copies.sum():
            return []
        pool = list(dict.fromkeys([*columns.kept, *straight_terms(model, columns.axes)]))
        if 2 * len(pool) > cases:
            return []
        kept = len(columns.kept)
        design = columns.reweighted(weights).standardised(pool)
        target = replace(self.target, weights=weights)
        start = Current(design[:kept], target, self.noise.copies, 0)
        full = Current(design, target, self.noise.copies, 0)
        charges = np.full(len(pool), np.log(cases) * full.dispersion / start.dispersion)
        chosen, _ = best_set(
            start.cross_products(start.beside(design[kept:])), start.independent, kept, charges, self.most
        )
        return [*columns.kept, *(pool[index] for index in chosen if index >= kept)]

    def _searched(self) -> tuple[list[Term], bool]:
        start = list(self.proposer.columns.kept)
        model, settled = self._rounds(start, range(TRIAL_ROUNDS))
        if model == start:
            return self._by_ranks(start), True
        short = not self._ensemble_is_better(model)
        if not short:
            # Starting afresh leaves behind the knots and products that fitted the noise.
            guided = replace(self, trust=TRUST)
            model = guided._rounds(start, range(ROUNDS))[0]
            # A long formula of a strong signal may overtake the ensemble, and then goes on without it.
            if self._ensemble_is_better(model, benefit_of_doubt=0):
                return guided._tidied(model), short
        if not (short and settled):
            model = self._rounds(model, range(TRIAL_ROUNDS, ROUNDS))[0]
        return self._tidied(model), short

    def _by_ranks(self, start: list[Term]) -> list[Term]:
        """A few huge responses can hide every effect from tests that allow for them. Their ranks hide nothing."""
        copies = self.noise.copies
        below = weight_below(self.target.response, np.zeros(len(copies), dtype=int), copies)
        target = replace(self.target, response=ndtri(below / copies.sum()))
        ranked = TermSearch(self.proposer, self.noise, target, self.most)
        before = ranked._current(start)
        model = ranked._rounds(start, range(TRIAL_ROUNDS))[0]
        is_real = before.rss - ranked._current(model).rss > _BEYOND_CHANCE * before.dispersion
        return ranked._tidied(model) if is_real else start

    def _rounds(self, model: list[Term], numbers: range) -> tuple[list[Term], bool]:
        """Plain terms come in round 0 and bends in round 1, so that a product must add to what they can do.

        Returns the model, and whether it has settled.
        """
        dropped: list[Term] = []
        visited = set()
        for number in numbers:
            current = self._current(model)
            charges = self._charges(model, plain_only=number == 0)
            proposed = self.proposer.proposals(model, current, charges, products=number > 1)
            chosen, gained = self._best(model, [*proposed, *dropped, *self.proposer.columns.written], current, charges)
            dropped = [term for term in model if term not in chosen]
            visited.add(frozenset(model))
            model = chosen
            if number > 1 and (
                frozenset(model) in visited
                or gained < max(SETTLED * charges.discount, LEAST_PROGRESS * current.rss / current.dispersion)
            ):
                return model, True
        return model, False

    def _ensemble_is_better(self, model: list[Term], benefit_of_doubt: float = BENEFIT_OF_DOUBT) -> bool:
        """By the squared error to be expected on new responses, as in Mallows' Cp."""
        # The ensemble smooths too little where rows are not independent, or are few beside the variables.
        if not self.noise.independent or 2 * len(self.proposer.axes_of) > self.noise.copies.sum():
            return False
        current = self._current(model)
        charges = self._charges(model)
        # A term flatters the fit by 2 dispersions, and by what it pays over a line for having been searched for.
        optimism = sum(2 + charges.of(term) - charges.by_kind[PLAIN] for term in model) - benefit_of_doubt
        return bool(current.rss + optimism * current.dispersion > self.target.risk)

    def _tidied(self, model: list[Term]) -> list[Term]:
        """Band the groups, and charge every term again: the last to enter were charged beside another model."""
        axes = self.proposer.axes
        cuts: list[Term] = []
        if bands.groups_by_axis(model):
            model, cuts = bands.banded(model, self._current(model).slopes, self.proposer.columns, self.proposer.support)
        others = [each for term in model if (each := mirrored(term, axes))]
        for _ in range(_LAST_CHECKS):
            chosen, _ = self._best(model, others, self._current(model), self._charges(model, paid=cuts))
            if chosen == model:
                break
            model = chosen
            others = []
        return bands.disjoint(model, axes)

    def _current(self, model: list[Term]) -> Current:
        key = (self.trust, *model)
        if key not in self._latest:
            self._latest.clear()
            columns = self.proposer.columns.standardised(model)
            self._latest[key] = Current(columns, self.target, self.noise.copies, self.trust)
        return self._latest[key]

    def _charges(self, model: list[Term], plain_only: bool = False, paid: list[Term] | None = None) -> Charges:
        discount = min(DISCOUNT * (1 + FEW_CASES / self.noise.copies.sum()), 1.0) if self.trust else 1.0
        return Charges(self.proposer.axes, model, len(self.target.weights), discount, plain_only, paid or [])

    def _best(
        self, model: list[Term], others: list[Term], current: Current, charges: Charges
    ) -> tuple[list[Term], float]:
        pool = list(dict.fromkeys([*model, *others]))
        if not pool:
            return model, 0.0
        kept = self.proposer.columns.kept
        outsiders = current.beside(self.proposer.columns.standardised(pool[len(model) :]))
        plain = np.array([charges.of(term) for term in pool])
        due = plain * self.noise.of(current, outsiders, len(kept))
        chosen, fall = best_set(current.cross_products(outsiders), current.independent, len(kept), due, self.most)
        gained = fall + plain[: len(model)].sum() - plain[chosen].sum()
        return [*kept, *without_twins([pool[index] for index in chosen if index >= len(kept)])], gained
