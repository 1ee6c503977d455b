"""What a penalised method needs of the rows, whatever the family: standardised columns in, a path of models out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from statselect.families.base import Model
from statselect.methods.candidates import Candidates
from statselect.methods.path import Path
from statselect.numerics.penalised.fits import Accuracy
from statselect.numerics.penalised.path import PenalisedPath, Solutions
from statselect.numerics.penalised.penalty import Penalty

GRID_POINTS = 100


@dataclass(frozen=True)
class Penalised(ABC):
    """Coefficients β are those of the `free` design columns at variance 1. The loss is half the mean deviance."""

    candidates: Candidates
    # The design columns that are not kept, constant, or explained by the kept ones.
    free: np.ndarray

    @property
    @abstractmethod
    def columns(self) -> np.ndarray:
        """A row for each free column, in the form that `solver` takes."""

    @property
    @abstractmethod
    def kept_df(self) -> int: ...

    @property
    def unit(self) -> float:
        """The typical size of a linear predictor, where it has units."""
        return 1.0

    @abstractmethod
    def correlation_root(self, columns: np.ndarray) -> np.ndarray:
        """A matrix with a column for each of some free or kept design columns. Its cross-products are correlations."""

    @abstractmethod
    def solver(self, penalty: Penalty, columns: np.ndarray | None = None) -> PenalisedPath:
        """For the free columns, or for combinations of them. Unpenalised coefficients, if any, come after theirs."""

    @abstractmethod
    def path_of(self, solutions: Solutions, df: np.ndarray | None = None) -> Path:
        """`df` is what the free columns spend. Without it, each non-zero coefficient counts as one."""

    @abstractmethod
    def refitted(self, solutions: Solutions) -> Path:
        """The unpenalised fit of each solution's columns, for as far down the path as the rows can carry one."""

    @abstractmethod
    def ridge(self) -> tuple[Solutions, np.ndarray]:
        """Ridge's solutions, and their effective df."""

    @property
    def wide(self) -> bool:
        return len(self.free) >= self.candidates.residual_df(self.kept_df)

    @property
    def most_df(self) -> int:
        """The most that the free columns may spend and still leave a residual."""
        return max(0, min(len(self.free), self.candidates.residual_df(self.kept_df) - 1))

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy.full() if self.candidates.grid is None else Accuracy.for_tuning(self.candidates.cases)

    def penalties(self, largest: float, smallest: float) -> np.ndarray:
        """A falling grid. A fold of cross-validation uses the grid of the path that it tunes."""
        if self.candidates.grid is not None:
            return -self.candidates.grid
        return np.geomspace(largest, smallest, GRID_POINTS) if largest > 0 else np.zeros(1)

    def ridge_penalties(self, curvatures: np.ndarray) -> np.ndarray:
        """From nearly the null model to nearly no shrinkage, given the loss's curvature along each principal axis."""
        largest = curvatures.max(initial=0)
        return self.penalties(1e3 * largest, max(1e-4 * curvatures.min(initial=np.inf), 1e-10 * largest))

    def enough_to_interpolate(self, penalties: np.ndarray) -> np.ndarray:
        """Those of a continuous path's penalties that are worth solving."""
        return penalties

    def terms_of(self, slopes: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each row of slopes, a mask of the kept terms and those with a non-zero slope among `columns`."""
        layout = self.candidates.layout
        models = np.tile(layout.keep, (len(slopes), 1))
        rows, positions = slopes.nonzero()
        models[rows, layout.blocks.owner[columns[positions]]] = True
        return models


def along_penalties(path: Path, continuous: bool = True) -> Path:
    """A path whose sizes are minus its penalties."""
    return replace(path, continuous=continuous, columns={"penalty": -path.size})


def move_to(model: Model, wanted: np.ndarray) -> None:
    """Give a model the terms that a mask marks."""
    if (model.terms & ~wanted).any():
        model.remove(np.flatnonzero(model.terms & ~wanted))
    if (wanted & ~model.terms).any():
        model.add(np.flatnonzero(wanted & ~model.terms))
