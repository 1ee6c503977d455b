"""The search's current model, as the rows see it."""

import numpy as np
from scipy.linalg import lapack

from statselect.methods.discovery.ensemble import Target

# The smooth estimate is taken at its word if the response has at least this slope on what it adds to the model.
_BORNE_OUT = 0.5


class Current:
    """`basis` is orthonormal under the weights. Its first row is the intercept's, and the rest follow the columns."""

    def __init__(self, columns: np.ndarray, target: Target, copies: np.ndarray, trust: float) -> None:
        """`trust` is the most that the search may aim at the smooth estimate in place of the response."""
        weights = target.weights
        design = np.vstack([np.ones(len(weights)), columns])
        gram = (design * weights) @ design.T
        self.inverse = lapack.dtrtri(np.linalg.cholesky(gram + 1e-9 * gram[0, 0] * np.eye(len(gram))), lower=True)[0]
        self.basis = self.inverse @ design
        self.weighted = self.basis * weights
        self.weights = weights
        self.residual = self.unexplained(target.response)
        units = copies.sum()
        squares = ((weights * self.residual) ** 2 / copies).sum()
        self.dispersion = max(squares / weights.sum() * units / max(units - len(gram), 1), target.least_dispersion)
        self.leverage = np.einsum("ij,ij->j", self.basis, self.weighted) / copies
        # What the smooth estimate adds to the model counts only as far as the response bears it out.
        beyond = self.unexplained(target.smooth)
        slope = (weights * beyond) @ self.residual / ((weights * beyond) @ beyond + 1e-300)
        borne_out = np.clip(slope / _BORNE_OUT, 0, 1)
        smooth = borne_out * target.smooth + (1 - borne_out) * (target.response - self.residual)
        self.aim = trust * smooth + (1 - trust) * target.response

    def unexplained(self, values: np.ndarray) -> np.ndarray:
        return values - (values @ self.weighted.T) @ self.basis

    @property
    def press(self) -> float:
        """The weighted sum of squared leave-one-out errors."""
        return float(self.weights @ (self.residual / np.maximum(1 - self.leverage, 1e-6)) ** 2)

    @property
    def slopes(self) -> np.ndarray:
        """Those of the columns, in the fit to the aim."""
        return self.inverse[:, 1:].T @ (self.weighted @ self.aim)

    @property
    def own_directions(self) -> np.ndarray:
        """For each column, the coordinates of the unit vector that the model would lose without it."""
        directions = self.inverse[:, 1:].T
        return directions / np.linalg.norm(directions, axis=1, keepdims=True)
