"""Knots at the very values where the response jumps. A step that is only near its place leaves rows to be patched."""

import numpy as np

from statselect.methods.discovery.ranks import Ranks, roundest

# The means are compared over this share of the cases on each side.
_WINDOW = 0.06
# The squared t statistic that makes a jump.
CLEAR = 25.0
_MOST_JUMPS = 3
# Splits whose squared t statistics differ by less than this are as good as one another.
_AS_GOOD = 1.0


def moved_to_jumps(knots: np.ndarray, ranks: Ranks, scores: np.ndarray, support: int) -> np.ndarray:
    """`scores` are the rows' totals of a centred response that has variance 1 in each case."""
    if len(knots) >= len(ranks.distinct) - 1:
        return knots
    reached = np.append(0, ranks.reached)
    totals = np.append(0, np.cumsum(np.bincount(ranks.codes, scores)))
    width = max(_WINDOW * ranks.cases, support)
    cuts = reached[1:-1]
    below = totals[1:-1] - np.interp(cuts - width, reached, totals)
    above = np.interp(cuts + width, reached, totals) - totals[1:-1]
    inside = np.minimum(cuts, ranks.cases - cuts) >= width
    squares = np.where(inside, (above - below) ** 2 / (2 * width), 0)
    knots = knots.copy()
    for _ in range(_MOST_JUMPS):
        best = squares.argmax()
        if squares[best] < CLEAR:
            break
        near = np.flatnonzero(np.abs(reached - cuts[best]) <= width)
        if len(near) > 2:
            jump = _threshold(ranks, near, reached[near], totals[near])
            knots[np.abs(knots - jump).argmin()] = jump
        squares[np.abs(cuts - cuts[best]) < width] = 0
    return np.unique(knots)


def _threshold(ranks: Ranks, near: np.ndarray, reached: np.ndarray, totals: np.ndarray) -> float:
    """The roundest of the thresholds that split some neighbouring values about as well as any does."""
    cases = reached[-1] - reached[0]
    share = (reached[1:-1] - reached[0]) / cases
    gains = (totals[1:-1] - totals[0] - share * (totals[-1] - totals[0])) ** 2 / (cases * share * (1 - share))
    # The last value below each split.
    last = near[1:-1] - 1
    good = last[gains >= gains.max() - _AS_GOOD]
    best = ranks.distinct[last[[gains.argmax()]]]
    return roundest(best, ranks.distinct[good[:1]], ranks.distinct[good[-1:]] + 0.9 * ranks.gaps[good[-1:]])[0]
