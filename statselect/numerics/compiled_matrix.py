"""A coded matrix whose products are compiled, for so many rows that the passes over them repay the loading of numba.

BLAS is slow on a tall, narrow matrix, and each factor costs it another reading of the rows. Here a few hundred rows at
a time come into the nearest cache, and every product that needs them is taken before they leave it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statselect.numerics.coded_matrix import CodedMatrix
from statselect.numerics.compiling import OPTIONS, aligned, compiled, step

_PURPOSE = "passes over many rows"
_BLOCK = 256
# Columns that lay a power of two apart would compete for the same lines of the cache.
_STRIDE = _BLOCK + 8


@dataclass(frozen=True)
class CompiledMatrix(CodedMatrix):
    def _base_combination(self, coefficients: np.ndarray) -> np.ndarray:
        if coefficients.ndim > 1:
            return super()._base_combination(coefficients)
        total = np.empty(len(self.numbers))
        _combine(self.numbers, *self._levels, coefficients, total)
        return total

    def _base_dot(self, values: np.ndarray) -> np.ndarray:
        sums = np.zeros(self.recipe.shape[1])
        _dot(self.numbers, *self._levels, np.ascontiguousarray(values), sums)
        return sums

    def _base_gram(self, weights: np.ndarray | None) -> np.ndarray:
        size = self.recipe.shape[1]
        in_fours = -(-self.numbers.shape[1] // 4) * 4
        gram = np.zeros((max(size, in_fours), max(size, in_fours)))
        weights = np.ones(len(self.numbers)) if weights is None else np.ascontiguousarray(weights)
        _gram(self.numbers, *self._levels, weights, aligned((in_fours, _STRIDE)), gram)
        return gram[:size, :size]

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        """For each factor, every row's base column and its value there. No values at all means that each is 1."""
        count = len(self.numbers)
        places = [factor.codes + span.start for factor, span in zip(self.factors, self._spans, strict=True)]
        plain = all(factor.values is None for factor in self.factors)
        values = [] if plain else [factor.times(np.ones(count)) for factor in self.factors]
        return np.array(places, dtype=np.uint32).reshape(-1, count), np.array(values, dtype=float).reshape(-1, count)


@compiled(_PURPOSE, **OPTIONS)
def _combine(
    numbers: np.ndarray, places: np.ndarray, values: np.ndarray, coefficients: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(numbers)):
        total = 0.0
        for column in range(numbers.shape[1]):
            total += numbers[row, column] * coefficients[column]
        out[row] = total
    for factor in range(len(places)):
        for row in range(len(numbers)):
            out[row] += _value(values, factor, row) * coefficients[places[factor, row]]


@compiled(_PURPOSE, **OPTIONS)
def _dot(numbers: np.ndarray, places: np.ndarray, values: np.ndarray, right: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(numbers)):
        times = right[row]
        for column in range(numbers.shape[1]):
            sums[column] += times * numbers[row, column]
        for factor in range(len(places)):
            sums[places[factor, row]] += times * _value(values, factor, row)


@compiled(_PURPOSE, **OPTIONS)
def _gram(
    numbers: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    block: np.ndarray,
    gram: np.ndarray,
) -> None:
    """`block` and `gram` begin as zeros, with room for a multiple of four columns."""
    for start in range(0, len(numbers), _BLOCK):
        rows = min(_BLOCK, len(numbers) - start)
        for at in range(rows):
            row = np.uint64(start + at)
            root = np.sqrt(weights[row])
            for column in range(numbers.shape[1]):
                block[column, at] = root * numbers[row, column]
            for factor in range(len(places)):
                place = places[factor, row]
                times = weights[row] * _value(values, factor, row)
                for column in range(numbers.shape[1]):
                    gram[place, column] += times * numbers[row, column]
                for other in range(factor + 1):
                    gram[place, places[other, row]] += times * _value(values, other, row)
        _add_triangle(block, rows, gram)
    for down in range(len(gram)):
        for across in range(down):
            gram[across, down] = gram[down, across]


@step
def _value(values: np.ndarray, factor: int, row: int | np.uint64) -> float:
    return values[factor, row] if len(values) else 1.0


@step
def _add_triangle(block: np.ndarray, rows: int, gram: np.ndarray) -> None:
    """Two columns by four at a time, so that eight sums stay in registers and each value loaded serves several."""
    for down in range(0, len(block), 2):
        for across in range(0, down + 1, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for row in range(rows):
                a = block[down, row]
                b = block[down + 1, row]
                a0 += a * block[across, row]
                b0 += b * block[across, row]
                a1 += a * block[across + 1, row]
                b1 += b * block[across + 1, row]
                a2 += a * block[across + 2, row]
                b2 += b * block[across + 2, row]
                a3 += a * block[across + 3, row]
                b3 += b * block[across + 3, row]
            _add_four(gram[down], across, a0, a1, a2, a3)
            _add_four(gram[down + 1], across, b0, b1, b2, b3)


@step
def _add_four(sums: np.ndarray, first: int, a: float, b: float, c: float, d: float) -> None:
    sums[first] += a
    sums[first + 1] += b
    sums[first + 2] += c
    sums[first + 3] += d
