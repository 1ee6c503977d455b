"""The last step for each partition: its evaluated expressions become the rows that models are fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statselect.design.rows.coded import Rows
from statselect.design.rows.roles import Roles
from statselect.design.rows.survey import Evaluated
from statselect.design.terms.encoder import LevelSet
from statselect.formula.values import Levels, Vector, as_levels, as_numbers


@dataclass(frozen=True)
class RowCoder:
    roles: Roles
    level_sets: dict[int, LevelSet]
    outcomes: tuple[str, ...]
    strata: list[tuple[str, ...]]
    group_labels: pd.Index | None
    weight_type: str
    weight_scale: float

    def rows(self, part: Evaluated, start: int) -> Rows:
        roles = self.roles
        frame = part.marked.frame
        vectors = part.vectors[: len(roles.predictors)]
        for index, level_set in self.level_sets.items():
            vectors[index] = level_set.code(as_levels(vectors[index]))
        # The rest come in the order of `roles.expressions`.
        others = iter(part.vectors[len(roles.predictors) :])
        y = next(others)
        extras = {name: as_numbers(next(others)) for name in roles.times}
        offsets = [as_numbers(next(others)) for _ in roles.formula.offsets]
        if self.strata:
            extras["strata"] = stratum_codes([next(others) for _ in self.strata], self.strata)
        groups = (
            None if self.group_labels is None else self.group_labels.get_indexer(frame[roles.groups].astype(object))
        )
        return Rows(
            vectors=vectors,
            y=y.with_labels(self.outcomes).codes.astype(float) if isinstance(y, Levels) else y,
            offset=np.sum(offsets, axis=0) if offsets else None,
            weights=as_numbers(next(others)) * self.weight_scale if roles.weights else None,
            groups=groups,
            index=frame.index,
            used=part.marked.used,
            columns=part.marked.columns,
            start=start,
            source=frame,
            weight_type=self.weight_type,
            extras=extras,
        )


def stratum_codes(vectors: Sequence[Vector], labels: Sequence[tuple[str, ...]]) -> np.ndarray:
    """One code for each combination of levels, and -1 where one is missing or unknown."""
    codes = np.array([as_levels(each).with_labels(own).codes for each, own in zip(vectors, labels, strict=True)])
    combined = np.ravel_multi_index(tuple(np.maximum(codes, 0)), [len(own) for own in labels])
    return np.where((codes < 0).any(axis=0), -1, combined)
