"""A piece is a simple function of one axis, and a term is a piece or a product of pieces."""

from typing import NamedTuple

import numpy as np

from statselect.methods.discovery.axes import Axis, LevelAxis

# A line spans its axis, a hinge reaches one end and a ramp neither. An open line ignores the axis's clipping.
LINE, HINGE, RAMP, STEP, GROUP, OPEN_LINE = range(6)
# Where a piece is zero, which matters only in a product. A group is zero outside its levels, or else inside them.
AT_LOW, AT_HIGH, AT_CENTRE = range(3)


class Piece(NamedTuple):
    """It rises from the axis's edge `low` to its edge `high`, or marks some `levels`."""

    axis: int
    shape: int
    low: int = 0
    high: int = 0
    zero: int = AT_LOW
    levels: tuple[int, ...] = ()

    def alone(self) -> "Piece":
        return self._replace(zero=AT_LOW)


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

    def __init__(self, axes: list[Axis], rows: int, written: dict[str, np.ndarray], kept: np.ndarray) -> None:
        """`written` has the user's terms of one column, and `kept` a row for each column that always stays."""
        self.axes = axes
        self.rows = rows
        self.written = [Written(text) for text in written]
        self._pieces: dict[Piece, np.ndarray] = {}
        self.kept: list[Term] = [Written(f"kept column {index}") for index in range(len(kept))]
        given = zip([*self.written, *self.kept], [*written.values(), *kept], strict=True)
        self._terms: dict[Term, np.ndarray] = {term: _standardised(values) for term, values in given}

    def raw(self, pieces: Product) -> np.ndarray:
        """The product of some pieces, at a scale that single precision can hold."""
        values = self._piece(pieces[0]) if pieces else np.ones(self.rows, dtype=np.float32)
        for piece in pieces[1:]:
            values = values * self._piece(piece)
        return values

    def standardised(self, terms: list[Term]) -> np.ndarray:
        """A row for each term."""
        for term in terms:
            if term not in self._terms:
                self._terms[term] = _standardised(self.raw(pieces_of(term)))
        return np.array([self._terms[term] for term in terms], dtype=np.float32).reshape(len(terms), self.rows)

    def _piece(self, piece: Piece) -> np.ndarray:
        if piece not in self._pieces:
            self._pieces[piece] = _values(piece, self.axes[piece.axis]).astype(np.float32)
        return self._pieces[piece]


def _values(piece: Piece, axis: Axis) -> np.ndarray:
    if isinstance(axis, LevelAxis):
        inside = np.zeros(axis.bins, dtype=bool)
        inside[list(piece.levels)] = True
        return (inside ^ (piece.zero == AT_HIGH))[axis.codes]
    if piece.shape == STEP:
        return (axis.codes >= piece.low) ^ (piece.zero == AT_HIGH)
    low, high, centre = axis.scaled(np.array([axis.edges[piece.low], axis.edges[piece.high], axis.centre]))
    values = axis.scaled(axis.values) if piece.shape == OPEN_LINE else axis.between(piece.low, piece.high)
    return (values - (low, high, centre)[piece.zero]) / (high - low)


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values - values.sum() / len(values)
    return centred / (np.sqrt(centred @ centred / len(values)) or 1)
