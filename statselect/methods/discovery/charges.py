"""What a term must gain, in units of the dispersion, to be in the model.

A term pays for the number of like terms that it was picked from, and for its own freedom. Each kind of term gets
cheaper as more of that kind prove real, as in a false discovery rate: so noise gets nothing, and a rich signal a long
formula. The numbers were tuned on public data; docs/discover.md has the results on other data.
"""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from statselect.methods.discovery import pieces as shapes
from statselect.methods.discovery.axes import Axis, LevelAxis, NumberAxis
from statselect.methods.discovery.pieces import Piece, Term, pieces_of

PLAIN, BEND, PRODUCT = range(3)
_MOST_LEVELS_COUNTED = 10
# By kind: the least charge, and the charge for each unit of log(candidates / terms found).
LEAST = [1.6, 5.0, 7.0]
PER_LOG_CANDIDATE = [2.6, 3.8, 1.2]
# By shape (line, hinge, ramp, step, group, open line): alone, and in a product.
FOR_SHAPE = [[0.0, 0.0, 2.0, 6.0, 0.0, 0.0], [0.0, 1.5, 3.5, 3.5, 0.0, 0.0]]
FOR_LOG = 1.0
# For each term of the model, and never discounted: the finer the fit, the more a stray row in a heavy tail costs.
FOR_OPEN_LINE = 0.25
# For each unit of the log of the number of groups of that size.
PER_LOG_GROUP = 1.8
# For each factor of a product whose variable, or whose very piece, is in no other term.
FOR_NEW_VARIABLE = 1.0
FOR_NEW_PIECE = 3.5
# Bends and products are likelier to be real in large data: this is for each unit of log(rows / 1000).
PER_LOG_ROWS = -0.8
# For a band of levels that stands in for groups, which have already paid for the choice of levels.
FOR_BAND = 3.0


class Charges:
    """The charges beside one model. `discount` multiplies them all, for an aim with less noise than the response."""

    def __init__(
        self,
        axes: list[Axis],
        model: list[Term],
        rows: int,
        discount: float = 1.0,
        plain_only: bool = False,
        paid: Iterable[Term] = (),
    ) -> None:
        self.paid = set(paid)
        self.axes = axes
        self.discount = discount
        self.model = set(model)
        self.variables = Counter(name for term in model for name in self._variables(term))
        self.pieces = Counter(piece.alone() for term in model for piece in set(pieces_of(term)))
        variables = len({axis.variable for axis in axes})
        bendable = len({axis.variable for axis in axes if isinstance(axis, NumberAxis) and axis.bins > 2})
        # A factor can give several groups, up to a point.
        groups = sum(min(axis.bins, _MOST_LEVELS_COUNTED) - 2 for axis in axes if isinstance(axis, LevelAxis))
        candidates = np.array([variables + groups / 2, 2 * bendable, variables * (len(self.variables) + 1)])
        found = np.bincount([_kind(term) for term in model], minlength=3)
        choice = np.log(np.maximum(candidates / (1 + found), 1))
        # No kind is cheaper than a line that was picked from as many.
        by_kind = np.maximum(LEAST + PER_LOG_CANDIDATE * choice, LEAST[PLAIN] + PER_LOG_CANDIDATE[PLAIN] * choice)
        by_kind[BEND:] += 1e9 if plain_only else PER_LOG_ROWS * math.log(rows / 1000)
        self.by_kind = by_kind.tolist()

    def of(self, term: Term) -> float:
        if term in self.paid:
            return self.discount * (self.by_kind[PLAIN] + FOR_BAND)
        kind = _kind(term)
        pieces = pieces_of(term)
        charge = self.by_kind[kind] + sum(self._for_piece(piece, len(pieces) > 1) for piece in pieces)
        if kind == PRODUCT:
            itself = int(term in self.model)
            for piece in pieces:
                if self.variables[self.axes[piece.axis].variable] <= itself:
                    charge += FOR_NEW_VARIABLE
                if (
                    piece.shape != shapes.LINE
                    and self.axes[piece.axis].bins > 2
                    and self.pieces[piece.alone()] <= itself
                ):
                    charge += FOR_NEW_PIECE
        is_open = bool(pieces) and pieces[0].shape == shapes.OPEN_LINE
        return self.discount * max(charge, 1) + (FOR_OPEN_LINE * len(self.model) if is_open else 0)

    def by_shape(self) -> np.ndarray:
        """Roughly the charge for each shape: a row for a piece alone, and one for a piece in a product."""
        alone = [self.by_kind[_kind((Piece(0, shape),))] for shape in range(len(FOR_SHAPE[0]))]
        return self.discount * (np.array(FOR_SHAPE) + np.array([alone, [self.by_kind[PRODUCT]] * len(alone)]))

    def per_log_choice(self) -> float:
        return self.discount * PER_LOG_GROUP

    def for_choice_of_levels(self, term: Term) -> float:
        return sum(_log_choices(self.axes[piece.axis], piece) for piece in pieces_of(term) if piece.levels)

    def _for_piece(self, piece: Piece, in_product: bool) -> float:
        axis = self.axes[piece.axis]
        charge = FOR_SHAPE[in_product][piece.shape]
        if piece.shape == shapes.RAMP:
            # The narrower a ramp, the more it is a step.
            charge += (FOR_SHAPE[in_product][shapes.STEP] - charge) / (piece.high - piece.low)
        if isinstance(axis, LevelAxis):
            return charge + PER_LOG_GROUP * _log_choices(axis, piece)
        return charge if axis.shift is None else charge + FOR_LOG

    def _variables(self, term: Term) -> set[str]:
        return {self.axes[piece.axis].variable for piece in pieces_of(term)}


def _log_choices(axis: Axis, group: Piece) -> float:
    """The log of the number of groups of that size. A group and the rest are one choice."""
    return math.log(math.comb(axis.bins, len(group.levels))) - math.log(2)


def _kind(term: Term) -> int:
    pieces = pieces_of(term)
    if len(pieces) > 1:
        is_square = len(pieces) == 2 and pieces[0] == pieces[1] and pieces[0].shape == shapes.LINE
        return BEND if is_square else PRODUCT
    return BEND if pieces and pieces[0].shape in (shapes.HINGE, shapes.RAMP, shapes.STEP) else PLAIN
