"""The last step for each partition: its evaluated variables become the rows that models are fitted to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.design.rows.coded import Rows
from statselect.design.rows.survey import Evaluated
from statselect.design.terms.encoder import LevelSet
from statselect.formula.values import Levels, as_levels, as_numbers


@dataclass(frozen=True)
class RowCoder:
    level_sets: dict[int, LevelSet]
    predictors: int
    offsets: int
    outcomes: tuple[str, ...]
    groups: str | None
    group_labels: pd.Index | None
    imputing: bool

    def rows(self, part: Evaluated, start: int) -> Rows:
        vectors, (y, *others) = part.vectors[: self.predictors], part.vectors[self.predictors :]
        for index, level_set in self.level_sets.items():
            vectors[index] = level_set.code(as_levels(vectors[index]))
        if isinstance(y, Levels):
            y = y.with_labels(self.outcomes).codes.astype(float)
        offsets, weights = [as_numbers(each) for each in others[: self.offsets]], others[self.offsets :]
        frame, labels = part.marked.frame, self.group_labels
        return Rows(
            vectors=vectors,
            y=y,
            offset=np.sum(offsets, axis=0) if offsets else None,
            weights=as_numbers(weights[0]) if weights else None,
            groups=None if labels is None else labels.get_indexer(frame[self.groups].astype(object)),
            index=frame.index,
            used=part.marked.used,
            columns=part.marked.columns if self.imputing else {},
            start=start,
            source=frame,
        )
