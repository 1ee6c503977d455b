"""What a term must gain, in units of the dispersion, to be in the model.

A term pays for the number of like terms that it was picked from, and for its own freedom. Each kind of term gets
cheaper as more of that kind prove real, as in a false discovery rate: so noise gets nothing, and a rich signal a long
formula. The numbers were tuned on public data; docs/discover.md has the results on other data.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from statselect.methods.discovery import pieces as shapes
from statselect.methods.discovery.axes import Axis, LevelAxis, NumberAxis
from statselect.methods.discovery.pieces import Piece, Product, Term, pieces_of

PLAIN, BEND, PRODUCT = range(3)
_BENDS = (shapes.HINGE, shapes.RAMP, shapes.STEP)
_PROHIBITIVE = 1e9
# A bend or a product has a floor this many times a line's.
ABOVE_A_LINE = 1.8
_MOST_LEVELS_COUNTED = 10
# By kind: the least charge, and the charge for each unit of log(candidates / terms found).
LEAST = [1.6, 5.0, 7.0]
PER_LOG_CANDIDATE = [2.6, 3.8, 1.2]
# By shape (line, hinge, ramp, step, group, open line): alone, and in a product.
FOR_SHAPE = [[0.0, 0.0, 0.5, 6.0, 0.0, 0.0], [0.0, 1.5, 3.5, 3.5, 0.0, 0.0]]
FOR_LOG = 2.5
# For each term of the model, and never discounted: the finer the fit, the more a stray row in a heavy tail costs.
FOR_OPEN_LINE = 0.25
# For each unit of the log of the number of groups of that size.
PER_LOG_GROUP = 2.0
# For each factor of a product whose variable, or whose very piece, is in no other term.
FOR_NEW_VARIABLE = 1.0
FOR_NEW_PIECE = 3.5
# Bends and products are likelier to be real in large data: this is for each unit of log(rows / 1000).
PER_LOG_ROWS = -0.8
# For a band of levels that stands in for groups, which have already paid for the choice of levels.
FOR_BAND = 3.0


class _Price(NamedTuple):
    """What of a term's charge does not depend on the model."""

    kind: int
    for_pieces: float
    variables: frozenset[str]
    # Of a product: each factor's variable, and each factor that is more than a line or a yes-or-no.
    factors: list[str]
    bent: list[Piece]
    is_open: bool


class Tariff:
    def __init__(self, axes: list[Axis], rows: int) -> None:
        self.axes = axes
        self.for_rows = PER_LOG_ROWS * math.log(rows / 1000)
        self._variables = len({axis.variable for axis in axes})
        self._bendable = len({axis.variable for axis in axes if isinstance(axis, NumberAxis) and axis.bins > 2})
        # A factor can give several groups, up to a point.
        self._groups = sum(min(axis.bins, _MOST_LEVELS_COUNTED) - 2 for axis in axes if isinstance(axis, LevelAxis))
        self._prices: dict[Term, _Price] = {}

    def candidates(self, variables_in_model: int) -> list[float]:
        """How many terms of each kind there are to pick from."""
        return [self._variables + self._groups / 2, 2 * self._bendable, self._variables * (variables_in_model + 1)]

    def price(self, term: Term) -> _Price:
        price = self._prices.get(term)
        if price is None:
            price = self._prices[term] = self._price(pieces_of(term))
        return price

    def log_choices_of_levels(self, term: Term) -> float:
        return sum(_log_choices(self.axes[piece.axis], piece) for piece in pieces_of(term) if piece.levels)

    def _price(self, pieces: Product) -> _Price:
        kind = _kind(pieces)
        factors = pieces if kind == PRODUCT else ()
        return _Price(
            kind,
            sum(self._for_piece(piece, len(pieces) > 1) for piece in pieces),
            frozenset(self.axes[piece.axis].variable for piece in pieces),
            [self.axes[piece.axis].variable for piece in factors],
            [piece.alone() for piece in factors if piece.shape != shapes.LINE and self.axes[piece.axis].bins > 2],
            bool(pieces) and pieces[0].shape == shapes.OPEN_LINE,
        )

    def _for_piece(self, piece: Piece, in_product: bool) -> float:
        axis = self.axes[piece.axis]
        charge = FOR_SHAPE[in_product][piece.shape]
        if piece.shape == shapes.RAMP:
            # The narrower a ramp, the more it is a step.
            charge += (FOR_SHAPE[in_product][shapes.STEP] - charge) / (piece.high - piece.low)
        if isinstance(axis, LevelAxis):
            return charge + PER_LOG_GROUP * _log_choices(axis, piece)
        return charge if axis.shift is None else charge + FOR_LOG


class Charges:
    """The charges beside one model. A line pays at least the `floor`, and `discount` multiplies them all."""

    def __init__(
        self,
        tariff: Tariff,
        model: list[Term],
        discount: float = 1.0,
        floor: float = 0.0,
        plain_only: bool = False,
        paid: Iterable[Term] = (),
    ) -> None:
        self.tariff = tariff
        self.discount = discount
        self._paid = set(paid)
        self._model = set(model)
        prices = [tariff.price(term) for term in model]
        self._variables = Counter(name for price in prices for name in price.variables)
        self._pieces = Counter(piece.alone() for term in model for piece in set(pieces_of(term)))
        found = Counter(price.kind for price in prices)
        self.by_kind = []
        for kind, candidates in enumerate(tariff.candidates(len(self._variables))):
            choice = math.log(max(candidates / (1 + found[kind]), 1))
            # No kind is cheaper than a line that was picked from as many.
            charge = max(LEAST[each] + PER_LOG_CANDIDATE[each] * choice for each in (kind, PLAIN))
            if kind != PLAIN:
                charge += _PROHIBITIVE if plain_only else tariff.for_rows
            self.by_kind.append(max(charge, floor if kind == PLAIN else ABOVE_A_LINE * floor))

    def of(self, term: Term) -> float:
        if self._paid and term in self._paid:
            return self.discount * (self.by_kind[PLAIN] + FOR_BAND)
        price = self.tariff.price(term)
        charge = self.by_kind[price.kind] + price.for_pieces
        if price.factors:
            itself = int(term in self._model)
            charge += FOR_NEW_VARIABLE * sum(self._variables[name] <= itself for name in price.factors)
            charge += FOR_NEW_PIECE * sum(self._pieces[piece] <= itself for piece in price.bent)
        return self.discount * max(charge, 1) + (FOR_OPEN_LINE * len(self._model) if price.is_open else 0)

    def by_shape(self) -> np.ndarray:
        """Roughly the charge for each shape: a row for a piece alone, and one for a piece in a product."""
        alone = [self.by_kind[BEND if shape in _BENDS else PLAIN] for shape in range(len(FOR_SHAPE[0]))]
        return self.discount * (np.array(FOR_SHAPE) + np.array([alone, [self.by_kind[PRODUCT]] * len(alone)]))

    def per_log_choice(self) -> float:
        return self.discount * PER_LOG_GROUP


def _log_choices(axis: Axis, group: Piece) -> float:
    """The log of the number of groups of that size. A group and the rest are one choice."""
    return math.log(math.comb(axis.bins, len(group.levels))) - math.log(2)


def _kind(pieces: Product) -> int:
    if len(pieces) > 1:
        is_square = len(pieces) == 2 and pieces[0] == pieces[1] and pieces[0].shape == shapes.LINE
        return BEND if is_square else PRODUCT
    return BEND if pieces and pieces[0].shape in _BENDS else PLAIN
