"""A list of splits, as scikit-learn takes them: pairs of the positions to train on and to hold out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statselect.design.samples.rows import RowSample
from statselect.errors import StatselectError
from statselect.resampling.folds import Folds


def is_list_of_splits(cv: Any) -> bool:
    return isinstance(cv, list | tuple) and len(cv) > 0 and all(isinstance(each, list | tuple) for each in cv)


@dataclass(frozen=True, eq=False)
class GivenSplits:
    """Positions count every row of the data, used or not."""

    splits: list[tuple[np.ndarray, ...]]

    @classmethod
    def checked(cls, cv: Any, data_rows: int) -> "GivenSplits":
        splits = [tuple(map(np.asarray, split)) for split in cv]
        for split in splits:
            are_positions = all(side.ndim == 1 and side.dtype.kind in "iu" for side in split)
            if len(split) != 2 or not are_positions or any(((side < 0) | (side >= data_rows)).any() for side in split):
                raise StatselectError(f"Each split in cv must be two lists of positions among the {data_rows:,} rows.")
            if np.isin(*split).any():
                raise StatselectError("A split in cv trains on a row that it holds out.")
        return cls(splits)

    def folds(self, sample: RowSample) -> Folds:
        sides = [[np.flatnonzero(np.isin(sample.positions, side)) for side in split] for split in self.splits]
        usable = [(training, held_out) for training, held_out in sides if len(training) and len(held_out)]
        if not usable:
            raise StatselectError("No split in cv has rows that are used on both of its sides.")
        return Folds(sample, [held_out for _, held_out in usable], [training for training, _ in usable])
