"""The one fitted model: coefficients, and the linear predictor that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LinearModel:
    """`slopes` has one for every design column. A batch of models, such as a path, has a row of each for each."""

    intercept: np.ndarray
    slopes: np.ndarray
    # The family's own parameter where it has one, such as the negative binomial's θ.
    nuisance: np.ndarray

    @classmethod
    def of(
        cls, intercept: float | np.ndarray, slopes: np.ndarray, nuisance: float | np.ndarray = np.nan
    ) -> "LinearModel":
        intercepts = np.asarray(intercept, dtype=float)
        nuisances = np.empty(intercepts.shape)
        nuisances[...] = nuisance
        return cls(intercepts, slopes, nuisances)

    @classmethod
    def stacked(cls, models: Sequence["LinearModel"]) -> "LinearModel":
        """One batch from single models and batches."""
        if len(models) == 1 and models[0].intercept.ndim:
            return models[0]
        if not any(model.intercept.ndim for model in models):
            parts = [(model.intercept, model.slopes, model.nuisance) for model in models]
            return cls(*map(np.array, zip(*parts, strict=True)))
        return cls(
            np.hstack([model.intercept for model in models]),
            np.vstack([model.slopes for model in models]),
            np.hstack([model.nuisance for model in models]),
        )

    def __getitem__(self, rows: int | np.ndarray) -> "LinearModel":
        """Part of a batch, which does not keep the rest in memory."""
        parts = self.intercept, self.slopes, self.nuisance
        copy = None if isinstance(rows, np.ndarray) else True
        return LinearModel(*(np.array(each[rows], copy=copy) for each in parts))

    @property
    def columns(self) -> np.ndarray:
        """The design columns that any of the models uses."""
        return np.flatnonzero(np.atleast_2d(self.slopes).any(axis=0))

    def predictor(self, x: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`x` has a row for each of `columns`. A batch gives a row for each model."""
        return self.intercept[..., None] + self.slopes[..., columns] @ x

    def towards(self, other: "LinearModel", share: np.ndarray) -> "LinearModel":
        """The batch that lies some way along the straight line from each of these models to the other's."""
        return LinearModel(
            self.intercept + share * (other.intercept - self.intercept),
            self.slopes + share[:, None] * (other.slopes - self.slopes),
            self.nuisance + share * (other.nuisance - self.nuisance),
        )
