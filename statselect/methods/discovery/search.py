"""The search in rounds. Each proposes a pool of terms, charges them, and keeps the best set."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from statselect.methods.discovery import bands
from statselect.methods.discovery.axes import LevelAxis
from statselect.methods.discovery.charges import Charges
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.ensemble import Target
from statselect.methods.discovery.exchanges import best_set
from statselect.methods.discovery.noise import Noise
from statselect.methods.discovery.pieces import LINE, OPEN_LINE, Term, pieces_of
from statselect.methods.discovery.proposals import Proposer
from statselect.numerics.cross_products import CrossProducts

ROUNDS = 10
# The share of the aim that is the smooth estimate, and the discount on the charges that its lesser noise allows.
TRUST = 0.7
DISCOUNT = 0.2
_LAST_CHECKS = 3
TN = 0.0
BANDS = 2
DN = 0.0


@dataclass(frozen=True)
class TermSearch:
    """The model has at `most` so many columns, the kept ones among them."""

    proposer: Proposer
    noise: Noise
    target: Target
    most: int
    # Groups that stand in for others, which have paid for the choice of levels.
    paid: set[Term] = field(default_factory=set)

    def run(self) -> list[Term]:
        """Plain terms come first and bends next, so that a product must add to what they can do."""
        model, dropped = list(self.proposer.columns.kept), list[Term]()
        visited = set()
        for round_number in range(ROUNDS):
            current, charges = self._current(model), self._charges(model, plain_only=round_number == 0)
            proposed = self.proposer.proposals(model, current, charges, products=round_number > 1)
            chosen = self._best(model, [*proposed, *dropped, *self.proposer.columns.written], current, charges)
            dropped = [term for term in model if term not in chosen]
            model = chosen
            if round_number > 1 and frozenset(model) in visited:
                break
            visited.add(frozenset(model))
        if BANDS:
            model = self._banded(model)
        # The last terms to enter were charged beside another model.
        for _ in range(_LAST_CHECKS):
            chosen = self._best(model, [], self._current(model), self._charges(model))
            if chosen == model:
                break
            model = chosen
        return bands.disjoint(model, self.proposer.axes)

    def _banded(self, model: list[Term]) -> list[Term]:
        """Replace groups that cross by nested ones, which order the levels as the crossing ones did."""
        columns, replaced = self.proposer.columns, {}
        for index, positions in bands.groups_by_axis(model).items():
            axis, groups = columns.axes[index], [model[position] for position in positions]
            inside = bands.membership(groups, axis)
            if bands.cells(inside).max() > len(groups):
                replaced[index] = (positions, inside)
        if not replaced:
            return model
        slopes, cuts = self._current(model).slopes, []
        for index, (positions, inside) in replaced.items():
            axis = columns.axes[index]
            assert isinstance(axis, LevelAxis)
            effects = (slopes[positions] / inside[:, axis.codes].std(axis=1)) @ inside
            cuts += bands.cuts(index, axis, effects, BANDS * len(positions), self.proposer.support)
        gone = {position for positions, _ in replaced.values() for position in positions}
        self.paid.update(cuts)
        return [*(term for position, term in enumerate(model) if position not in gone), *cuts]

    @property
    def trust(self) -> float:
        return min(TRUST + TN * np.log(len(self.target.weights) / 1000), 0.9) if self.noise.independent else 0.0

    def _current(self, model: list[Term]) -> Current:
        # The ensemble takes rows to be independent. Where they are not, it smooths too little to be trusted.
        trust = self.trust
        return Current(self.proposer.columns.standardised(model), self.target, self.noise.copies, trust)

    def _charges(self, model: list[Term], plain_only: bool = False) -> Charges:
        discount = (
            DISCOUNT * np.exp(DN * np.log(len(self.target.weights) / 1000)) * ((1 - self.trust) / 0.3)
            if self.noise.independent
            else 1.0
        )
        return Charges(self.proposer.axes, model, len(self.target.weights), discount, plain_only)

    def _best(self, model: list[Term], others: list[Term], current: Current, charges: Charges) -> list[Term]:
        pool = list(dict.fromkeys([*model, *others]))
        if not pool:
            return model
        columns = self.proposer.columns.standardised(pool)
        noise = self.noise.of(columns, len(model), current)
        due = noise * [charges.of(term, term in self.paid) for term in pool]
        aim = current.aim / np.sqrt(current.dispersion)
        products = _cross_products(np.vstack([columns, aim]), current.weights)
        chosen = [
            pool[index] for index in best_set(products, len(model), len(self.proposer.columns.kept), due, self.most)
        ]
        return [
            *self.proposer.columns.kept,
            *_without_twins([term for term in chosen if term not in self.proposer.columns.kept]),
        ]


def _cross_products(columns: np.ndarray, weights: np.ndarray) -> CrossProducts:
    columns -= (columns @ weights / weights.sum())[:, None]
    columns *= np.sqrt(weights)
    gram = columns @ columns.T
    scale = np.sqrt(np.diagonal(gram)) + 1e-150
    upper, order, rank, _ = lapack.dpstrf(gram / scale / scale[:, None], tol=1e-13)
    root = np.triu(upper[:rank])[:, np.argsort(order)] * scale
    return CrossProducts(root, np.zeros(len(columns)), float(weights.sum()), len(weights))


def _without_twins(model: list[Term]) -> list[Term]:
    """A line and its clipped twin differ in the few clipped rows alone."""
    lines = [pieces[0] for pieces in map(pieces_of, model) if len(pieces) == 1]
    twins = {(line._replace(shape=LINE),) for line in lines if line.shape == OPEN_LINE}
    return [term for term in model if term not in twins]
