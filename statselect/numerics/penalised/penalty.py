"""What is charged for the coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.numerics.blocks import Blocks


@dataclass(frozen=True)
class Penalty:
    """λ Σ wᵍ(α‖βᵍ‖ + ρ‖βᵍ‖²/2) over groups of columns. A group of weight 0 is not penalised."""

    groups: Blocks
    weights: np.ndarray
    # α and ρ. Groups of several columns take no ρ.
    lasso: float = 1.0
    ridge: float = 0.0

    @classmethod
    def on_columns(cls, count: int, lasso: float = 1.0, ridge: float = 0.0) -> "Penalty":
        return cls(Blocks(np.ones(count)), np.ones(count), lasso, ridge)

    def take(self, groups: np.ndarray) -> "Penalty":
        return Penalty(Blocks(self.groups.widths[groups]), self.weights[groups], self.lasso, self.ridge)

    def with_unpenalised(self, count: int) -> "Penalty":
        """With some more columns, after the others."""
        groups = Blocks(np.append(self.groups.widths, np.ones(count)))
        return Penalty(groups, np.append(self.weights, np.zeros(count)), self.lasso, self.ridge)

    def norms(self, values: np.ndarray) -> np.ndarray:
        """From a value for each column, the length of each group's."""
        if self.groups.all_single:
            return np.abs(values)
        return np.sqrt(np.add.reduceat(values**2, self.groups.starts[:-1]))

    def value(self, beta: np.ndarray) -> float:
        """At λ = 1."""
        norms = self.norms(beta)
        return float(
            self.weights @ (norms * (self.lasso + self.ridge / 2 * norms) if self.ridge else norms * self.lasso)
        )

    def thresholds(self, pulls: np.ndarray) -> np.ndarray:
        """The λ below which each group would leave zero, given minus the gradient. 0 if it is not penalised."""
        return self.norms(pulls) * self._per_pull

    @cached_property
    def _per_pull(self) -> np.ndarray:
        return 1 / np.where(self.weights > 0, self.weights * self.lasso, np.inf)
