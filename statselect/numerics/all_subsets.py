"""Every subset's least-squares fit at once, by sweeping a batch of cross-product matrices.

Each term doubles the batch: the models so far, and those models with the term swept in. A column is never needed again
once its term has had its turn, so the matrices narrow as the batch grows, and the last, largest steps cost least.
"""

from dataclasses import dataclass

import numpy as np

from statselect.numerics.cross_products import CrossProducts

# Between these, a pivot of unit-length columns is neither safely independent nor safely an alias.
_ALIAS = 1e-13
_SAFE = 1e-5


@dataclass(frozen=True)
class Subsets:
    """A row for each model. The intercept comes first in `coefficients` and in `inverses`, the diagonal of (X'WX)⁻¹."""

    models: np.ndarray
    rss: np.ndarray
    df: np.ndarray
    coefficients: np.ndarray
    inverses: np.ndarray


def all_subsets(
    products: CrossProducts, intercept: bool, widths: np.ndarray, needs: np.ndarray, kept: np.ndarray
) -> Subsets | None:
    """Term t has the next `widths[t]` columns, and needs the earlier terms that `needs[t]` marks.

    A term that adds nothing to a model does not make another. None if rounding could decide that.
    """
    lengths = np.where(products.norms()[0] > 0, products.norms()[0], 1.0)
    root = products.root / lengths
    # A row for the intercept, each column and y; a column for each one that is still to come, and y.
    matrices = np.vstack([products.mean / lengths, root.T @ root])[None]
    inverses = np.append(intercept / products.weight, np.zeros(len(lengths)))[None]
    swept = np.arange(len(lengths) + 1)[None] == 0
    models = np.zeros((1, len(widths)), dtype=bool)
    first = 1
    for term, width in enumerate(widths):
        ready = models[:, needs[term]].all(axis=1)
        grown = [matrices[ready], inverses[ready], swept[ready]]
        for row in range(first, first + width):
            if not _sweep(grown, row):
                return None
        gained = grown[2][:, first : first + width].any(axis=1) | kept[term] | needs[:, term].any()
        with_term = models[ready][gained]
        with_term[:, term] = True
        without = slice(0 if kept[term] else None)
        matrices = np.concatenate([matrices[without, :, width:], grown[0][gained]])
        inverses = np.concatenate([inverses[without], grown[1][gained]])
        swept = np.concatenate([swept[without], grown[2][gained]])
        models = np.concatenate([models[without], with_term])
        first += width
    left = matrices[:, -1, 0]
    if left.min() < _SAFE:
        return None
    units = np.append(1.0, lengths[:-1])
    coefficients = matrices[:, :-1, 0] * swept[:, :-1] * lengths[-1] / units
    return Subsets(models, left * lengths[-1] ** 2, swept.sum(axis=1) - 1, coefficients, inverses[:, :-1] / units**2)


def _sweep(batch: list[np.ndarray], row: int) -> bool:
    """Regress everything on the matrices' first column, whose own row is `row`, and drop it. False if unsafe."""
    matrices, inverses, swept = batch
    column = matrices[:, :, 0]
    rest = matrices[:, :, 1:]
    pivots = column[:, row]
    if ((pivots > _ALIAS) & (pivots < _SAFE)).any():
        return False
    reciprocal = (pivots >= _SAFE) / np.maximum(pivots, _SAFE)
    slopes = rest[:, row] * reciprocal[:, None]
    inverses += swept * column**2 * reciprocal[:, None]
    inverses[:, row] = reciprocal
    swept[:, row] = pivots >= _SAFE
    batch[0] = rest - column[:, :, None] * slopes[:, None]
    batch[0][:, row] = slopes
    return True
