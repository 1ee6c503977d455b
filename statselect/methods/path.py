"""What every method returns: a sequence of models, with coefficients on the data's own scale."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from statselect.families.base import Model


@dataclass(frozen=True)
class Path:
    """Each array has a row per model. `models` marks the terms, and `size` lines up the paths of different folds."""

    models: np.ndarray
    intercepts: np.ndarray
    slopes: np.ndarray
    df: np.ndarray
    deviance: np.ndarray
    size: np.ndarray
    # Whether the models between two rows lie on the straight line between them.
    continuous: bool = False
    # More columns for the path's table: `penalty`, `components`, `proved`.
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    # What else the method found, such as `loadings` or the `gap` of an unfinished search.
    findings: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.df)

    def take(self, rows: np.ndarray) -> "Path":
        arrays = (self.models, self.intercepts, self.slopes, self.df, self.deviance, self.size)
        return Path(*(each[rows] for each in arrays))

    def rows_at(self, sizes: np.ndarray) -> np.ndarray:
        """For each size, the last model of the largest size that does not exceed it."""
        order = np.argsort(self.size, kind="stable")
        return order[np.maximum(np.searchsorted(self.size[order], sizes, side="right") - 1, 0)]

    def coefficients_at(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low = self.rows_at(sizes)
        if not self.continuous:
            return self.intercepts[low], self.slopes[low]
        high = np.minimum(low + 1, len(self) - 1)
        span = self.size[high] - self.size[low]
        share = np.clip((sizes - self.size[low]) / np.where(span > 0, span, np.inf), 0, 1)
        intercepts = self.intercepts[low] + share * (self.intercepts[high] - self.intercepts[low])
        return intercepts, self.slopes[low] + share[:, None] * (self.slopes[high] - self.slopes[low])


class Trail:
    """Records the models that a subset method visits."""

    def __init__(self) -> None:
        self.rows: list[tuple[np.ndarray, float, np.ndarray, int, float]] = []

    def record(self, model: Model) -> None:
        fitted = model.fitted()
        self.rows.append((model.terms.copy(), float(fitted.intercept), fitted.slopes, model.df, model.deviance))

    def copy_from(self, path: Path, row: int) -> None:
        self.rows.append((path.models[row], path.intercepts[row], path.slopes[row], path.df[row], path.deviance[row]))

    def path(self) -> Path:
        """The path, with each model's number of terms as its size."""
        models, intercepts, slopes, df, deviance = map(np.array, zip(*self.rows, strict=True))
        return Path(models, intercepts, slopes, df, deviance, models.sum(axis=1))
