"""How terms end: straight lines stay plain, and intricate curves are held flat beyond the rows that they fit."""

from collections import Counter
from dataclasses import replace

import numpy as np

from statselect.methods.discovery.axes import Axis, NumberAxis, roundest
from statselect.methods.discovery.pieces import HINGE, LINE, OPEN_LINE, Piece, Term, Written, pieces_of

# A variable is fenced if it has this many pieces, a square, or a hinge across so few bins that its slope may be steep.
_INTRICATE = 3
_FEW_BINS = 3


def mirrored(term: Term, axes: list[Axis]) -> Term | None:
    """The hinge on the other side of a knot. Beside the line it gives the same fit, and it may need no line."""
    pieces = pieces_of(term)
    if len(pieces) != 1 or (hinge := pieces[0]).shape != HINGE:
        return None
    low, high = (0, hinge.low) if hinge.low else (hinge.high, axes[hinge.axis].bins)
    return (hinge._replace(low=low, high=high),)


def unclipped(model: list[Term], axes: list[Axis]) -> list[Term]:
    """A variable with mild tails needs no clipping if the model bends it nowhere."""
    bent = set()
    for pieces in map(pieces_of, model):
        names = [axes[piece.axis].variable for piece in pieces]
        bent.update(name for name, piece in zip(names, pieces, strict=True) if piece.shape not in (LINE, OPEN_LINE))
        bent.update(name for name in names if names.count(name) > 1)

    def opened(piece: Piece) -> Piece:
        axis = axes[piece.axis]
        is_straight = isinstance(axis, NumberAxis) and axis.mild and axis.variable not in bent
        return piece._replace(shape=OPEN_LINE) if is_straight else piece

    return [term if isinstance(term, Written) else tuple(map(opened, term)) for term in model]


def fenced(model: list[Term], axes: list[Axis]) -> list[Axis]:
    """The axes, with those of intricate variables clipped to their range. No fitted value changes."""
    intricacy: Counter[str] = Counter()
    for pieces in map(pieces_of, model):
        for piece in pieces:
            is_steep = piece.shape == HINGE and piece.high - piece.low <= min(_FEW_BINS, axes[piece.axis].bins // 4)
            intricacy[axes[piece.axis].variable] += _INTRICATE if is_steep or pieces.count(piece) > 1 else 1
    return [
        _within_range(axis) if isinstance(axis, NumberAxis) and intricacy[axis.variable] >= _INTRICATE else axis
        for axis in axes
    ]


def _within_range(axis: NumberAxis) -> NumberAxis:
    if axis.bins == 2:
        return axis
    ends = axis.edges[[0, -1]]
    slack = (ends[1] - ends[0]) / 20
    below = slack if axis.shift is None else min(slack, (ends[0] + axis.shift) / 4)
    outer = np.where(axis.clipped, ends, roundest(ends, ends - np.array([below, 0]), ends + np.array([0, slack])))
    edges = np.concatenate([outer[:1], axis.edges[1:-1], outer[1:]])
    # A variable that starts at zero is a count or an amount, and goes no lower.
    return replace(axis, edges=edges, clipped=(axis.clipped[0] or bool(ends[0] != 0), True))


def without_twins(model: list[Term]) -> list[Term]:
    """A line and its clipped twin differ in the few clipped rows alone."""
    lines = [pieces[0] for pieces in map(pieces_of, model) if len(pieces) == 1]
    twins = {(line._replace(shape=LINE),) for line in lines if line.shape == OPEN_LINE}
    return [term for term in model if term not in twins]
