"""Which terms a model may hold: margins before interactions, and the terms that always stay."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from statselect.design.terms.coding import Indices
from statselect.formula.syntax import Call, Chain, Literal, canonical, ungrouped
from statselect.formula.terms import Expression
from statselect.numerics.blocks import Blocks

# In place of a variable that a margin leaves out.
_ABSENT = -1


@dataclass(frozen=True)
class Layout:
    """All that a search knows of the terms. `margins` lists everything that a term needs, where it needs anything."""

    blocks: Blocks
    margins: dict[int, frozenset[int]]
    keep: np.ndarray
    intercept: bool
    # The design columns that were stored in single precision, and a last False for the response; or None.
    coarse: np.ndarray | None = None

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each term that needs another, and that other."""
        pairs = [(term, margin) for term, margins in self.margins.items() for margin in margins]
        needing, needed = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        return needing, needed

    def addable(self, model: np.ndarray) -> np.ndarray:
        allowed = ~model
        if self.margins:
            needing, needed = self.pairs
            allowed[needing[~model[needed]]] = False
        return allowed

    def removable(self, model: np.ndarray) -> np.ndarray:
        allowed = model & ~self.keep
        if self.margins:
            needing, needed = self.pairs
            allowed[needed[model[needing]]] = False
        return allowed

    def with_margins(self, terms: Iterable[int]) -> np.ndarray:
        model = np.zeros(len(self.blocks), dtype=bool)
        for term in terms:
            model[[term, *self.margins.get(term, ())]] = True
        return model

    def in_order(self, model: np.ndarray) -> np.ndarray:
        """A model's terms in the order in which they claim shared columns: kept ones, margins, then the formula's."""
        terms = np.flatnonzero(model)
        if not self.margins and not self.keep.any():
            return terms
        margin_counts = np.array([len(self.margins.get(term, ())) for term in terms.tolist()], dtype=np.intp)
        return terms[np.lexsort((margin_counts, ~self.keep[terms]))]


def find_margins(
    terms: Sequence[Indices], expressions: Sequence[Expression], factors: Collection[int], hierarchy: bool
) -> dict[int, frozenset[int]]:
    lower_powers = _lower_powers(expressions)
    if not lower_powers and max(map(len, terms), default=0) < 2:
        return {}
    positions = {frozenset(term): position for position, term in enumerate(terms)}
    direct = _coding_needs(terms, factors) if factors else {}
    for position, term in enumerate(terms):
        if (len(term) > 1 or term[0] in lower_powers) and (hierarchy or any(index in factors for index in term)):
            choices = [[_ABSENT, index, *(lower_powers.get(index, ()) if hierarchy else ())] for index in term]
            parts = (frozenset(each) - {_ABSENT} for each in product(*choices))
            direct.setdefault(position, set()).update(positions[part] for part in parts if part in positions)
    return {term: margins for term in direct if (margins := frozenset(_reachable(term, direct)) - {term})}


def first_factor(terms: Sequence[Indices], factors: Collection[int]) -> list[int]:
    """Without an intercept, the first term of factors alone is coded with every level and stands in for one."""
    alone = [position for position, term in enumerate(terms) if all(index in factors for index in term)]
    return sorted(alone, key=lambda position: len(terms[position]))[:1]


def _coding_needs(terms: Sequence[Indices], factors: Collection[int]) -> dict[int, set[int]]:
    """patsy leaves out of a term what an earlier one has coded, so the term is only itself beside that one."""
    first_to_code: dict[frozenset[int], int] = {}
    needs: dict[int, set[int]] = {}
    for position, term in sorted(enumerate(terms), key=lambda pair: len(pair[1])):
        coded = [index for index in term if index in factors]
        for subset in (subset for size in range(len(coded) + 1) for subset in combinations(coded, size)):
            part = frozenset(term) - frozenset(subset)
            if part and first_to_code.setdefault(part, position) != position:
                needs.setdefault(position, set()).add(first_to_code[part])
    return needs


def _lower_powers(expressions: Sequence[Expression]) -> dict[int, list[int]]:
    """For I(x^3), the variables x and I(x^2), where the formula has them."""
    powers: dict[str, dict[int, float]] = {}
    for index, expression in enumerate(expressions):
        if expression.is_column:
            continue
        if isinstance(node := expression.node, Call) and node.function == "I" and len(node.arguments) == 1:
            match ungrouped(node.arguments[0]):
                case Chain(operators=["^"], operands=[base, Literal(value=float(power))]):
                    if power > 1 and power.is_integer():
                        powers.setdefault(canonical(base), {})[index] = power
    for index, expression in enumerate(expressions if powers else []):
        if expression.key in powers:
            powers[expression.key][index] = 1
    return {
        index: [other for other, lower in family.items() if lower < power]
        for family in powers.values()
        for index, power in family.items()
    }


def _reachable(term: int, direct: dict[int, set[int]]) -> Iterator[int]:
    seen = {term}
    waiting = [term]
    while waiting:
        for margin in direct.get(waiting.pop(), set()) - seen:
            seen.add(margin)
            waiting.append(margin)
            yield margin
