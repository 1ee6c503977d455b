"""Which of some terms' products stay level codes, and the matrix that some rows then give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from statselect.design.terms.products import Product, fill, width_of
from statselect.numerics.coded_matrix import Coded, CodedMatrix
from statselect.numerics.indicators import as_sparse

# With fewer columns than this, multiplying dummies is as quick as counting.
FEWEST_CODED = 6


@dataclass(frozen=True)
class CodedPlan:
    """Its matrices have the terms' columns, then one that the caller supplies, and last a column of ones."""

    # The products that are built as numbers, and the columns that they and the caller's give.
    built: list[Product]
    built_columns: np.ndarray
    coded: list[Product]
    recipe: sparse.csr_array

    @classmethod
    def of(cls, products: Sequence[Product], vectors: Sequence[Any]) -> "CodedPlan":
        widths = [width_of(product, vectors) for product in products]
        stays = [_stays_coded(product, vectors) for product in products]
        is_coded = np.append(np.repeat(stays, widths), [False, False]).astype(bool)
        coded = [product for product, stay in zip(products, stays, strict=True) if stay]
        blocks = [sparse.eye_array(np.count_nonzero(~is_coded), format="csr"), *map(_coding, coded)]
        stacked_order = np.argsort(is_coded, kind="stable")
        recipe = sparse.csr_array(sparse.block_diag(blocks, format="csr"))[np.argsort(stacked_order)]
        built = [product for product, stay in zip(products, stays, strict=True) if not stay]
        return cls(built, np.flatnonzero(~is_coded)[:-1], coded, recipe)

    def numbers(self, vectors: Sequence[Any], rows: np.ndarray | slice, last: np.ndarray) -> np.ndarray:
        """A row for each of `built_columns`."""
        out = np.empty((len(self.built_columns), len(last)))
        fill(self.built, vectors, rows, out)
        out[-1] = last
        return out

    def matrix(
        self, vectors: Sequence[Any], rows: np.ndarray | slice, last: np.ndarray, centre: np.ndarray | None = None
    ) -> CodedMatrix:
        """`centre` is taken from the `built_columns`."""
        numbers = np.empty((len(self.built_columns) + 1, len(last)))
        fill(self.built, vectors, rows, numbers)
        numbers[-2] = last
        numbers[-1] = 1
        if centre is not None:
            numbers[:-1] -= centre[:, None]
        return self._of_numbers(numbers, vectors, rows, self.recipe)

    def standardised(
        self, vectors: Sequence[Any], rows: np.ndarray | slice, count: int, centre: np.ndarray, spread: np.ndarray
    ) -> CodedMatrix:
        """The terms' columns, centred and scaled, and the ones. Numbers are centred first, to keep their digits."""
        own = self.built_columns[:-1]
        width = len(centre)
        numbers = np.empty((len(own) + 1, count))
        fill(self.built, vectors, rows, numbers)
        numbers[:-1] -= centre[own, None]
        numbers[-1] = 1
        shifts = np.append(-centre / spread, 1.0)
        shifts[own] = 0
        shifted = np.flatnonzero(shifts)
        terms = self._without_supplied
        entries = np.append(terms.data / spread[terms.row], shifts[shifted])
        places = np.append(terms.row, shifted), np.append(terms.col, np.full(len(shifted), len(own)))
        return self._of_numbers(
            numbers, vectors, rows, sparse.csr_array((entries, places), (width + 1, terms.shape[1]))
        )

    @cached_property
    def _without_supplied(self) -> sparse.coo_array:
        """The terms' own recipe, for base columns that lack the caller's."""
        bases = np.delete(np.arange(self.recipe.shape[1]), len(self.built_columns) - 1)
        return self.recipe[:-2][:, bases].tocoo()

    def _of_numbers(
        self, numbers: np.ndarray, vectors: Sequence[Any], rows: np.ndarray | slice, recipe: sparse.csr_array
    ) -> CodedMatrix:
        factors = [_coded(product, vectors, rows) for product in self.coded]
        return CodedMatrix(np.ascontiguousarray(numbers.T), factors, recipe)


def _stays_coded(product: Product, vectors: Sequence[Any]) -> bool:
    single_numbers = all(vectors[index].ndim == 1 for index, coding in product if coding is None)
    return single_numbers and prod(len(coding) for _, coding in product if coding is not None) >= FEWEST_CODED


def _coding(product: Product) -> Any:
    """The columns by the combinations of levels, the leftmost factor varying fastest in both."""
    codings = [as_sparse(coding) for _, coding in product if coding is not None]
    return reduce(lambda left, right: sparse.kron(right, left, format="csr"), codings)


def _coded(product: Product, vectors: Sequence[Any], rows: np.ndarray | slice) -> Coded:
    codes: Any = None
    values = None
    n_levels = 1
    for index, coding in product:
        if coding is None:
            values = vectors[index][rows] if values is None else values * vectors[index][rows]
            continue
        # A row that cannot be scored has the code -1, and any level will do for it.
        own = np.maximum(vectors[index].codes[rows], 0, dtype=np.intp)
        codes = own if codes is None else codes + n_levels * own
        n_levels *= coding.shape[1]
    return Coded(codes, n_levels, values)
