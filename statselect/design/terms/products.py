"""Products of variables, and the design columns that they give."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from statselect.numerics.indicators import FactorCoding

# A variable's position, and for a factor its coding: a row per design column and a column per level.
Piece = tuple[int, FactorCoding | None]
Product = tuple[Piece, ...]


def width_of(product: Product, vectors: Sequence[Any]) -> int:
    return prod(prod(vectors[index].shape[1:]) if coding is None else len(coding) for index, coding in product)


def fill(products: Iterable[Product], vectors: Sequence[Any], rows: np.ndarray | slice, out: np.ndarray) -> None:
    """Write the design columns of some rows into the rows of `out`."""
    count = out.shape[1]
    every_row = isinstance(rows, slice) and len(vectors) > 0 and len(vectors[0]) == count
    start = 0
    for product in products:
        index, coding = product[0]
        if coding is None and len(product) == 1 and (vector := vectors[index]).ndim == 1:
            out[start] = vector if every_row else vector[rows]
            start += 1
        else:
            block = _block(product, vectors, rows, count)
            out[start : start + len(block)] = block
            start += len(block)


def _block(product: Product, vectors: Sequence[Any], rows: np.ndarray | slice, count: int) -> np.ndarray:
    block = _piece(vectors, rows, *product[0])
    for index, coding in product[1:]:
        # The leftmost variable varies fastest, as in R and patsy.
        right, block = np.atleast_2d(_piece(vectors, rows, index, coding), block)
        block = (right[:, None] * block).reshape(len(right) * len(block), count)
    return block


def _piece(vectors: Sequence[Any], rows: np.ndarray | slice, index: int, coding: FactorCoding | None) -> np.ndarray:
    return vectors[index][rows].T if coding is None else coding.take(vectors[index].codes[rows], axis=1)
