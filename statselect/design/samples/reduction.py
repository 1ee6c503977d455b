"""From rows to their cross-products: by counting where factors make that quicker, and else from the columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from statselect.design.terms.coded import CodedPlan
from statselect.design.terms.products import Product, fill
from statselect.numerics.absorbed import Levelled, per_weight
from statselect.numerics.coded_matrix import Coded, CodedMatrix
from statselect.numerics.gram_root import root_of_gram
from statselect.runtime import in_threads

_CHUNK_ROWS = 2**15
_ROWS_FOR_CENTRE = 256
# Beside the absorbed factor. With more, a product of levels by columns squared costs more than a pass over the rows.
_MANY_COLUMNS = 200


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
        gram, sums, totals = self._totals()
        means = per_weight(sums.T, totals)
        within = self._root_about(means, gram - _between(sums, totals), gram)
        if within is None:
            return None
        shift = sums.sum(axis=1) / totals.sum()
        mean = shift.copy()
        mean[self.plan.built_columns] += self._centre
        overall = None
        if self.factor is not None and self._width > _MANY_COLUMNS:
            overall = self._root_about(shift[None], gram - np.outer(shift, shift * totals.sum()), gram)
        means -= shift
        means[totals == 0] = 0
        return Levelled(totals, mean, means, within, len(self.y), overall)

    def _totals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Gram matrix, each column's sum in each level, and each level's weight."""
        chunks = self._chunks(self._counted_rows)
        gram: Any = 0.0
        sums: Any = 0.0
        # A few chunks at a time keeps memory level; they are added in order so that rounding is always the same.
        for start in range(0, len(chunks), 16):
            for own_gram, own_sums in in_threads(self._sums, chunks[start : start + 16]):
                gram += own_gram
                sums += own_sums
        return gram[:-1, :-1], sums[:-1], sums[-1].copy()

    def _root_about(self, means: np.ndarray, centred: np.ndarray, gram: np.ndarray) -> np.ndarray | None:
        return root_of_gram(centred, np.sqrt(np.diagonal(gram)), _Centred(self, means))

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
        """Aliases are checked in a second pass, for which an only chunk is kept."""
        return self._only_chunk if len(self.y) <= self._counted_rows else self._built(part)

    @cached_property
    def _only_chunk(self) -> CodedMatrix:
        return self._built(slice(None))

    def _built(self, part: slice) -> CodedMatrix:
        return self.plan.matrix(self.vectors, as_slice(self.positions[part]), self.y[part], self._centre)

    def _sums(self, part: slice) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._matrix(part)
        gram = matrix.gram(self._weights(part))
        sums = gram[:, -1:].copy() if self.factor is None else matrix.sums_by(self._levels(part), self._weights(part))
        return gram, sums

    def summed(self, function: Callable[[CodedMatrix, Coded, np.ndarray | None], Any]) -> Any:
        """The sum of a function of each chunk's columns, levels and weights. The columns end with the ones."""

        def of(part: slice) -> Any:
            return function(self._matrix(part), self._levels(part), self._weights(part))

        return sum(in_threads(of, self._chunks(self._counted_rows)))


@dataclass(frozen=True)
class _Centred:
    """A reduction's weighted rows, about `means`, which has a row for each level or one for them all."""

    reduction: Reduction
    means: np.ndarray

    def length(self, mixture: np.ndarray) -> float:
        def squares(matrix: CodedMatrix, levels: Coded, weights: np.ndarray | None) -> float:
            values = self._values(matrix, levels, mixture)
            return float(values @ (values if weights is None else values * weights))

        return float(np.sqrt(self.reduction.summed(squares)))

    def products(self, mixtures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def side_by_side(matrix: CodedMatrix, levels: Coded, weights: np.ndarray | None) -> np.ndarray:
            values = np.array([self._values(matrix, levels, mixture) for mixture in mixtures])
            weighted = values if weights is None else values * weights
            with_columns = np.array([matrix.dot(each)[:-1] for each in weighted])
            sums = np.array([levels.sums(each) if self._by_level else [each.sum()] for each in weighted])
            return np.hstack([with_columns - sums @ self.means, weighted @ values.T])

        products = self.reduction.summed(side_by_side)
        return products[:, : -len(mixtures)], products[:, -len(mixtures) :]

    @property
    def _by_level(self) -> bool:
        return len(self.means) > 1

    def _values(self, matrix: CodedMatrix, levels: Coded, mixture: np.ndarray) -> np.ndarray:
        means = self.means @ mixture
        return matrix.combine(np.append(mixture, 0.0)) - (means[levels.codes] if self._by_level else means)


def _between(sums: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The cross-products that the levels' means account for. A second wide factor's sums are mostly zeros."""
    scaled = sums / np.sqrt(np.where(totals > 0, totals, 1.0))
    if len(sums) <= _MANY_COLUMNS or np.count_nonzero(scaled) > scaled.size / 20:
        return scaled @ scaled.T
    stored = sparse.csr_array(scaled)
    return (stored @ stored.T).toarray()


def as_slice(positions: np.ndarray) -> np.ndarray | slice:
    consecutive = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    if consecutive and (positions[1:] > positions[:-1]).all():
        return slice(positions[0], positions[-1] + 1)
    return positions
