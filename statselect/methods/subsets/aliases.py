"""Terms that are exact functions of each other, such as a full set of dummies, give many models the same fit."""

import numpy as np

from statselect.methods.candidates import Candidates
from statselect.numerics.solution import solve


class Aliases:
    """Any k − 1 of k dependent columns span the same space, so the last need never be one of them."""

    def __init__(self, candidates: Candidates) -> None:
        layout = candidates.layout
        blocks = candidates.layout.blocks
        self.sets: list[np.ndarray] = []
        if not candidates.full_model_fits or candidates.full.df == candidates.columns:
            return
        # Only these terms can be swapped for each other in any model.
        plain = blocks.widths == 1
        plain[np.concatenate(layout.pairs)] = False
        columns = blocks.columns(layout.in_order(plain))
        solution = solve(candidates.sample.cross_products.about(layout.intercept), columns)
        for alias, relation in zip(solution.aliases, solution.relations, strict=True):
            if not layout.keep[blocks.owner[alias]]:
                self.sets.append(blocks.owner[np.append(solution.columns[relation != 0], alias)])

    def worth_adding(self, fixed: np.ndarray, free: np.ndarray) -> np.ndarray | None:
        """The free terms that do not lead only to another spelling of an earlier model; None if `fixed` is one."""
        for terms in self.sets:
            if fixed[terms[-1]]:
                missing = terms[~fixed[terms]]
                if len(missing) < 2:
                    return None
                if len(missing) == 2:
                    free = free.copy()
                    free[missing] = False
        return free
