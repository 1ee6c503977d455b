"""The rows that terms are built from: a seeded sample if there are many, with identical rows merged."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pandas.util import hash_array

from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.formula.values import Levels, Vector
from statselect.numerics import thinning
from statselect.numerics.linear_model import LinearModel

MOST_ROWS = 30_000


@dataclass(frozen=True)
class Cases:
    """Each array has an entry per distinct row, in an order that depends on the rows' values alone.

    So shuffling the data, or writing it as a table of counts, changes nothing in the search.
    """

    sample: RowSample
    family: Family
    # One row of the sample for each distinct row, and the distinct row that each row of the sample is.
    first: np.ndarray
    merged_into: np.ndarray

    @classmethod
    def of(cls, sample: RowSample, family: Family, variables: Iterable[str]) -> "Cases":
        columns = [sample.y, sample.offset, sample.groups, sample.times, *sample.extras.values()]
        if sample.rows.weights is not None and sample.weight_type != "count":
            columns.append(sample.weights)
        key = np.zeros(len(sample), dtype=np.uint64)
        for column in [*columns, *map(sample.variable, variables)]:
            if column is not None:
                key = hash_array(key + hash_array(_as_floats(column)))
        _, first, merged_into = np.unique(key, return_index=True, return_inverse=True)
        return cls(sample, family, first, merged_into)

    def __len__(self) -> int:
        return len(self.first)

    def variable(self, name: str) -> Vector:
        return self.sample.variable(name)[self.first]

    def total(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.merged_into, values).astype(float)

    @property
    def counts(self) -> np.ndarray:
        """The cases or trials behind each row. They are what supports a term."""
        return self.total(self.sample.counts)

    @property
    def copies(self) -> np.ndarray:
        """The independent observations in each row. Events out of trials are one, since they may be overdispersed."""
        return self.total(self.sample.counts if self.sample.weight_type == "count" else None)

    def working(self, predictor: np.ndarray, start: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score and information."""
        score, information = self.family.working(self.sample, predictor[self.merged_into], start)
        return self.total(score), self.total(information)


def at_most(sample: RowSample, rows: int, seed: int) -> RowSample:
    return sample if len(sample) <= rows else sample.subset(thinning.at_most(rows, len(sample), seed))


def _as_floats(column: Vector) -> np.ndarray:
    return np.asarray(column.codes if isinstance(column, Levels) else column, dtype=float)
