"""From rows to their cross-products: by counting where factors make that quicker, and else from the columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from statselect.design.terms.coded import CodedPlan
from statselect.design.terms.products import Product, fill
from statselect.numerics.absorbed import Levelled, per_weight
from statselect.numerics.coded_matrix import Coded, CodedMatrix
from statselect.numerics.cross_products import root_of_gram
from statselect.runtime import in_threads

_CHUNK_ROWS = 2**14
_ROWS_FOR_CENTRE = 256


@dataclass(frozen=True)
class Reduction:
    """Some rows of the columns of a `plan`, to be summed by the levels of one factor, or all together."""

    plan: CodedPlan
    products: list[Product]
    vectors: Sequence[Any]
    positions: np.ndarray
    # The response less its offset, and the weights, in these rows.
    y: np.ndarray
    weights: np.ndarray | None
    factor: Coded | None

    def from_columns(self, size: int) -> Levelled:
        """The accurate way, `size` rows at a time."""
        parts = in_threads(self._of_columns, self._chunks(size))
        return parts[0] if len(parts) == 1 else Levelled.merged(parts)

    def by_counting(self) -> Levelled | None:
        """None where a Gram matrix would lose too many digits."""
        gram, sums = 0.0, 0.0
        chunks = self._chunks(self._counted_rows)
        # A few chunks at a time keeps memory level; they are added in order so that rounding is always the same.
        for start in range(0, len(chunks), 16):
            for own_gram, own_sums in in_threads(self._sums, chunks[start : start + 16]):
                gram += own_gram
                sums += own_sums
        assert isinstance(gram, np.ndarray) and isinstance(sums, np.ndarray)
        totals = sums[-1].copy()
        means = per_weight(sums[:-1].T, totals)
        within = root_of_gram(
            gram[:-1, :-1] - sums[:-1] @ means,
            np.sqrt(np.diagonal(gram)[:-1]),
            lambda relation: self._length_within(relation, means),
        )
        if within is None:
            return None
        shift = sums[:-1].sum(axis=1) / totals.sum()
        mean = shift.copy()
        mean[self.plan.built_columns] += self._centre
        means -= shift
        means[totals == 0] = 0
        return Levelled(totals, mean, means, within, len(self.y))

    @property
    def _width(self) -> int:
        return self.plan.recipe.shape[0] - 1

    @property
    def _counted_rows(self) -> int:
        """Enough that the tables of a chunk cost less than its rows."""
        n_levels = 1 if self.factor is None else self.factor.n_levels
        return max(_CHUNK_ROWS, (n_levels + self._width) * self._width // 2)

    @cached_property
    def _centre(self) -> np.ndarray:
        """Near enough to the numbers' means that their squares keep their digits."""
        some = slice(None, None, len(self.y) // _ROWS_FOR_CENTRE + 1)
        return self.plan.numbers(self.vectors, self.positions[some], self.y[some]).mean(axis=1)

    def _chunks(self, size: int) -> list[slice]:
        count = max(len(self.y), 1)
        size = -(-count // -(-count // size))
        return [slice(start, start + size) for start in range(0, count, size)]

    def _weights(self, part: slice) -> np.ndarray | None:
        return None if self.weights is None else self.weights[part]

    def _levels(self, part: slice) -> Coded:
        if self.factor is None:
            return Coded(np.zeros(len(self.y[part]), dtype=np.intp), 1)
        return Coded(self.factor.codes[part], self.factor.n_levels)

    def _of_columns(self, part: slice) -> Levelled:
        columns = np.empty((self._width, len(self.y[part])))
        fill(self.products, self.vectors, as_slice(self.positions[part]), columns)
        columns[-1] = self.y[part]
        return Levelled.of(columns, self._levels(part), self._weights(part))

    def _matrix(self, part: slice) -> CodedMatrix:
        return self.plan.matrix(self.vectors, as_slice(self.positions[part]), self.y[part], self._centre)

    def _sums(self, part: slice) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._matrix(part)
        gram = matrix.gram(self._weights(part))
        sums = gram[:, -1:].copy() if self.factor is None else matrix.sums_by(self._levels(part), self._weights(part))
        return gram, sums

    def _length_within(self, relation: np.ndarray, means: np.ndarray) -> float:
        """The length of a combination of the columns, about its means by level."""
        by_level = means @ relation

        def squares(part: slice) -> float:
            left = self._matrix(part).combine(np.append(relation, 0.0)) - by_level[self._levels(part).codes]
            return float(left @ (left if self.weights is None else left * self.weights[part]))

        return float(np.sqrt(sum(in_threads(squares, self._chunks(self._counted_rows)))))


def as_slice(positions: np.ndarray) -> np.ndarray | slice:
    consecutive = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    if consecutive and (positions[1:] > positions[:-1]).all():
        return slice(positions[0], positions[-1] + 1)
    return positions
