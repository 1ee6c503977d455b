"""Deciding whether the kernel, which works with an inverse, can be trusted with some free terms."""

import numpy as np
from scipy.linalg import lapack

from statselect.design.terms.hierarchy import Layout
from statselect.methods.subsets.stack import Subproblem
from statselect.numerics.cross_products import triangle
from statselect.numerics.least_squares import LeastSquares

# An inverse loses about as many digits as the largest variance inflation factor has.
_LARGEST_VIF = 1e8
# LAPACK is faster than the kernel on a term this wide, and the stack grows as the cube of the columns.
_WIDEST_TERM = 64
_MOST_COLUMNS = 400


def subproblem(lower: LeastSquares, free: np.ndarray, layout: Layout) -> Subproblem | np.ndarray:
    """The free terms beyond the model `lower` as the kernel takes them, or else those that stand in the way."""
    terms = np.flatnonzero(free)
    widths = layout.blocks.widths[terms]
    if widths.max() > _WIDEST_TERM or widths.sum() > _MOST_COLUMNS:
        return terms[widths == widths.max()]
    found = _if_well_conditioned(lower, terms, widths, lower.blocks.columns(terms), layout)
    if isinstance(found, Subproblem) or widths.max() == 1:
        return found
    # An alias is blamed on the later term, and one factor is quicker to branch on than each dummy that repeats it.
    terms = terms[np.argsort(widths, kind="stable")]
    own = [_own_columns(lower, term, layout) for term in terms.tolist()]
    found = _if_well_conditioned(lower, terms, np.array(list(map(len, own))), np.concatenate(own), layout)
    if isinstance(found, Subproblem):
        return found
    widths = layout.blocks.widths[found]
    return found[widths == widths.max()]


def _own_columns(lower: LeastSquares, term: int, layout: Layout) -> np.ndarray:
    """A column that the fixed terms and its own margins explain never counts, so a wide term can do without it."""
    if layout.blocks.widths[term] == 1:
        return lower.blocks.columns([term])
    margins = layout.with_margins(layout.margins.get(term, ())) & ~lower.terms
    if margins.any():
        lower = lower.copy()
        lower.add(layout.in_order(margins))
    return lower.entering_columns(term)[0]


def _if_well_conditioned(
    lower: LeastSquares, terms: np.ndarray, widths: np.ndarray, columns: np.ndarray, layout: Layout
) -> Subproblem | np.ndarray:
    if not widths.all():
        return terms[widths == 0]
    basis = lower.basis
    count = len(columns)
    left = basis.work[basis.rank :, np.append(columns, -1)]
    lengths = np.sqrt(np.einsum("ij,ij->j", left, left))
    lengths[-1] = 1 / basis.scale[-1]
    upper = np.zeros((count + 1, count + 1))
    upper[: len(left)] = triangle(left / np.maximum(lengths, 1e-300))
    pivots = np.abs(np.diagonal(upper)[:-1])
    # A pivot near the noise of its column may be an alias, whatever its length says.
    doubtful = (pivots**2 < 1 / _LARGEST_VIF) | (pivots * lengths[:-1] < 1e-6 + 30 * basis.noise[:-1].max())
    if not doubtful.any():
        root = lapack.dtrtri(upper[:-1, :-1])[0]
        doubtful = np.einsum("ij,ij->i", root, root) > _LARGEST_VIF
    if doubtful.any():
        return np.unique(np.repeat(terms, widths)[doubtful])
    needs = np.zeros((len(terms), len(terms)), dtype=bool)
    position = {t: i for i, t in enumerate(terms.tolist())}
    for term in position.keys() & layout.margins.keys():
        needs[position[term], [position[margin] for margin in layout.margins[term] if margin in position]] = True
    beta = root @ upper[:-1, -1]
    rss = float(upper[-1, -1] ** 2)
    return Subproblem(lower.terms.copy(), terms, widths, needs, root @ root.T, beta, rss, lower.df + count)
