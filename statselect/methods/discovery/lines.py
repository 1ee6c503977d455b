"""How terms end: straight lines stay plain, and intricate curves are held flat beyond the rows that they fit."""

from collections import Counter
from dataclasses import replace

import numpy as np

from statselect.methods.discovery.axes import Axis, LevelAxis, NumberAxis
from statselect.methods.discovery.pieces import GROUP, HINGE, LINE, OPEN_LINE, Piece, Term, pieces_of
from statselect.methods.discovery.ranks import roundest

# A variable is intricate if it has this many pieces, a square, a hinge across so few bins that it may be steep, or a
# part in a long formula's product.
_INTRICATE = 3
_FEW_BINS = 5
# A factor counts as plain with so few levels, and each of those with so many cases has a term.
_FEW_LEVELS = 4
_FEWEST_CASES = 5


def mirrored(term: Term, axes: list[Axis]) -> Term | None:
    """The hinge on the other side of a knot. Beside the line it gives the same fit, and it may need no line."""
    pieces = pieces_of(term)
    if len(pieces) != 1 or (hinge := pieces[0]).shape != HINGE:
        return None
    low, high = (0, hinge.low) if hinge.low else (hinge.high, axes[hinge.axis].bins)
    return (hinge._replace(low=low, high=high),)


def in_heavy_tails(axes: list[Axis], rows: int) -> np.ndarray:
    outside = np.zeros(rows, dtype=bool)
    for axis in axes:
        if isinstance(axis, NumberAxis) and axis.shift is None and not axis.mild:
            outside |= (axis.values < axis.edges[0]) | (axis.values > axis.edges[-1])
    return outside


def straight_terms(model: list[Term], axes: list[Axis]) -> list[Term]:
    """Every number's unclipped line, each level of a small factor, and the model's groups and written terms."""
    terms: list[Term] = []
    for index, axis in enumerate(axes):
        if isinstance(axis, NumberAxis) and axis.shift is None:
            terms.append((Piece(index, OPEN_LINE, 0, axis.bins),))
        elif isinstance(axis, LevelAxis) and axis.bins <= _FEW_LEVELS:
            others = np.arange(axis.bins) != axis.sizes.argmax()
            terms += [
                (Piece(index, GROUP, levels=(level,)),) for level in axis.named(others & (axis.sizes >= _FEWEST_CASES))
            ]
    return terms + [term for term in model if [piece.shape for piece in pieces_of(term)] in ([], [GROUP])]


def is_plain(term: Term, axes: list[Axis]) -> bool:
    """Whether an ordinary regression on the variables could have this term."""
    pieces = pieces_of(term)
    if len(pieces) != 1:
        return not pieces
    axis = axes[pieces[0].axis]
    if isinstance(axis, LevelAxis):
        return axis.bins <= _FEW_LEVELS
    return pieces[0].shape == OPEN_LINE or (pieces[0].shape == LINE and axis.shift is None)


def with_ends(model: list[Term], axes: list[Axis], short: bool) -> list[Axis]:
    """The axes, with intricate variables clipped to their range. A `short` formula leaves other mild tails whole."""
    intricacy: Counter[str] = Counter()
    for pieces in map(pieces_of, model):
        for piece in pieces:
            is_steep = piece.shape == HINGE and piece.high - piece.low <= min(_FEW_BINS, axes[piece.axis].bins // 4)
            is_wild = is_steep or pieces.count(piece) > 1 or (len(pieces) > 1 and not short)
            intricacy[axes[piece.axis].variable] += _INTRICATE if is_wild else int(piece.shape != LINE or not short)
    ended = []
    for axis in axes:
        if isinstance(axis, NumberAxis) and intricacy[axis.variable] >= _INTRICATE:
            axis = _within_range(axis)
        elif isinstance(axis, NumberAxis) and axis.mild and short:
            axis = replace(axis, clipped=(False, False))
        ended.append(axis)
    return ended


def _within_range(axis: NumberAxis) -> NumberAxis:
    if axis.bins == 2:
        return axis
    ends = axis.edges[[0, -1]]
    slack = (ends[1] - ends[0]) / 20
    below = slack if axis.shift is None else min(slack, (ends[0] + axis.shift) / 4)
    outer = np.where(axis.clipped, ends, roundest(ends, ends - np.array([below, 0]), ends + np.array([0, slack])))
    edges = np.concatenate([outer[:1], axis.edges[1:-1], outer[1:]])
    # A variable that starts near zero is a count or an amount, and cannot go much lower. Its log can.
    has_floor = ends[0] == 0 or (axis.shift is None and 0 < ends[0] <= (ends[1] - ends[0]) / 4)
    return replace(axis, edges=edges, clipped=(axis.clipped[0] or not has_floor, True))


def without_twins(model: list[Term]) -> list[Term]:
    """A line and its clipped twin differ in the few clipped rows alone."""
    lines = [pieces[0] for pieces in map(pieces_of, model) if len(pieces) == 1]
    twins = {(line._replace(shape=LINE),) for line in lines if line.shape == OPEN_LINE}
    return [term for term in model if term not in twins]
