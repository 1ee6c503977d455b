"""A piece is a simple function of one axis, and a term is a piece or a product of pieces."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from statselect.methods.discovery.axes import Axis, Grid, LevelAxis

# A line spans its axis, a hinge reaches one end and a ramp neither. An open line ignores the axis's clipping.
LINE, HINGE, RAMP, STEP, GROUP, OPEN_LINE = range(6)
# Where a piece is zero, which matters only in a product. A group is zero outside its levels, or else inside them.
AT_LOW, AT_HIGH, AT_CENTRE = range(3)
# A column that is shorter than this is rounding error.
_CONSTANT = 1e-6


class Piece(NamedTuple):
    """It rises from the axis's edge `low` to its edge `high`, or marks some `levels`."""

    axis: int
    shape: int
    low: int = 0
    high: int = 0
    zero: int = AT_LOW
    levels: tuple[int, ...] = ()

    def alone(self) -> "Piece":
        return self if self.zero == AT_LOW else Piece(self.axis, self.shape, self.low, self.high, AT_LOW, self.levels)


class Written(NamedTuple):
    """A term of the user's, with one column."""

    text: str


Product = tuple[Piece, ...]
Term = Product | Written


def pieces_of(term: Term) -> Product:
    return () if isinstance(term, Written) else term


def product(*pieces: Piece) -> Product:
    return (pieces[0].alone(),) if len(pieces) == 1 else tuple(sorted(pieces))


def plainest(index: int, axis: Axis) -> Piece:
    """The axis's straight line, or its commonest level but one."""
    if isinstance(axis, LevelAxis):
        return Piece(index, GROUP, levels=(int(np.argsort(-axis.sizes, kind="stable")[1]),))
    return Piece(index, LINE, 0, axis.bins)


class Columns:
    """The values of pieces and terms in the rows of the search, each computed once."""

    def __init__(self, axes: list[Axis], weights: np.ndarray, written: dict[str, np.ndarray], kept: np.ndarray) -> None:
        """`written` has the user's terms of one column, and `kept` a row for each column that always stays."""
        self.axes = axes
        self.weights = weights
        self.rows = len(weights)
        self.grid = Grid.of(axes)
        self.written = [Written(text) for text in written]
        self.kept: list[Term] = [Written(f"kept column {index}") for index in range(len(kept))]
        self._given = dict(zip([*self.written, *self.kept], [*written.values(), *kept], strict=True))
        self._single_weights = weights.astype(np.float32)
        self._pieces: dict[Piece, np.ndarray] = {}
        self._terms: dict[Term, np.ndarray] = {}

    def reweighted(self, weights: np.ndarray) -> "Columns":
        other = copy(self)
        other.weights = weights
        other._single_weights = weights.astype(np.float32)
        other._terms = {}
        return other

    def raw(self, term: Term) -> np.ndarray:
        """The product of some pieces, at a scale that single precision can hold."""
        if isinstance(term, Written):
            values = self._given[term]
            return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)
        values = self._piece(term[0]) if term else np.ones(self.rows, dtype=np.float32)
        for piece in term[1:]:
            values = values * self._piece(piece)
        return values

    def standardised(self, terms: Sequence[Term]) -> np.ndarray:
        """A whitened row of length 1 for each term."""
        if new := [term for term in terms if term not in self._terms]:
            values = whitened(np.array([self.raw(term) for term in new]), self._single_weights)
            values /= np.maximum(np.sqrt(np.einsum("ij,ij->i", values, values)), _CONSTANT)[:, None]
            self._terms.update(zip(new, values, strict=True))
        return np.array([self._terms[term] for term in terms], dtype=np.float32).reshape(len(terms), self.rows)

    def _piece(self, piece: Piece) -> np.ndarray:
        values = self._pieces.get(piece)
        if values is None:
            values = self._pieces[piece] = self._values(piece).astype(np.float32, copy=False)
        return values

    def _values(self, piece: Piece) -> np.ndarray:
        axis = self.axes[piece.axis]
        if isinstance(axis, LevelAxis):
            inside = np.full(axis.bins, piece.zero == AT_HIGH, dtype=np.float32)
            inside[list(piece.levels)] = piece.zero != AT_HIGH
            return inside[axis.codes]
        if piece.shape == STEP:
            return (axis.codes >= piece.low) ^ (piece.zero == AT_HIGH)
        if piece.shape == OPEN_LINE:
            return (axis.scaled(axis.values) - axis.scaled(axis.centre)) / np.ptp(axis.scaled(axis.edges))
        low = self.grid.edges.item(piece.axis, piece.low)
        high = self.grid.edges.item(piece.axis, piece.high)
        values = np.maximum(self.grid.values[piece.axis], low)
        np.minimum(values, high, out=values)
        values -= (low, high, 0.0)[piece.zero]
        return values


def whitened(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centre the rows and scale them by the roots of the weights, in place. Plain products are then weighted ones."""
    values -= (values @ weights / weights.sum())[:, None]
    values *= np.sqrt(weights)
    return values
