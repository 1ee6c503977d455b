"""The terms that are worth a place in one round's pool: the best additions, and a replacement for each piece."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from statselect.methods.discovery import pieces as shapes
from statselect.methods.discovery.axes import LEAST_NAMED, LevelAxis, NumberAxis
from statselect.methods.discovery.charges import Charges
from statselect.methods.discovery.current import Current
from statselect.methods.discovery.pieces import Columns, Piece, Product, Term, pieces_of, plainest, product
from statselect.methods.discovery.scans import scan, scanning_space
from statselect.methods.discovery.screen import Screen

# In each round: the additions that enter the pool, the products that are scanned exactly, and the variables outside
# the model that are tried as parents.
ADDITIONS = 40
SCANNED_PRODUCTS = 20
OUTSIDERS = 20
_PAIRED_OUTSIDERS = 10
_SCANS_OF_A_PAIR = 2
# An addition that falls this far short of its charge may still pay beside others.
SHORTFALL = 15.0

# A parent, an axis, and the position of the term to be replaced (−1 for none).
_Job = tuple[Product, int, int]


class Proposer:
    def __init__(self, columns: Columns, counts: np.ndarray, support: int, interactions: int, seed: int) -> None:
        self.columns = columns
        self.axes = columns.axes
        self.counts = counts.astype(np.float32)
        self.support = support
        self.interactions = interactions
        self.grid = columns.grid
        self._roots = np.sqrt(columns.weights).astype(np.float32)
        self._screen = Screen(self.grid)
        self.axes_of: dict[str, list[int]] = {}
        for index, axis in enumerate(self.axes):
            self.axes_of.setdefault(axis.variable, []).append(index)
        self._waiting = np.random.default_rng(seed).permutation(len(self.axes))

    def proposals(self, model: list[Term], current: Current, charges: Charges, products: bool) -> Iterator[Term]:
        jobs = {((), axis, -1) for axis in range(len(self.axes))} | set(self._replacements(model))
        if products and self.interactions > 1:
            jobs.update(self._promising_products(model, current))
        ordered = sorted(jobs)
        gains, found, levels = self._scanned(ordered, current, charges)
        positions = np.array([position for _, _, position in ordered])
        # A replacement is measured against what the term that it would replace is worth.
        worth = (current.own_directions @ current.aim) ** 2 - [charges.of(term) for term in model]
        gains -= np.append(worth, 0)[positions]
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > -SHORTFALL * charges.discount)]
        is_addition = positions[order] < 0
        for job in order[~is_addition | (np.cumsum(is_addition) <= ADDITIONS)].tolist():
            parent, index, position = ordered[job]
            piece = Piece(index, *found[job].tolist())
            if isinstance(axis := self.axes[index], LevelAxis):
                piece = _smaller_side(piece, axis, levels[job, : axis.bins])
                if not piece.levels:
                    continue
            yield (term := product(*parent, piece))
            if position < 0:
                yield from self._relatives(term)
        for pieces in map(pieces_of, model):
            if len(pieces) == 1:
                yield from self._relatives(pieces)

    def _replacements(self, model: list[Term]) -> Iterator[_Job]:
        for position, pieces in enumerate(map(pieces_of, model)):
            for place, piece in enumerate(pieces):
                for axis in self.axes_of[self.axes[piece.axis].variable]:
                    parent = pieces[:place] + pieces[place + 1 :]
                    yield parent, axis, position
                    yield parent, axis, -1

    def _promising_products(self, model: list[Term], current: Current) -> Iterator[_Job]:
        parents = self._parents(model)
        scores = self._screen.scores(self.columns.standardised(parents), current.score)
        scanned: Counter[frozenset[str]] = Counter()
        for position in np.argsort(-scores, axis=None, kind="stable")[: 6 * SCANNED_PRODUCTS].tolist():
            axis = position // len(parents)
            parent = parents[position % len(parents)]
            variables = frozenset(self.axes[each].variable for each in [axis, *(piece.axis for piece in parent)])
            if scanned[variables] < _SCANS_OF_A_PAIR and scanned.total() < SCANNED_PRODUCTS:
                scanned[variables] += 1
                yield from ((each, axis, -1) for each in self._as_factors(parent))

    def _parents(self, model: list[Term]) -> list[Product]:
        """The model's pieces and their lines, its products that may grow, and some other variables in turn."""
        pieces = [piece for term in model for piece in pieces_of(term) if piece.shape != shapes.OPEN_LINE]
        outsiders = self._waiting[:OUTSIDERS].tolist()
        self._waiting = np.roll(self._waiting, -OUTSIDERS)
        used = [piece.axis for term in model for piece in pieces_of(term) if piece.shape != shapes.GROUP]
        pieces += [plainest(axis, self.axes[axis]) for axis in used + outsiders]
        products = [each for each in map(pieces_of, model) if 1 < len(each) < self.interactions]
        if self.interactions > 2:
            lines = [
                self._as_factors((plainest(axis, self.axes[axis]),))[0][0] for axis in outsiders[:_PAIRED_OUTSIDERS]
            ]
            products += [product(*pair) for pair in combinations(lines, 2)]
        return list(dict.fromkeys([*map(product, pieces), *products]))

    def _as_factors(self, parent: Product) -> list[Product]:
        """A parent with each zero that it may have in a product."""
        piece = parent[0]
        if len(parent) > 1:
            return [parent]
        if piece.shape == shapes.LINE and self.axes[piece.axis].bins > 2:
            return [(piece._replace(zero=shapes.AT_CENTRE),)]
        if piece.shape == shapes.HINGE:
            return [(piece._replace(zero=shapes.AT_LOW if piece.low else shapes.AT_HIGH),)]
        return [parent, (piece._replace(zero=shapes.AT_HIGH),)]

    def _scanned(self, jobs: list[_Job], current: Current, charges: Charges) -> tuple[np.ndarray, ...]:
        """Each job's net gain, its best piece as an array, and that piece's levels."""
        parents = {parent: index for index, parent in enumerate(dict.fromkeys(parent for parent, _, _ in jobs))}
        # Padding the basis to whole vectors of the processor's makes the scan faster.
        size = len(current.basis)
        basis = np.zeros((self.columns.rows, 8 * ((size + 9) // 8)), dtype=np.float32)
        basis[:, :size] = current.basis.T
        basis[:, size] = self._roots / np.linalg.norm(self._roots)
        basis[:, -1] = current.score
        dropped = np.zeros((size + 1, basis.shape[1]), dtype=np.float32)
        dropped[:-1, :size] = current.own_directions
        dropped[:-1, -1] = current.own_directions @ current.aim
        bins = self.grid.bins.max()
        results = (
            np.empty(len(jobs)),
            np.zeros((len(jobs), 4), dtype=np.intp),
            np.zeros((len(jobs), bins), dtype=bool),
        )
        scan(
            np.array([(parents[parent], axis, position) for parent, axis, position in jobs]),
            tuple(self.grid),
            np.array([self.columns.raw(parent) for parent in parents]),
            (self._roots, self.counts),
            basis,
            dropped,
            (charges.by_shape(), charges.per_log_choice()),
            (float(self.support), float(LEAST_NAMED)),
            scanning_space(bins, basis.shape),
            results,
        )
        return results

    def _relatives(self, term: Product) -> Iterator[Product]:
        """Simpler terms, which may serve as well for less: a product's margins, and a piece's line or parabola."""
        piece = term[0]
        axis = self.axes[term[0].axis]
        if len(term) > 1:
            yield from map(product, term)
        elif isinstance(axis, NumberAxis):
            line = plainest(piece.axis, axis)
            yield (line,)
            if piece.shape not in (shapes.LINE, shapes.OPEN_LINE):
                yield (line._replace(zero=shapes.AT_CENTRE),) * 2
            elif any(axis.clipped) and not axis.floored:
                yield (line._replace(shape=shapes.OPEN_LINE),)


def _smaller_side(piece: Piece, axis: LevelAxis, inside: np.ndarray) -> Piece:
    """A group names the side with fewer cases, so that an unseen level falls with the majority."""
    zero = piece.zero
    if (axis.sizes[inside].sum(), inside[0]) > (axis.sizes[~inside].sum(), not inside[0]):
        inside = ~inside
        zero = shapes.AT_HIGH - zero
    return Piece(piece.axis, shapes.GROUP, zero=zero, levels=axis.named(inside))
