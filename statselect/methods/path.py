"""What every method returns: a sequence of models, with coefficients on the data's own scale."""

from dataclasses import dataclass, field

import numpy as np

from statselect.design.samples.built import BuiltTerms
from statselect.families.base import Model
from statselect.numerics.linear_model import LinearModel


@dataclass(frozen=True)
class Proof:
    """How far an exact search got."""

    # The most that another model could gain on the one that the criterion chooses.
    gap: float
    # For each model of the path, whether it is the best of its size.
    proved: np.ndarray
    # Whether time ran out before every size that was wanted had been proved.
    cut_short: bool


@dataclass(frozen=True)
class Path:
    """Each array has a row per model. `models` marks the terms, and `size` lines up the paths of different folds."""

    models: np.ndarray
    fitted: LinearModel
    df: np.ndarray
    deviance: np.ndarray
    size: np.ndarray
    # Whether the models between two rows lie on the straight line between them.
    continuous: bool = False
    # More columns for the path's table: `penalty`, `components`, `variance_explained`.
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    # The row that the method itself chose, if the rule that steered it leaves no other choice.
    own_choice: int | None = None
    proof: Proof | None = None
    # The design columns that components are made of, and a row of loadings for each component.
    loadings: tuple[np.ndarray, np.ndarray] | None = None
    # Where a penalty's columns are refitted without it: for each model, those that separate the outcomes.
    runaway: list[np.ndarray] | None = None
    # The terms that `models` and `fitted` refer to, if the method built its own.
    built: BuiltTerms | None = None

    def __len__(self) -> int:
        return len(self.df)

    def take(self, rows: np.ndarray) -> "Path":
        return Path(
            self.models[rows], self.fitted[rows], self.df[rows], self.deviance[rows], self.size[rows], built=self.built
        )

    def rows_at(self, sizes: np.ndarray) -> np.ndarray:
        """For each size, the last model of the largest size that does not exceed it."""
        order = np.argsort(self.size, kind="stable")
        return order[np.maximum(np.searchsorted(self.size[order], sizes, side="right") - 1, 0)]

    def at(self, sizes: np.ndarray) -> LinearModel:
        """The batch of models that have these sizes."""
        low = self.rows_at(sizes)
        if not self.continuous:
            return self.fitted[low]
        high = np.minimum(low + 1, len(self) - 1)
        span = self.size[high] - self.size[low]
        share = np.clip((sizes - self.size[low]) / np.where(span > 0, span, np.inf), 0, 1)
        return self.fitted[low].towards(self.fitted[high], share)


class Trail:
    """Records the models that a subset method visits."""

    def __init__(self) -> None:
        self.rows: list[tuple[np.ndarray, LinearModel, int, float]] = []

    def record(self, model: Model) -> None:
        self.rows.append((model.terms.copy(), model.fitted(), model.df, model.deviance))

    def copy_from(self, path: Path, row: int) -> None:
        self.rows.append((path.models[row], path.fitted[row], path.df[row], path.deviance[row]))

    def path(self) -> Path:
        """The path, with each model's number of terms as its size."""
        terms, fitted, df, deviance = zip(*self.rows, strict=True)
        models = np.array(terms)
        return Path(models, LinearModel.stacked(fitted), np.array(df), np.array(deviance), models.sum(axis=1))
