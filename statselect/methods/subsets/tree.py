"""The top of the search tree, on orthogonal factors.

It branches on the terms that the kernel cannot be trusted with: aliases, near-aliases, and more columns than rows.
For families other than least squares it is the whole search.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.methods.subsets import relaxation
from statselect.methods.subsets.aliases import Aliases
from statselect.methods.subsets.allowance import Allowance
from statselect.methods.subsets.conditioning import subproblem
from statselect.methods.subsets.crew import Crew
from statselect.methods.subsets.enumeration import swept_models
from statselect.methods.subsets.incumbents import Incumbents
from statselect.methods.subsets.pairs import offer_pairs
from statselect.methods.subsets.stack import Subproblem
from statselect.numerics.least_squares import LeastSquares

# With room for three more terms among more than this many, building models up beats cutting them down.
_MANY_TERMS = 40
# Enumeration reaches 12 terms of one column.
_MOST_SWEPT = 2**16
# Its relative error is well below this.
_SWEEP_ERROR = 1e-4


@dataclass(frozen=True)
class _Node:
    """The models that hold every `fixed` term and any of the `free` ones. None has a deviance below `least`."""

    fixed: np.ndarray
    free: np.ndarray
    least: float
    # A fit with some of the fixed terms, and one with at least all the terms, if an ancestor made them.
    lower: Model | None = None
    upper: Model | None = None
    # For `upper`, a lower bound on the deviance without each term.
    without: np.ndarray | None = None


def node_cost(candidates: Candidates) -> float:
    """The work of one node in Python, in the kernel's units. A likelihood's fit reads every case."""
    if candidates.family.from_cross_products:
        return 500_000 + candidates.columns**3 / 4
    return 1_500_000 + 30 * candidates.cases * (candidates.columns + 4) * (1 + candidates.columns / 30)


def priced_at_once(candidates: Candidates) -> Path | None:
    """Among few terms, pricing every model is as quick as branching, and needs nothing compiled."""
    swept = swept_models(candidates, _MOST_SWEPT)
    return None if swept is None else swept[0]


class Tree:
    def __init__(self, incumbents: Incumbents, allowance: Allowance, every: Path | None) -> None:
        """`every` is from `priced_at_once`."""
        self.every = every
        self.incumbents = incumbents
        self.allowance = allowance
        self.candidates = incumbents.candidates
        self.layout = incumbents.candidates.layout
        self.aliases = Aliases(self.candidates)
        self.unfinished = np.full(len(incumbents.limits), np.inf)

    def search(self) -> np.ndarray:
        """Return, by df, the least deviance that the part not searched could have. It is infinite if none is left."""
        candidates = self.candidates
        keep = self.layout.keep
        if self.every is not None:
            self._offer_the_best_of(self.every)
            return self.unfinished
        full = candidates.full if candidates.full_model_fits else None
        waiting = [_Node(keep, ~keep, full.deviance if full else candidates.floor, upper=full)]
        while waiting:
            waiting += self._children(waiting.pop())
            self.allowance.spend(node_cost(candidates))
            if not self.allowance.remains():
                break
        for node in waiting:
            np.minimum(self.unfinished, node.least, out=self.unfinished)
        return np.where(self.unfinished <= self.incumbents.limits, self.unfinished, np.inf)

    def _offer_the_best_of(self, every: Path) -> None:
        hopeful = np.flatnonzero(self.incumbents.could_use(every.deviance * (1 - _SWEEP_ERROR), every.df))
        for row in hopeful[np.argsort(every.deviance[hopeful], kind="stable")].tolist():
            unseen = every.models[row].tobytes() not in self.incumbents.held
            if unseen and self.incumbents.could_use(every.deviance[row] * (1 - _SWEEP_ERROR), every.df[row]):
                self._fit(every.models[row].copy(), None)

    def _children(self, node: _Node) -> list[_Node]:
        candidates = self.candidates
        widths = self.layout.blocks.widths
        room = candidates.max_terms - int(np.count_nonzero(node.fixed))
        free = self.aliases.worth_adding(node.fixed, node.free)
        if room < 0 or free is None:
            return []
        node = replace(node, free=free)
        few = room <= 2 or (room == 3 and np.count_nonzero(node.free) > _MANY_TERMS)
        wide = node.upper is None and widths[node.fixed | node.free].sum() >= candidates.residual_df(0)
        if not candidates.family.from_cross_products and not wide and room > 1:
            return self._cut_down(node, node.free)
        lower = self._fit(node.fixed, node.lower)
        assert isinstance(lower, LeastSquares) or wide or room <= 1
        node = replace(node, lower=lower)
        if not room or not node.free.any() or not self._alive(node.least, lower.df + 1, len(self.unfinished)):
            return []
        if few or wide or not isinstance(lower, LeastSquares):
            return self._build_up(node, lower, room)
        found = subproblem(lower, node.free, self.layout)
        if not isinstance(found, Subproblem):
            return self._cut_down(node, np.isin(np.arange(len(widths)), found))
        if relaxation.suits(found, self.incumbents):
            offer = partial(self._fit, near=None)
            finished = relaxation.search_by_relaxation(found, self.incumbents, self.allowance, offer)
            return [] if finished else [replace(node, least=found.rss)]
        for stack in Crew(found, self.incumbents, self.allowance).run():
            stack.bound(self.unfinished)
        return []

    def _cut_down(self, node: _Node, branchable: np.ndarray) -> list[_Node]:
        """Bound the node by its largest model, and branch on the candidate that would be missed most."""
        candidates = self.candidates
        upper = self._fit(node.fixed | node.free, node.upper)
        terms = np.flatnonzero(node.free)
        without = node.without if upper is node.upper else None
        widths = self.layout.blocks.widths[terms]
        if not len(terms) or not self._alive(upper.deviance, upper.df - widths.sum(), upper.df + 1):
            return []
        if without is None:
            without = np.zeros(len(node.free))
            without[terms] = upper.trials(terms)[0]
        # To lose t columns, a model must lose some term that is at least the t-th cheapest by column.
        order = np.argsort(without[terms])
        least = np.append(upper.deviance, np.repeat(without[terms][order], widths[order]))
        sizes = upper.df - np.arange(len(least))
        usable = (sizes >= 0) & (sizes < len(self.unfinished))
        # The largest model has been offered, but one with fewer terms may span the same columns.
        usable[0] &= upper.df < self.layout.blocks.widths[upper.terms].sum() or not widths.all()
        if not (least[usable] * self._doubt <= self.incumbents.limits[sizes[usable]]).any():
            return []
        term = int(np.where(branchable, without, -1).argmax())
        node = replace(node, least=upper.deviance, upper=upper, without=without)
        if candidates.family.from_cross_products and node.lower and self._adds_nothing(node.lower, term):
            return [self._without(node, term)]
        return [replace(self._without(node, term), least=max(without[term], node.least)), self._with(node, term)]

    def _build_up(self, node: _Node, lower: Model, room: int) -> list[_Node]:
        """Try each term that can enter. If more can follow, branch on the best."""
        terms = np.flatnonzero(node.free & self.layout.addable(lower.terms))
        if not len(terms):
            return []
        deviance, df, exact = lower.trials(terms)
        limits = np.append(self.incumbents.limits, -np.inf)
        for position in np.argsort(deviance, kind="stable"):
            size = min(df[position], len(limits) - 1)
            if size > lower.df and deviance[position] <= limits[size]:
                model = lower.terms.copy()
                model[terms[position]] = True
                fitted = deviance[position] if exact[position] else lower.trial(terms[position])[0]
                self.incumbents.offer([model], [fitted], [df[position]])
                limits[:-1] = self.incumbents.limits
            elif size == df.max() == df.min():
                break
        if room == 1:
            return []
        plain = len(terms) == np.count_nonzero(node.free) and (self.layout.blocks.widths[terms] == 1).all()
        if room == 2 and plain and isinstance(lower, LeastSquares):
            finished = offer_pairs(lower, terms, self.incumbents, self.allowance.remains)
            return [] if finished else [node]
        term = int(terms[deviance.argmin()])
        return [self._without(node, term), self._with(node, term)]

    @property
    def _doubt(self) -> float:
        """Near-aliases leave this much rounding in a bound."""
        return 1 - min(1e-7, 0.01 / self.candidates.cases)

    def _alive(self, least: float, low: int, stop: int) -> bool:
        return bool((least * self._doubt <= self.incumbents.limits[max(low, 0) : stop]).any())

    def _adds_nothing(self, lower: Model, term: int) -> bool:
        return term not in self.layout.pairs[1] and term not in self.layout.margins and lower.trial(term)[1] == lower.df

    def _with(self, node: _Node, term: int) -> _Node:
        entering = self.layout.with_margins([term])
        return replace(node, fixed=node.fixed | entering, free=node.free & ~entering)

    def _without(self, node: _Node, term: int) -> _Node:
        needing, needed = self.layout.pairs
        free = node.free.copy()
        free[term] = free[needing[needed == term]] = False
        return replace(node, free=free)

    def _fit(self, terms: np.ndarray, near: Model | None) -> Model:
        """Fit a model, by updating a neighbour where there is one, and offer it."""
        if near is None:
            model = self.candidates.model_of(terms)
        elif (near.terms == terms).all():
            model = near
        else:
            model = near.copy()
            if (terms & ~near.terms).any():
                model.add(self.layout.in_order(terms & ~near.terms))
            else:
                model.remove(np.flatnonzero(near.terms & ~terms))
        self.incumbents.offer([terms], [model.deviance], [model.df])
        return model
