"""Rows of scores in a fit's orthonormal coordinates, and the roots that sandwiches are made of.

Where a factor is absorbed, a row has a few coordinates that all rows share and one that is its level's own. Only the
shared ones are stored densely.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from statselect.numerics.coded_matrix import Coded
from statselect.numerics.cross_products import compress
from statselect.numerics.level_root import LevelRoot

# A row with more leverage than this determines a coefficient by itself.
FULL_LEVERAGE = 1 - 1e-8


@dataclass(frozen=True)
class Scores:
    shared: np.ndarray
    # A sparse array with a column for every coordinate, the shared ones being empty; or None.
    own: Any = None

    def __len__(self) -> int:
        return len(self.shared)

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.shared + other.shared, None if self.own is None else self.own + other.own)

    @staticmethod
    def stacked(parts: Sequence["Scores"]) -> "Scores":
        own = None if parts[0].own is None else sparse.vstack([part.own for part in parts], format="csr")
        return Scores(np.vstack([part.shared for part in parts]), own)

    def times(self, factors: np.ndarray | float) -> "Scores":
        """Each row by its own factor, or all by one."""
        column = np.broadcast_to(factors, len(self))[:, None]
        return Scores(self.shared * column, None if self.own is None else sparse.csr_array(self.own.multiply(column)))

    def summed(self, codes: np.ndarray, count: int) -> "Scores":
        """A row for each of `count` groups."""
        members = Coded(codes, count).indicators()
        return Scores(members @ self.shared, None if self.own is None else members.tocsr() @ self.own)

    def reduced(self) -> "Scores":
        """Few rows with the same cross-products. No row may have more than one level."""
        if self.own is None:
            return Scores(compress(self.shared))
        lengths = np.sqrt(self.own.power(2).sum(axis=0))
        levels = np.flatnonzero(lengths)
        directions = self.own[:, levels] @ sparse.diags_array(1 / lengths[levels])
        along = directions.T @ self.shared
        rest = compress(self.shared - directions @ along)
        shape = len(levels) + len(rest), len(lengths)
        own = sparse.csr_array((lengths[levels], (np.arange(len(levels)), levels)), shape=shape)
        return Scores(np.vstack([along, rest]), own)

    def dense(self) -> np.ndarray:
        if self.own is None:
            return self.shared
        every = self.own.toarray()
        every[:, : self.shared.shape[1]] = self.shared
        return every

    def from_dense(self, rows: np.ndarray) -> "Scores":
        """Other rows in the same coordinates, from all that `dense` has."""
        if self.own is None:
            return Scores(rows)
        count = self.shared.shape[1]
        return Scores(rows[:, :count], sparse.csr_array(rows * (np.arange(rows.shape[1]) >= count)))

    def covariance_root(self, bread: Any) -> np.ndarray | LevelRoot:
        """`bread` is the root of (X'WX)⁻¹ that gave the coordinates."""
        if self.own is None:
            return bread @ compress(self.shared).T
        return LevelRoot(sparse.csr_array(bread.own @ self.own.T), bread.left, self.shared.T)


def group_moves(coordinates: Scores, residuals: np.ndarray, groups: np.ndarray) -> Scores:
    """How far a fit moves when each group is left out: (I − C'C)⁻¹ C'e, for its coordinates C and residuals e.

    What a group determines alone leaves no residual, yet is at least as uncertain as a typical group of its size.
    """
    codes = np.unique(groups, return_inverse=True)[1]
    typical = np.sqrt(np.bincount(codes) * np.mean(residuals**2))
    if coordinates.own is None:
        return Scores(_shared_moves(coordinates.shared, residuals, codes, typical))
    # The levels' block of I − C'C is diagonal. Eliminating it gives the group one more row for each level that it has.
    entries = coordinates.own.tocoo()
    width = coordinates.own.shape[1]
    pairs, which = np.unique(codes[entries.row] * width + entries.col, return_inverse=True)
    group, level = np.divmod(pairs, width)
    members = sparse.csr_array((entries.data, (which, entries.row)), shape=(len(pairs), len(codes)))
    leverage = members.power(2).sum(axis=1)
    alone = leverage >= FULL_LEVERAGE
    inflation = np.where(alone, 0.0, 1 / np.sqrt(1 - np.minimum(leverage, FULL_LEVERAGE)))
    extra_rows = inflation[:, None] * (members @ coordinates.shared)
    extra_residuals = inflation * (members @ residuals)
    rows = np.vstack([coordinates.shared, extra_rows])
    shared = _shared_moves(rows, np.append(residuals, extra_residuals), np.append(codes, group), typical)
    own = inflation * (extra_residuals + np.einsum("ij,ij->i", extra_rows, shared[group]))
    own[alone] = typical[group[alone]]
    return Scores(shared, sparse.csr_array((own, (group, level)), shape=(len(typical), width)))


def _shared_moves(coordinates: np.ndarray, residuals: np.ndarray, codes: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """Groups of one size are decomposed together."""
    order = np.argsort(codes, kind="stable")
    sizes = np.bincount(codes)
    moves = np.empty((len(sizes), coordinates.shape[1]))
    for size in np.unique(sizes):
        rows = order[sizes[codes[order]] == size].reshape(-1, size)
        block = np.concatenate([coordinates[rows], residuals[rows, None]], axis=2)
        if size > block.shape[2]:
            block = np.asarray(np.linalg.qr(block, mode="r"))
        left, values, right = np.linalg.svd(block[..., :-1], full_matrices=False)
        amounts = np.einsum("gi,gij->gj", block[..., -1], left) * values / (1 - np.minimum(values**2, FULL_LEVERAGE))
        amounts = np.where(values**2 >= FULL_LEVERAGE, typical[sizes == size, None], amounts)
        moves[sizes == size] = np.einsum("gj,gjk->gk", amounts, right)
    return moves
