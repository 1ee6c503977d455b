"""The rows that terms are built from: a seeded sample if there are many, with identical rows merged."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pandas.util import hash_array

from statselect.design.samples.rows import RowSample
from statselect.families.base import Family
from statselect.formula.values import Levels, Vector, is_missing
from statselect.numerics import thinning
from statselect.numerics.linear_model import LinearModel

MOST_ROWS = 30_000


@dataclass(frozen=True)
class Cases:
    """Each array has an entry per distinct row, in an order that depends on the rows' values alone.

    So shuffling the data, writing it as a table of counts or renaming a level changes nothing in the search.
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
        vectors = [column for column in [*columns, *map(sample.variable, sorted(variables))] if column is not None]
        codes = [_codes(vector) for vector in vectors]
        _, first, merged_into = np.unique(_hashed(codes), return_index=True, return_inverse=True)
        # A level's code depends on its name, so for the order it is known by the responses that it has.
        responses = hash_array(codes[0][first]) * np.bincount(merged_into, sample.counts).astype(np.uint64)
        nameless = [
            _level_totals(own[first], responses) if isinstance(vector, Levels) else own[first]
            for vector, own in zip(vectors, codes, strict=True)
        ]
        order = np.argsort(_hashed(nameless), kind="stable")
        return cls(sample, family, first[order], np.argsort(order)[merged_into])

    def __len__(self) -> int:
        return len(self.first)

    def variable(self, name: str) -> Vector:
        return self.sample.variable(name)[self.first]

    def total(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.merged_into, values).astype(float)

    @cached_property
    def counts(self) -> np.ndarray:
        """The cases or trials behind each row. They are what supports a term."""
        return self.total(self.sample.counts)

    @cached_property
    def copies(self) -> np.ndarray:
        """The independent observations in each row. Events out of trials are one, since they may be overdispersed."""
        return self.total(self.sample.counts if self.sample.weight_type == "count" else None)

    @property
    def share_of_commonest_response(self) -> float:
        return float(np.bincount(_codes(self.sample.y[self.first]), self.counts).max() / self.counts.sum())

    def working(self, predictor: np.ndarray, start: LinearModel) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score and information, without the last digits, which the order of the sample's rows changes."""
        score, information = self.family.working(self.sample, predictor[self.merged_into], start)
        return _rounded(self.total(score)), _rounded(self.total(information))


def sampled(sample: RowSample, variables: Iterable[str], seed: int) -> RowSample:
    """A seeded sample if there are many rows. It has one of each variable's gaps, so that terms allow for them."""
    if len(sample) <= MOST_ROWS:
        return sample
    gaps = [np.flatnonzero(is_missing(sample.variable(name)))[:1] for name in variables]
    return sample.subset(np.unique(np.concatenate([thinning.at_most(MOST_ROWS, len(sample), seed), *gaps])))


def _rounded(values: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.astype(np.float32), exponents, dtype=float)


def _codes(column: Vector) -> np.ndarray:
    """Whole numbers from 0. A number's are its ranks, which its units do not change."""
    return column.codes.astype(np.intp) + 1 if isinstance(column, Levels) else np.unique(column, return_inverse=True)[1]


def _hashed(columns: list[np.ndarray]) -> np.ndarray:
    key = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        key = hash_array(key + hash_array(column))
    return key


def _level_totals(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(codes.max() + 1, dtype=values.dtype)
    np.add.at(totals, codes, values)
    return totals[codes]
