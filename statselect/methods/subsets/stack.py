"""The kernel's stack of nodes, and the subproblems that it can be trusted with."""

from dataclasses import dataclass

import numpy as np

# The columns of `states`: free terms, the next child, df, terms in all, and the range of df that is still alive.
FREE, NEXT, DF, COUNT, LOW, HIGH = range(6)


@dataclass(frozen=True)
class Subproblem:
    """Free terms whose columns are well conditioned once the `fixed` ones are projected out."""

    fixed: np.ndarray
    terms: np.ndarray
    widths: np.ndarray
    # needs[a, b] says that free term a needs free term b.
    needs: np.ndarray
    # Of the model with every free term: the free block of (X'X)⁻¹, the free coefficients, the RSS and the df.
    inverse: np.ndarray
    beta: np.ndarray
    rss: float
    df: int


class Stack:
    def __init__(self, subproblem: Subproblem) -> None:
        terms = len(subproblem.terms) + 1
        columns = len(subproblem.beta) + 1
        levels = terms + 1
        self.inverses = np.empty((levels, columns**2))
        self.betas = np.zeros((levels, columns))
        self.costs = np.zeros((levels, terms))
        self.terms = np.empty((levels, terms), dtype=np.intp)
        self.starts = np.empty((levels, terms + 1), dtype=np.intp)
        self.insides = np.empty((levels, terms), dtype=bool)
        self.states = np.empty((levels, 6), dtype=np.intp)
        self.rsses = np.empty(levels)
        # The least RSS that a node's subtree can have after dropping each number of columns.
        self.leasts = np.empty((levels, columns + 1))
        self.arrays = tuple(self.__dict__.values())
        self.level = -1

    def begin(self, subproblem: Subproblem, largest_df: int) -> None:
        """The first node has one more term, which costs nothing. Its only child drops that, and is the real root."""
        terms = len(subproblem.terms) + 1
        columns = len(subproblem.beta) + 1
        inverse = np.eye(columns)
        inverse[:-1, :-1] = subproblem.inverse
        self.inverses[0] = inverse.ravel()
        self.betas[0, :-1] = subproblem.beta
        self.terms[0] = np.arange(terms)
        self.starts[0] = np.cumsum([0, *subproblem.widths, 1])
        self.insides[0] = True
        self.states[0] = terms, terms - 1, subproblem.df + 1, np.count_nonzero(subproblem.fixed) + terms, 0, largest_df
        self.rsses[0] = self.leasts[0] = subproblem.rss
        self.level = 0

    def open_levels(self) -> np.ndarray:
        states = self.states[: self.level + 1]
        return np.flatnonzero(states[:, NEXT] < states[:, FREE])

    def give(self, idle: "Stack") -> bool:
        """Hand over the untried children of the oldest node that has any, unless they are all the work left."""
        levels = self.open_levels()
        if len(levels) < 2:
            return False
        for mine, theirs in zip(self.arrays, idle.arrays, strict=True):
            theirs[0] = mine[levels[0]]
        self.states[levels[0], NEXT] = self.states[levels[0], FREE]
        idle.level = 0
        return True

    def bound(self, least: np.ndarray) -> None:
        """Lower `least`, by df, to what the untried children could reach."""
        for level in self.open_levels():
            _, _, df, _, low, high = self.states[level]
            sizes = np.arange(max(low, df - self.starts[level, self.states[level, FREE]]), high + 1)
            least[sizes] = np.minimum(least[sizes], self.leasts[level, df - sizes])
