"""The search in rounds. Each proposes a pool of terms, charges them, and keeps the best set."""

from dataclasses import dataclass, field

import numpy as np

from statselect.methods.discovery import bands
from statselect.methods.discovery.charges import Charges, Tariff
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.ensemble import Target
from statselect.methods.discovery.exchanges import best_set
from statselect.methods.discovery.lines import mirrored, without_twins
from statselect.methods.discovery.noise import Noise
from statselect.methods.discovery.pieces import Columns, Term
from statselect.methods.discovery.proposals import Proposer
from statselect.numerics.basis import Basis
from statselect.numerics.greedy import greedy_steps

# A round is the last if it gains, net of the charges, less than this many dispersions or this share of the RSS.
_LEAST_GAIN = 8.0
LEAST_PROGRESS = 0.003
_LAST_CHECKS = 3


@dataclass(frozen=True)
class Rounds:
    """The model has at `most` so many columns, the kept ones among them."""

    proposer: Proposer
    tariff: Tariff
    noise: Noise
    target: Target
    most: int
    # The ensemble's share of the aim, and what multiplies the charges.
    trust: float = 0.0
    discount: float = 1.0
    # The least that a line pays.
    floor: float = 0.0
    _latest: dict[tuple, Current] = field(default_factory=dict, init=False)

    @property
    def columns(self) -> Columns:
        return self.proposer.columns

    @property
    def cases(self) -> float:
        return float(self.noise.copies.sum())

    def current(self, model: list[Term]) -> Current:
        key = tuple(model)
        if key not in self._latest:
            self._latest.clear()
            self._latest[key] = Current(self.columns.standardised(model), self.target, self.noise.copies, self.trust)
        return self._latest[key]

    def run(self, model: list[Term], numbers: range) -> tuple[list[Term], bool]:
        """Plain terms come in round 0 and bends in round 1, so that a product must add to what they can do.

        Returns the model, and whether it has settled.
        """
        dropped: list[Term] = []
        visited = set()
        for number in numbers:
            current = self.current(model)
            charges = Charges(self.tariff, model, self.discount, self.floor, plain_only=number == 0)
            proposed = self.proposer.proposals(model, current, charges, products=number > 1)
            chosen, gained = self._best(model, [*proposed, *dropped, *self.columns.written], charges)
            dropped = [term for term in model if term not in chosen]
            visited.add(frozenset(model))
            model = chosen
            least = max(_LEAST_GAIN * self.discount, LEAST_PROGRESS * current.rss / current.dispersion)
            if number > 1 and (gained < least or frozenset(model) in visited):
                return model, True
        return model, False

    def tidied(self, model: list[Term]) -> list[Term]:
        """Band the groups, and charge every term again: the last to enter were charged beside another model."""
        axes = self.columns.axes
        cuts: list[Term] = []
        if bands.groups_by_axis(model):
            model, cuts = bands.banded(model, self.current(model).slopes, self.columns, self.proposer.support)
        others = [each for term in model if (each := mirrored(term, axes))]
        for _ in range(_LAST_CHECKS):
            chosen, _ = self._best(model, others, Charges(self.tariff, model, self.discount, self.floor, paid=cuts))
            if chosen == model:
                break
            model = chosen
            others = []
        return bands.disjoint(model, axes)

    def strongest_first(self, model: list[Term]) -> list[Term]:
        """The kept terms, and then the others as forward selection would take them."""
        kept = self.columns.kept
        current = self.current(model)
        basis = Basis(current.cross_products(current.no_outsiders))
        taken = greedy_steps(basis, len(model)).columns.tolist()
        return list(dict.fromkeys([*kept, *(model[index] for index in taken), *model]))

    def noise_of(self, model: list[Term]) -> np.ndarray:
        current = self.current(model)
        return self.noise.of(current, current.no_outsiders, kept=len(model))

    def _best(self, model: list[Term], others: list[Term], charges: Charges) -> tuple[list[Term], float]:
        """The best set, and its net gain. That leaves the noise out, since a term's changes once it is inside."""
        pool = list(dict.fromkeys([*model, *others]))
        if not pool:
            return model, 0.0
        kept = self.columns.kept
        current = self.current(model)
        outsiders = current.beside(self.columns.standardised(pool[len(model) :]))
        plain = np.array([charges.of(term) for term in pool])
        due = plain * self.noise.of(current, outsiders, len(kept))
        chosen, fall = best_set(current.cross_products(outsiders), current.independent, len(kept), due, self.most)
        gained = fall + plain[: len(model)].sum() - plain[chosen].sum()
        return [*kept, *without_twins([pool[index] for index in chosen if index >= len(kept)])], gained
