"""A factor's groups, rewritten as bands of levels with like effects, so that no level is named twice."""

import numpy as np

from statselect.methods.discovery.axes import Axis, LevelAxis
from statselect.methods.discovery.pieces import GROUP, Columns, Piece, Term, pieces_of

# Groups that cross can tell more levels apart than as many nested ones can.
_CUTS_PER_GROUP = 2


def groups_by_axis(model: list[Term]) -> dict[int, list[int]]:
    """For each factor with several groups in the model, their positions. Groups in products do not count."""
    positions: dict[int, list[int]] = {}
    for position, pieces in enumerate(map(pieces_of, model)):
        if len(pieces) == 1 and pieces[0].shape == GROUP:
            positions.setdefault(pieces[0].axis, []).append(position)
    return {axis: own for axis, own in positions.items() if len(own) > 1}


def _membership(groups: list[Term], axis: Axis) -> np.ndarray:
    """A row for each group and a column for each level."""
    inside = np.zeros((len(groups), axis.bins), dtype=bool)
    for row, group in zip(inside, groups, strict=True):
        row[list(pieces_of(group)[0].levels)] = True
    return inside


def _cells(inside: np.ndarray) -> np.ndarray:
    """A number for each level, shared by those that are in the same groups."""
    return np.unique(inside, axis=1, return_inverse=True)[1].ravel()


def banded(model: list[Term], slopes: np.ndarray, columns: Columns, support: int) -> tuple[list[Term], list[Term]]:
    """The model with nested groups that order the levels as its own did, and those groups.

    `slopes` are those of the standardised terms.
    """
    replaced = set()
    nested = []
    for index, positions in groups_by_axis(model).items():
        axis = columns.axes[index]
        assert isinstance(axis, LevelAxis)
        inside = _membership([model[position] for position in positions], axis)
        share = inside @ np.bincount(axis.codes, columns.weights) / columns.weights.sum()
        effects = (slopes[positions] / np.sqrt(share * (1 - share))) @ inside
        nested += _cuts(index, axis, effects, _CUTS_PER_GROUP * len(positions), support)
        replaced.update(positions)
    return [*(term for position, term in enumerate(model) if position not in replaced), *nested], nested


def _cuts(index: int, axis: LevelAxis, effects: np.ndarray, most: int, support: int) -> list[Term]:
    """The groups of all levels above each of some thresholds. Neighbours that differ least are merged first."""
    values, codes = np.unique(effects, return_inverse=True)
    sizes = np.bincount(codes, axis.sizes)
    starts = np.arange(len(values))
    while len(starts) > 1:
        totals = np.add.reduceat(sizes, starts)
        losses = np.diff(np.add.reduceat(sizes * values, starts) / totals) ** 2 / (1 / totals[1:] + 1 / totals[:-1])
        too_small = np.minimum(totals[1:], totals[:-1]) < support
        if too_small.any():
            losses[~too_small] = np.inf
        elif len(starts) <= most + 1:
            break
        starts = np.delete(starts, losses.argmin() + 1)
    return [_group(index, axis, codes >= start) for start in starts[1:]]


def disjoint(model: list[Term], axes: list[Axis]) -> list[Term]:
    """The same fit, with nested groups cut apart. The cell with the most cases is the unnamed rest."""
    model = list(model)
    for index, positions in groups_by_axis(model).items():
        axis = axes[index]
        assert isinstance(axis, LevelAxis)
        cell = _cells(_membership([model[position] for position in positions], axis))
        if cell.max() == len(positions):
            named = np.argsort(-np.bincount(cell, axis.sizes), kind="stable")[1:]
            for position, each in zip(positions, named, strict=True):
                model[position] = _group(index, axis, cell == each)
    return [term for term in model if all(piece.levels for piece in pieces_of(term) if piece.shape == GROUP)]


def _group(index: int, axis: LevelAxis, inside: np.ndarray) -> Term:
    return (Piece(index, GROUP, levels=axis.named(inside)),)
